package mcpbridge

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/conclave/conclave/run"
)

// stepInfix follows the parent run id in the run id of a governed step.
const stepInfix = ".step-"

// redactEnvelope removes unreleased content that a model must not read: review content, drafts and QA feedback.
func redactEnvelope(envelope run.Envelope) run.Envelope {
	envelope = envelope.WithoutReviewContent()
	envelope.Trace = slices.Clone(envelope.Trace)
	for i := range envelope.Trace {
		envelope.Trace[i].Draft = ""
	}
	if isUnreleased(envelope) && len(envelope.Result) > 0 {
		result, _ := run.ResultOf[run.GovernanceResult](envelope) // A decoding error omits the undecoded fields.
		result.QA.Feedback = []string{}
		envelope.Result, _ = json.Marshal(result)
	}
	return envelope
}

func isUnreleased(envelope run.Envelope) bool {
	return envelope.Kind == run.Governance && envelope.Status != run.Completed
}

// checkStepReleased returns an error if id is the run of a governed step whose output has not been released.
func (b *Bridge) checkStepReleased(ctx context.Context, id string) error {
	offset := strings.LastIndex(id, stepInfix)
	if offset <= 0 {
		return nil
	}
	parent, err := b.client.Get(ctx, id[:offset])
	if errors.Is(err, run.ErrUnknownRun) {
		return nil
	}
	if err != nil || parent.Kind != run.Governance {
		return err
	}
	if isUnreleased(parent) {
		return run.Invalid("that run is a step of %s, whose answer has not been released", parent.RunID)
	}
	result, err := run.ResultOf[run.GovernanceResult](parent)
	isWithheld := func(step run.StepOutput) bool { return step.RunID == id && step.Content == "" }
	if slices.ContainsFunc(result.Execution.Results, isWithheld) {
		return run.Invalid("that run is a step of %s, of which a reviewer released only the answer", parent.RunID)
	}
	return err
}
