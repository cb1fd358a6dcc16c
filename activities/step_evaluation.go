package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"go.temporal.io/sdk/activity"

	"github.com/conclave/conclave/activities/internal/heartbeat"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/expression"
	"github.com/conclave/conclave/internal/temporal/outputs"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

const (
	// maxInlineItemBytes bounds an item, and each input, in a forEach step's calls. Larger values are stored.
	maxInlineItemBytes = 512
	maxItemLabelLength = 60
)

// skippedSourceError reports that an expression read the data of a skipped step.
type skippedSourceError struct{ step string }

func (e skippedSourceError) Error() string { return "step " + e.step + " was skipped" }

// EvaluateStep evaluates a step's if and then its forEach.
func (t *Tools) EvaluateStep(ctx context.Context, call payload.StepCall) (payload.StepEvaluation, error) {
	settings, project, err := t.getProjectSettings(call.ToolContext)
	if err != nil {
		return payload.StepEvaluation{}, err
	}
	call.Project = project
	defer heartbeat.Start(ctx, func() any { return nil })()
	target := t.openTarget(ctx, call, settings, nil)
	defer target.Close()
	evaluation, err := t.evaluateExpressions(ctx, call, t.newResolver(ctx, call, target))
	if skipped, ok := errors.AsType[skippedSourceError](err); ok {
		return payload.StepEvaluation{SkippedSource: skipped.step}, nil
	} else if err != nil {
		return payload.StepEvaluation{}, newToolError(err, settings)
	}
	return evaluation, nil
}

func (t *Tools) evaluateExpressions(ctx context.Context, call payload.StepCall,
	resolve expression.Resolver) (evaluation payload.StepEvaluation, err error) {
	step := call.Step.Spec
	if step.If != "" {
		isTrue, err := evaluateAs[bool](ctx, step.If, resolve, "true or false")
		if err != nil {
			return evaluation, fmt.Errorf("if: %w", err)
		}
		evaluation.IsConditionFalse = !isTrue
	}
	if step.ForEach == "" || evaluation.IsConditionFalse {
		return evaluation, nil
	}
	values, err := evaluateAs[[]json.RawMessage](ctx, step.ForEach, resolve, "a list")
	if err != nil {
		return evaluation, fmt.Errorf("forEach: %w", err)
	}
	if len(values) > step.GetMaxItems() {
		return evaluation, run.Invalid("forEach: the list has %d items; the limit is %d", len(values),
			step.GetMaxItems())
	}
	if evaluation.Items, err = t.buildItems(ctx, values); err != nil {
		return evaluation, err
	}
	evaluation.Inputs = map[string]run.Output{}
	for _, name := range step.ListParamSources() {
		if evaluation.Inputs[name] = call.Inputs[name]; call.Inputs[name].Stored == "" {
			if evaluation.Inputs[name], err = t.storeIfLarge(ctx, call.Inputs[name].Data); err != nil {
				return evaluation, err
			}
		}
	}
	return evaluation, nil
}

// evaluateAs evaluates source, and converts its value to T through JSON. typeName describes T in an error.
func evaluateAs[T any](ctx context.Context, source run.Expression, resolve expression.Resolver,
	typeName string) (result T, err error) {
	value, err := expression.Evaluate(ctx, source, resolve)
	if err != nil {
		return result, err
	}
	encoded, err := run.EncodeJSON(value)
	switch {
	case err != nil:
		return result, run.Invalid("expected %s: %v", typeName, err)
	case len(encoded) > maxArgumentBytes:
		return result, run.Invalid("the value exceeds the limit of %d MiB", maxArgumentBytes>>20)
	case value == nil || json.Unmarshal(encoded, &result) != nil:
		return result, run.Invalid("expected %s, got %s", typeName, text.TruncateLine(string(encoded), 80))
	}
	return result, nil
}

func (t *Tools) buildItems(ctx context.Context, values []json.RawMessage) ([]payload.Item, error) {
	items, occurrences := make([]payload.Item, len(values)), map[string]int{}
	for i, value := range values {
		digest := run.Digest(string(value))[:16]
		occurrences[digest]++
		output, err := t.storeIfLarge(ctx, value)
		if err != nil {
			return nil, err
		}
		label := string(value)
		_ = json.Unmarshal(value, &label) // A value that is not a string stays JSON.
		items[i] = payload.Item{Key: fmt.Sprint(digest, "-", occurrences[digest]), Value: output,
			Label: text.TruncateLine(label, maxItemLabelLength)}
	}
	return items, nil
}

func (t *Tools) storeIfLarge(ctx context.Context, data json.RawMessage) (run.Output, error) {
	if len(data) <= maxInlineItemBytes {
		return run.Output{Data: data}, nil
	}
	return t.StoreOutput(ctx, data)
}

// CollectItems joins the outputs of a forEach step's items into one list. An item without output is null.
func (t *Tools) CollectItems(ctx context.Context, request payload.ItemOutputs) (run.Output, error) {
	defer heartbeat.Start(ctx, func() any { return nil })()
	list, totalBytes := make([]json.RawMessage, len(request.Outputs)), 0
	var collected outputs.FullOutput
	for i, output := range request.Outputs {
		if totalBytes += len(output.Data) + output.Bytes; totalBytes > maxArgumentBytes {
			err := run.Invalid("the items' results exceed the limit of %d MiB in all", maxArgumentBytes>>20)
			return run.Output{}, newToolError(err, config.Settings{})
		}
		full, err := t.loadOutput(output)
		if err != nil {
			return run.Output{}, err
		}
		list[i], collected.Findings = full.Data, append(collected.Findings, full.Findings...)
	}
	var err error
	if collected.Data, err = run.EncodeJSON(list); err != nil {
		return run.Output{}, err
	}
	// Clients read the findings that are not in the envelope from a step's stored output.
	if len(collected.Findings) == 0 && len(collected.Data) <= request.MaxInlineOutputBytes {
		return run.Output{Data: collected.Data}, nil
	}
	name, err := t.outputs.Put(activity.GetInfo(ctx).WorkflowExecution.ID, collected)
	return run.Output{Stored: name, Bytes: len(collected.Data)}, err
}
