package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/conclave/conclave/internal/deliberation/labelled"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

func (a *app) newCalibrateCommand() *cobra.Command {
	var request run.CalibrationRequest
	var saveRunID string
	var isEstimate bool
	command := a.newCommand("calibrate FILE", "Measure models on labelled questions, and fit the vote's weights",
		cobra.MaximumNArgs(1), func(ctx context.Context, client *starter.Client, args []string) error {
			if (saveRunID == "") == (len(args) == 0) {
				return run.Invalid("expected either a FILE of labelled questions or --save-run RUN")
			}
			if saveRunID != "" {
				envelope, err := client.SaveCalibration(ctx, saveRunID)
				if err != nil {
					return err
				}
				return a.printCalibration(envelope)
			}
			if err := a.setLabelledSource(&request, args[0]); err != nil {
				return err
			}
			if isEstimate {
				return a.printCalibrationEstimate(ctx, client, request)
			}
			return a.runCalibration(ctx, client, request)
		})
	command.Example = `  conclave calibrate questions.csv --model openai/gpt-6-luna --model ollama/qwen3 --save
  conclave calibrate recorded.jsonl --json`
	flags := command.Flags()
	flags.BoolVar(&request.Save, "save", false, "make later votes of these models use the weights")
	flags.StringVar(&saveRunID, "save-run", "",
		"save the weights of the completed calibration `RUN`, and call no model")
	flags.Func("confidence",
		"measure and save a vote that stops at the probability `P` (default: selected from the data)",
		func(value string) error {
			confidence, err := strconv.ParseFloat(value, 64)
			if err != nil {
				return run.Invalid("expected a number from 0 to 1, such as 0.9")
			}
			request.Confidence = &confidence
			return nil
		})
	flags.BoolVar(&request.LocalOnly, "local-only", false, "use only models on this machine")
	flags.BoolVar(&isEstimate, "estimate", false, "estimate the cost, and start no run")
	addModelFlags(command, &request.Common)
	flags.Lookup("model").Usage = "measure `MODEL` or PROVIDER/MODEL (repeatable)"
	return a.addRunFlags(command, &request.Common)
}

func (a *app) setLabelledSource(request *run.CalibrationRequest, path string) error {
	if path != stdinArgument {
		request.File = path
		return nil
	}
	content, err := a.readInterruptibly(func() (string, error) {
		return readText(a.stdin, "standard input", labelled.MaxFileBytes, fmt.Sprint(labelled.MaxFileBytes>>20, " MiB"))
	})
	if err == nil {
		request.Questions, err = labelled.ReadQuestions("standard input", strings.NewReader(content))
	}
	return err
}

func (a *app) runCalibration(ctx context.Context, client *starter.Client, request run.CalibrationRequest) error {
	envelope, err := client.Calibrate(ctx, request)
	if err == nil && !a.detach {
		envelope, err = a.waitForRun(ctx, client, envelope)
	}
	if err == nil && request.Save {
		envelope, err = client.EnsureCalibrationSaved(ctx, envelope)
	}
	if err != nil {
		return err
	}
	return a.printCalibration(envelope)
}

// printCalibration is printRun, but its JSON also has the fields of the report at the top level.
func (a *app) printCalibration(envelope run.Envelope) error {
	if !a.jsonOutput || envelope.Status != run.Completed {
		return a.printRun(envelope, false)
	}
	report, err := run.ResultOf[run.CalibrationReport](envelope)
	if err != nil {
		return err
	}
	return a.printJSON(struct {
		run.CalibrationReport
		run.Envelope
	}{report, envelope})
}

func (a *app) printCalibrationEstimate(ctx context.Context, client *starter.Client,
	request run.CalibrationRequest) error {
	estimate, err := client.EstimateCalibration(ctx, request)
	if err != nil {
		return err
	}
	for _, warning := range estimate.Warnings {
		a.printNotice("Warning: %s", warning)
	}
	return a.printResult(estimate, fmt.Sprintf("**%s**, on %s. The cap is %s. Nothing was sent.\n", estimate.Usage,
		text.EscapeMarkdown(strings.Join(estimate.Models, ", ")), text.FormatUSD(estimate.MaxCostUSD)))
}
