package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"go.temporal.io/sdk/activity"

	"github.com/conclave/conclave/activities/internal/heartbeat"
	"github.com/conclave/conclave/internal/checks/assess"
	"github.com/conclave/conclave/internal/checks/gate"
	"github.com/conclave/conclave/internal/checks/plan"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/mcppool"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/tools/registry"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/internal/workspace"
	"github.com/conclave/conclave/run"
)

var errTimeout = errors.New("tool call exceeded the step's timeout")

func classifyToolError(err error) string {
	switch {
	case run.IsInvalid(err) || errors.Is(err, toolkit.ErrInvalidArguments) ||
		errors.Is(err, workspace.ErrOutsideProject):
		return payload.ErrInvalid
	case errors.Is(err, mcppool.ErrUnreachable):
		return payload.ErrToolUnreachable
	case errors.Is(err, errTimeout):
		return payload.ErrToolTimeout
	case errors.Is(err, mcppool.ErrNoResponse) || errors.Is(err, context.Canceled):
		return payload.ErrToolConnectionLost
	}
	return payload.ErrToolFailed
}

// CallTool runs a step's tool, and evaluates its findings.
func (t *Tools) CallTool(ctx context.Context, call payload.StepCall) (payload.ToolReply, error) {
	settings, project, err := t.getProjectSettings(call.ToolContext)
	if err != nil {
		return payload.ToolReply{}, err
	}
	call.Project = project
	repo := git.Repo{Dir: project, Environ: settings.Environ}
	// The plan has reported the warnings.
	if _, err := t.applyGatePolicy(ctx, call.SettingsID, repo, call.Scope.Policy, &settings); err != nil {
		return payload.ToolReply{}, newToolError(err, settings)
	}
	defer heartbeat.Start(ctx, func() any { return nil })()
	timeoutCtx, cancel := context.WithTimeout(ctx, call.Step.Spec.Timeout.Duration())
	defer cancel()
	reply, err := t.resumeTool(timeoutCtx, call, settings)
	switch {
	case err == nil:
		return reply, nil
	case errors.Is(ctx.Err(), context.Canceled):
		return payload.ToolReply{}, ctx.Err()
	case timeoutCtx.Err() != nil && !errors.Is(err, mcppool.ErrUnreachable):
		err = fmt.Errorf("%w of %s", errTimeout, call.Step.Spec.Timeout.Duration())
	}
	return payload.ToolReply{}, newToolError(err, settings)
}

// resumeTool runs the tool until it finishes or makes a model request that has no recorded response.
func (t *Tools) resumeTool(ctx context.Context, call payload.StepCall,
	settings config.Settings) (payload.ToolReply, error) {
	execution := activity.GetInfo(ctx).WorkflowExecution
	key := fmt.Sprint(execution.RunID, "/", call.Attempt, "/", call.Step.Spec.Name)
	session := t.sessions.Resume(key, func(ctx context.Context, model toolkit.Model) (payload.ToolReply, error) {
		if len(settings.Providers) == 0 {
			model = nil
		}
		return t.executeTool(ctx, execution.ID, call, settings, model)
	})
	for {
		pendingRequest, reply, err := session.WaitForRequest(ctx)
		if pendingRequest == nil {
			t.sessions.Remove(key, session)
			return reply, err
		}
		masked, maskedCount := secrets.Mask(pendingRequest.Prompt, settings.ListAllSecrets()...)
		request := payload.ToolModelRequest{Prompt: t.core.texts.Put(masked),
			Schema:      json.RawMessage(pendingRequest.Schema),
			Participant: participants.Participant{ID: "tool", Name: call.Step.Spec.Name}}
		request.Key = fmt.Sprint(pendingRequest.SequenceNumber, "-", request.Prompt.Ref)
		ref, isAnswered := call.ResponseRefs[request.Key]
		if isAnswered {
			var response string
			if response, err = t.core.texts.Resolve(ctx, payload.Part{Ref: ref}); err == nil {
				session.SendResponse(response)
				continue
			}
		} else {
			assigner := routing.ModelAssigner{Settings: settings, Request: &call.ModelOptions,
				InputTokens: llm.EstimateTokens(masked)}
			err = assigner.AssignModels(ctx, &request.Participant, 0)
			if err == nil {
				reply.ModelRequest, reply.Warnings = &request, assigner.Warnings
				if maskedCount > 0 {
					reply.Warnings = append(reply.Warnings,
						call.Step.Spec.Name+": secrets were masked in what the model was sent")
				}
				t.sessions.Suspend(key, session)
				return reply, nil
			}
		}
		t.sessions.Remove(key, session)
		return reply, err
	}
}

func (t *Tools) openTarget(ctx context.Context, call payload.StepCall, settings config.Settings,
	model toolkit.Model) *gate.Target {
	return gate.Open(ctx, toolkit.Env{Project: call.Project, Confined: !call.Scope.Unconfined,
		Trusted: settings.Project.Trusted, Checks: settings.GetCheckEnv(),
		Environ: settings.Environ, Model: model}, call.Scope)
}

func (t *Tools) executeTool(ctx context.Context, runID string, call payload.StepCall, settings config.Settings,
	model toolkit.Model) (reply payload.ToolReply, err error) {
	target := t.openTarget(ctx, call, settings, model)
	defer target.Close()
	arguments, err := t.expandParams(ctx, call, target)
	if err != nil {
		return reply, err
	}
	data, err := t.invokeTool(ctx, call, settings, target.Env, arguments)
	if err != nil {
		return reply, err
	}
	masked, maskedCount := secrets.Mask(string(data), settings.ListAllSecrets()...)
	// A built-in tool's findings contain no secrets, and masking must not change a verdict.
	if call.Step.Configured {
		data = json.RawMessage(masked)
	}
	if reply.Assessment, err = assess.EvaluateResult(ctx, call.Step, data, target, settings.Config.Checks,
		call.Language); err != nil {
		return reply, err
	}
	if maskedCount > 0 {
		reply.Warnings = append(reply.Warnings,
			call.Step.Spec.Name+": "+call.Language.Sprintf("secrets masked in its output: %d", maskedCount))
		maskAssessment(&reply.Assessment, settings.ListAllSecrets())
	}
	err = t.setOutput(runID, &reply, json.RawMessage(masked), call.MaxInlineOutputBytes)
	return reply, err
}

func maskAssessment(a *plan.Assessment, keys []string) {
	mask := func(content *string) { *content, _ = secrets.Mask(*content, keys...) }
	mask(&a.Reason)
	for i := range a.Warnings {
		mask(&a.Warnings[i])
	}
	for i := range a.Findings {
		mask(&a.Findings[i].File)
		mask(&a.Findings[i].Message)
	}
}

func (t *Tools) invokeTool(ctx context.Context, call payload.StepCall, settings config.Settings, env toolkit.Env,
	arguments json.RawMessage) (json.RawMessage, error) {
	step := call.Step
	if !step.Configured {
		return registry.CallTool(ctx, step.Spec.MCP, step.Spec.Tool, env, arguments)
	}
	server, err := resolveServer(step, settings, call.Project)
	if err != nil {
		return nil, err
	}
	send := func(arguments json.RawMessage) (json.RawMessage, error) {
		return t.servers.CallTool(ctx, server, step.Spec.Tool, arguments)
	}
	if step.Headline == "" {
		return send(arguments)
	}
	gitDir := ""
	if call.Scope.Staged != nil {
		gitDir = call.Scope.Staged.GitDir
	}
	return assess.CallReplacementServer(step, arguments, env, gitDir, send)
}
