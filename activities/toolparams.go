package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"go.temporal.io/sdk/activity"

	"github.com/conclave/conclave/internal/checks/gate"
	"github.com/conclave/conclave/internal/expression"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/temporal/outputs"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// maxArgumentBytes bounds a tool's params after reference expansion.
const maxArgumentBytes = 64 << 20

// FillParams returns the params of a strategy or approval step, with their references expanded.
func (t *Tools) FillParams(ctx context.Context, call payload.StepCall) (json.RawMessage, error) {
	settings, project, err := t.getProjectSettings(call.ToolContext)
	if err != nil {
		return nil, err
	}
	call.Project = project
	target := t.openTarget(ctx, call, settings, nil)
	defer target.Close()
	params, err := t.expandParams(ctx, call, target)
	if err == nil {
		err = run.Material{}.CheckSize(string(run.UnescapeJSON(params)))
	}
	// The workflow validates only the params that stay in the history.
	if err == nil && call.Step.Spec.Strategy != "" {
		_, err = call.Step.Spec.BuildChildRequest(params)
	}
	if err != nil {
		return nil, newToolError(err, settings)
	}
	masked, _ := secrets.Mask(string(params), settings.ListAllSecrets()...)
	// A governed run has no way to read stored params.
	if call.Step.Spec.IsGoverned() {
		return json.RawMessage(masked), nil
	}
	return t.core.storeLargeParams(ctx, json.RawMessage(masked))
}

// StoreChildResult stores the result of a child run. It takes the run's id, so that the history holds the result once.
func (t *Tools) StoreChildResult(ctx context.Context, childID string) (run.Output, error) {
	child, err := t.core.history.AwaitOutcome(ctx, childID, "")
	if err != nil {
		return run.Output{}, err
	}
	return t.StoreOutput(ctx, child.Result)
}

// StoreOutput writes a strategy result that is too large for the history to the output store.
func (t *Tools) StoreOutput(ctx context.Context, data json.RawMessage) (run.Output, error) {
	var reply payload.ToolReply
	err := t.setOutput(activity.GetInfo(ctx).WorkflowExecution.ID, &reply, data, 0)
	return reply.Output, err
}

func (t *Tools) expandParams(ctx context.Context, call payload.StepCall, target *gate.Target) (json.RawMessage, error) {
	resolve, size := t.newResolver(ctx, call, target), 0
	return run.ResolveReferences(call.Step.Spec.Template(), func(reference run.Reference) (any, error) {
		value, err := resolve(reference)
		if skipped, ok := errors.AsType[skippedSourceError](err); ok && call.Step.Spec.Approval != "" {
			return "(" + skipped.Error() + ")", nil
		} else if err != nil {
			return nil, err
		}
		encoded, err := run.EncodeJSON(value)
		size += len(encoded)
		if size > maxArgumentBytes {
			return nil, run.Invalid("params exceed the limit of %d MiB after reference expansion", maxArgumentBytes>>20)
		}
		// If the step wrote this value to a file, the mask would overwrite the user's secret.
		if call.Step.HasSideEffects() && len(secrets.FindMasks(string(encoded))) > 0 {
			return nil, run.Invalid("${{ %s }} contains a masked secret, so it cannot be passed to a tool that is "+
				"not read-only, or to a program", reference.Written)
		}
		return value, err
	})
}

// newResolver returns a function that gives the value of a reference in call. It loads each root once.
func (t *Tools) newResolver(ctx context.Context, call payload.StepCall, target *gate.Target) expression.Resolver {
	roots := map[[2]string]any{}
	return func(reference run.Reference) (value any, err error) {
		if status := call.Statuses[reference.Step]; reference.IsStatus {
			return string(status), nil
		} else if status == run.Skipped {
			return nil, skippedSourceError{reference.Step}
		}
		key := [2]string{reference.Root, reference.Step}
		root, isLoaded := roots[key]
		if !isLoaded {
			if root, err = t.loadReferenceRoot(ctx, reference, call, target); err != nil {
				return nil, err
			}
			roots[key] = root
		}
		if value, err = run.GetValueAtPath(root, reference.Path); err != nil {
			return nil, fmt.Errorf("${{ %s }}: %w", reference.Written, err)
		}
		return value, nil
	}
}

func (t *Tools) loadReferenceRoot(ctx context.Context, reference run.Reference, call payload.StepCall,
	target *gate.Target) (any, error) {
	input := call.Inputs[reference.Step]
	switch reference.Root {
	case run.RootProject:
		return call.Project, nil
	case run.RootFiles:
		files, err := target.ListFiles(ctx)
		list := make([]any, len(files))
		for i, file := range files {
			list[i] = file
		}
		return list, err
	case run.RootItem:
		input = call.Item
	}
	full, err := t.loadOutput(input)
	if err != nil {
		return nil, err
	}
	return run.DecodeExactly(full.Data)
}

// loadOutput returns an output's data, and its findings if it is stored.
func (t *Tools) loadOutput(output run.Output) (outputs.FullOutput, error) {
	if output.Stored == "" {
		return outputs.FullOutput{Data: output.Data}, nil
	}
	return t.outputs.Get(output.Stored)
}

// setOutput inlines data in reply if data and the findings fit in maxBytes. Otherwise it writes both
// to the output store, and reply keeps the leading findings that fit.
func (t *Tools) setOutput(runID string, reply *payload.ToolReply, data json.RawMessage, maxBytes int) error {
	const findingOverheadBytes = 150
	keptCount := 0
	for _, f := range reply.Findings {
		maxBytes -= findingOverheadBytes + len(f.File) + len(f.Rule) + len(f.Message) + len(f.Fingerprint)
		if maxBytes >= 0 {
			keptCount++
		}
	}
	if len(data) <= maxBytes {
		reply.Output.Data = data
		return nil
	}
	name, err := t.outputs.Put(runID, outputs.FullOutput{Data: data, Findings: reply.Findings})
	reply.Output = run.Output{Stored: name, Bytes: len(data)}
	reply.Findings, reply.MoreFindings = slices.Clip(reply.Findings[:keptCount]), len(reply.Findings)-keptCount
	return err
}
