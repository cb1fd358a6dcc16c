package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/vote"
)

// Calibration measures models on labelled questions, and fits a vote's weights.
func Calibration(ctx workflow.Context, request run.CalibrationRequest) (run.Envelope, error) {
	return vote.Calibrate(ctx, request)
}

// CalibrationBatch puts some of a Calibration's questions to every model.
func CalibrationBatch(ctx workflow.Context, batch payload.CalibrationBatch) (run.Envelope, error) {
	return vote.RunCalibrationBatch(ctx, batch)
}
