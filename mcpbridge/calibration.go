package mcpbridge

import (
	"context"

	"github.com/mark3labs/mcp-go/server"

	"github.com/conclave/conclave/internal/controls"
	"github.com/conclave/conclave/run"
)

func (b *Bridge) newCalibrationTool() server.ServerTool {
	return newTool(b, toolSpec{
		name:        "calibrate",
		description: "Measure models on labelled questions, and fit the weights of vote. Costs money.",
		properties: mergeProperties(omitDescriptions(startProperties), properties{
			"file":       newString("JSON Lines or CSV: question, options, answer"),
			"save":       newBoolean("Later votes use the weights"),
			"saveRun":    newString("Only save this earlier run's"),
			"confidence": newNumber(""),
			"localOnly":  newBoolean(""),
			"estimate":   newBoolean(""),
		}),
	}, b.handleCalibrate)
}

type calibrateArguments struct {
	run.CalibrationRequest
	SaveRun  string `json:"saveRun"`
	Estimate bool   `json:"estimate"`
}

func (b *Bridge) handleCalibrate(ctx context.Context, c toolCall, arguments calibrateArguments) (any, error) {
	request := arguments.CalibrationRequest
	request.ID = c.getString("runId")
	switch {
	case (request.File == "") == (arguments.SaveRun == ""):
		return nil, run.Invalid("expected either file or saveRun")
	case arguments.SaveRun != "":
		envelope, err := b.client.SaveCalibration(ctx, arguments.SaveRun)
		if err != nil {
			return nil, err
		}
		return buildRunResult(envelope, nil)
	case arguments.Estimate:
		estimate, err := b.client.EstimateCalibration(ctx, request)
		estimate.Warnings = controls.TranslateAll(estimate.Warnings, controls.MCP)
		return estimate, err
	}
	envelope, err := b.client.Calibrate(ctx, request)
	if err != nil || !request.Save {
		return b.followRun(ctx, c, envelope, err)
	}
	if c.arguments["detach"] != true {
		// After an error the started run is returned, since its id must reach the caller.
		if latest, err := b.waitForRun(ctx, c, envelope.RunID, maxWaitTimeout); err == nil {
			envelope = latest
		}
	}
	if envelope, err = b.client.EnsureCalibrationSaved(ctx, envelope); err != nil {
		return nil, err
	}
	return buildRunResult(envelope, nil)
}
