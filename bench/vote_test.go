package bench

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/deliberation/calibration"
	"github.com/conclave/conclave/internal/deliberation/calibration/calibrationtest"
	"github.com/conclave/conclave/internal/deliberation/labelled"
	"github.com/conclave/conclave/internal/deliberation/voting"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

// BenchmarkVoteAccuracy cross-validates the vote on the recorded answers in the file CONCLAVE_VOTE_RECORDED.
// Each row is the worst of ten assignments to folds. The figures do not depend on the machine.
func BenchmarkVoteAccuracy(b *testing.B) {
	path := os.Getenv("CONCLAVE_VOTE_RECORDED")
	if path == "" {
		b.Skip("CONCLAVE_VOTE_RECORDED is not set")
	}
	file, err := os.Open(path)
	require.NoError(b, err)
	defer file.Close()
	questions, err := labelled.ReadQuestions(path, file)
	require.NoError(b, err)
	dataset := voting.Dataset{Models: run.SummarizeLabelledSet(questions).RecordedModels}
	for _, question := range questions {
		dataset.Samples = append(dataset.Samples, voting.NewRecordedSample(question, dataset.Models))
	}
	var gains, calls, calibrationErrors []float64
	var report run.CalibrationReport
	for seed := range uint64(scaleForShortMode(10, 2)) {
		report, _ = calibration.BuildReport(dataset, calibration.Options{FoldSeed: seed})
		gains, calls = append(gains, 100*report.Vote.Gain), append(calls, report.Vote.MeanCalls)
		calibrationErrors = append(calibrationErrors, report.Vote.CalibrationError)
	}
	formatRange := func(format string, values []float64) string {
		return fmt.Sprintf(format+" to "+format, slices.Min(values), slices.Max(values))
	}
	// A row's target is an upper bound, so the gain is recorded as a change in the error rate.
	recordRow(b, "error rate", formatRange("%+.2f", gains)+" points of accuracy",
		fmt.Sprintf("%.1f%%, %s", 100*report.BestSingle.Accuracy, report.BestSingle.Model), -slices.Min(gains), -1.5,
		"points")
	recordRow(b, "calls", formatRange("%.2f", calls), fmt.Sprint(len(dataset.Models), ", asking all"),
		slices.Max(calls)/float64(len(dataset.Models)), 0.55, "x")
	recordRow(b, "calibration", formatRange("%.3f", calibrationErrors), "", slices.Max(calibrationErrors), 0.05, "ECE")
}

// BenchmarkCalibrateLargestSet asks two models the maximum number of questions, and compares the largest history
// with Temporal's limits. Model latency is zero.
func BenchmarkCalibrateLargestSet(b *testing.B) {
	const maxHistoryEvents, maxHistoryMiB = 51_200, 50
	dataset := calibrationtest.NewPanel(4, 0.7, 0.8).GenerateDataset(1,
		scaleForShortMode(run.MaxLabelledQuestions, 200))
	questions := calibrationtest.BuildQuestions(dataset, false)
	for i := range questions {
		questions[i].Question += " " + generateText(1000)
	}
	env := harness.New(b, "openai")
	env.Timeout = 2 * time.Hour
	env.Models.Handle(calibrationtest.NewHandler(dataset))
	envelope := env.RunJSON(0, "calibrate", env.WriteFile("set.jsonl", calibrationtest.FormatJSONLines(questions)),
		"--provider", "openai", "--model", "model-0", "--model", "model-1", "--max-cost", "1000")
	require.Equal(b, 2*len(questions), envelope.Usage.Calls-envelope.Usage.Hedges)

	var eventCount, byteCount int64
	for info, err := range env.DialTemporal().IterateQuery(env.NewContext(), "") {
		require.NoError(b, err)
		eventCount, byteCount = max(eventCount, info.GetHistoryLength()), max(byteCount, info.GetHistorySizeBytes())
	}
	callCount := fmt.Sprint(envelope.Usage.Calls, " calls")
	recordRow(b, "history length", callCount, "", float64(eventCount), maxHistoryEvents, "events")
	recordRow(b, "history size", callCount, "", float64(byteCount)/(1<<20), maxHistoryMiB, "MiB")
}
