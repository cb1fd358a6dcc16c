package starter

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/conclave/conclave/internal/attachments"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/deliberation/labelled"
	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/workspace"
	"github.com/conclave/conclave/run"
)

// maxChunkBytes keeps a chunk of questions well below Temporal's limit of 2 MiB for one payload.
const maxChunkBytes = 512 << 10

// Calibrate starts a calibration, and returns once the run and its questions are stored. A cluster's workers cannot
// write to the caller's home, so Save has no effect there: call [Client.EnsureCalibrationSaved] after [Client.Wait].
func (c *Client) Calibrate(ctx context.Context, request run.CalibrationRequest) (run.Envelope, error) {
	settings, err := c.prepareCalibration(ctx, &request)
	if err != nil {
		return run.Envelope{}, err
	}
	onCluster := c.engine.UsesCluster()
	if onCluster {
		request.MaxCost, request.Save = cmp.Or(request.MaxCost, settings.Config.MaxCost), false
		request.Effort = cmp.Or(request.Effort, settings.Config.Effort.Get(participants.Advisor))
	} else if _, err := routing.PlanCalibration(ctx, settings, request.Common,
		run.SummarizeLabelledSet(request.Questions)); err != nil {
		return run.Envelope{}, err
	}
	chunks, digest, err := splitQuestions(request.Questions)
	if err != nil {
		return run.Envelope{}, err
	}
	request.Questions, request.Digest = chunks[0].Questions, digest
	envelope, err := c.startRun(ctx, &request, settings, onCluster)
	// A repeated id returns an existing run, which may already have its questions.
	needsQuestions := envelope.Status.Open() && (envelope.Stage == "" || envelope.Stage == run.StageReceivingQuestions)
	if err != nil || !needsQuestions {
		return envelope, err
	}
	for _, chunk := range chunks[1:] {
		if err := c.runWithConnection(ctx, onCluster, func(ctx context.Context, conn *serverConnection) error {
			return conn.Client.SignalWorkflow(ctx, envelope.RunID, "", payload.SignalQuestions, chunk)
		}); err != nil {
			return envelope, fmt.Errorf("send the questions of run %s: %w", envelope.RunID, err)
		}
	}
	return envelope, nil
}

// EstimateCalibration returns the estimated cost of a calibration on the caller's providers. It starts nothing.
func (c *Client) EstimateCalibration(ctx context.Context, request run.CalibrationRequest) (run.Estimate, error) {
	settings, err := c.prepareCalibration(ctx, &request)
	if err != nil {
		return run.Estimate{}, err
	}
	set := run.SummarizeLabelledSet(request.Questions)
	plan, err := routing.PlanCalibration(ctx, settings, request.Common, set)
	if err != nil {
		return run.Estimate{}, err
	}
	plan.Warnings = slices.Concat(request.Warnings, plan.Warnings)
	return plan.EstimateCost(set), nil
}

// SaveCalibration makes later votes use the weights of a completed calibration. It returns that run, with Saved set.
func (c *Client) SaveCalibration(ctx context.Context, id string) (run.Envelope, error) {
	envelope, err := c.Get(ctx, id)
	if err != nil {
		return envelope, err
	}
	report, err := run.ResultOf[run.CalibrationReport](envelope)
	if envelope.Kind != run.Calibration || err != nil || report.Weights == nil {
		return envelope, run.Invalid("expected a completed calibration, but run %s has kind %s and status %s", id,
			envelope.Kind, envelope.Status)
	}
	if err := c.engine.Home.SaveCalibration(*report.Weights); err != nil {
		return envelope, err
	}
	report.Saved = true
	envelope.Result, err = json.Marshal(report)
	return envelope, err
}

// EnsureCalibrationSaved completes a request's Save on a cluster, given the run's latest envelope. If the run has
// not completed, it adds a warning that says how to save it later. On the local engine the run saves itself.
func (c *Client) EnsureCalibrationSaved(ctx context.Context, envelope run.Envelope) (run.Envelope, error) {
	switch {
	case !c.engine.UsesCluster():
	case envelope.Status == run.Completed:
		return c.SaveCalibration(ctx, envelope.RunID)
	default:
		envelope.Warnings = append(envelope.Warnings, "The weights are not saved yet. When the run has completed, "+
			"calibrate with --save-run "+envelope.RunID+".")
	}
	return envelope, nil
}

// prepareCalibration reads the request's file, masks its secrets and validates it.
func (c *Client) prepareCalibration(ctx context.Context, request *run.CalibrationRequest) (config.Settings, error) {
	settings, err := c.loadRequestSettings(ctx, &request.Common)
	if err != nil {
		return settings, err
	}
	if len(request.Questions) == 0 && request.File != "" {
		if request.Questions, err = c.readLabelledFile(request.ProjectPath, request.File); err != nil {
			return settings, err
		}
	}
	request.QuestionCount = 0
	if err := request.Normalize(); err != nil {
		return settings, err
	}
	masker, questions := attachments.Masker{Keys: settings.ListSecrets()}, request.Questions
	request.Questions = nil
	masker.MaskRequest(request)
	request.Questions = masker.MaskLabelledQuestions(questions)
	request.Warnings = append(request.Warnings, masker.Warnings...)
	if count := countRepeatedQuestions(request.Questions); count > 0 {
		request.Warnings = append(request.Warnings, fmt.Sprintf("The set has %s. Each counts as a new question, "+
			"which makes the interval too narrow.", text.Pluralize(count, "duplicate question")))
	}
	return settings, request.Normalize()
}

func (c *Client) readLabelledFile(project, path string) ([]run.LabelledQuestion, error) {
	if project == "" {
		return nil,
			run.Invalid("projectPath is required to read a file: the editor did not start Conclave in a project")
	}
	data, err := workspace.Workspace{Project: project, Confined: c.options.Confined}.ReadBytes(path,
		labelled.MaxFileBytes+1)
	if err != nil {
		return nil, run.Invalid("%v", err)
	}
	return labelled.ReadQuestions(path, bytes.NewReader(data))
}

func countRepeatedQuestions(questions []run.LabelledQuestion) (count int) {
	isSeen := map[string]bool{}
	for _, question := range questions {
		key := fmt.Sprintf("%q%q", question.Question, question.Options)
		if question.Question != "" && isSeen[key] {
			count++
		}
		isSeen[key] = true
	}
	return count
}

// splitQuestions returns chunks of about maxChunkBytes, and the digest of the whole set.
func splitQuestions(questions []run.LabelledQuestion) (chunks []payload.QuestionChunk, digest string, err error) {
	hash, chunkBytes, totalBytes := sha256.New(), 0, 0
	for i, question := range questions {
		encoded, err := json.Marshal(question)
		if err != nil {
			return nil, "", err
		}
		hash.Write(encoded)
		if i == 0 || chunkBytes+len(encoded) > maxChunkBytes {
			chunks, chunkBytes = append(chunks, payload.QuestionChunk{Offset: i}), 0
		}
		chunk := &chunks[len(chunks)-1]
		chunk.Questions = questions[chunk.Offset : i+1]
		chunkBytes, totalBytes = chunkBytes+len(encoded), totalBytes+len(encoded)
		if totalBytes > run.MaxLabelledBytes {
			return nil, "", run.Invalid("the labelled set exceeds the limit of %d MiB at question %d",
				run.MaxLabelledBytes>>20, i+1)
		}
	}
	return chunks, hex.EncodeToString(hash.Sum(nil)), nil
}
