package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"go.temporal.io/sdk/activity"

	"github.com/conclave/conclave/activities/internal/command"
	"github.com/conclave/conclave/activities/internal/heartbeat"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// commandMarkerPrefix starts the output key that records that a run step's program was started.
const commandMarkerPrefix = "command-"

// RunCommand runs the program of a run step. An error of type payload.ErrInvalid means that it did not start.
func (t *Tools) RunCommand(ctx context.Context, call payload.StepCall) (payload.ToolReply, error) {
	settings, project, err := t.getProjectSettings(call.ToolContext)
	if err != nil {
		return payload.ToolReply{}, err
	}
	call.Project = project
	defer heartbeat.Start(ctx, func() any { return nil })()
	program, err := t.resolveProgram(ctx, call, settings)
	if err != nil {
		return payload.ToolReply{}, newToolError(run.Invalid("%v", err), settings)
	}
	reply, err := t.runProgramOnce(ctx, call, program)
	if errors.Is(ctx.Err(), context.Canceled) {
		return payload.ToolReply{}, ctx.Err()
	} else if err != nil {
		return payload.ToolReply{}, newToolError(err, settings)
	}
	return reply, nil
}

func (t *Tools) resolveProgram(ctx context.Context, call payload.StepCall,
	settings config.Settings) (program command.Program, err error) {
	target := t.openTarget(ctx, call, settings, nil)
	defer target.Close()
	filled, err := t.expandParams(ctx, call, target)
	if err != nil {
		return program, err
	}
	program.Directory, program.Environ = call.Project, settings.Environ
	if len(settings.TestEnviron) > 0 {
		program.Environ = settings.TestEnviron
	}
	// Later steps and conditions read the output, so the values of other variables must stay unchanged.
	keys := append(settings.ListAllSecrets(), config.ListEnvironCredentials(program.Environ)...)
	program.Mask = func(output string) string {
		masked, _ := secrets.Mask(output, keys...)
		return masked
	}
	if program.Arguments, err = command.BuildArguments(call.Step.Spec.Run, filled, call.Project); err != nil {
		return program, err
	}
	program.Path, err = command.FindProgram(call.Step.Spec.Run[0], call.Project, program.Environ)
	return program, err
}

// runProgramOnce records the start in the home first. The workflow's own record is lost if Temporal resets the run.
func (t *Tools) runProgramOnce(ctx context.Context, call payload.StepCall,
	program command.Program) (reply payload.ToolReply, err error) {
	step, runID := call.Step.Spec, activity.GetInfo(ctx).WorkflowExecution.ID
	marker := commandMarkerPrefix + run.Digest(cmp.Or(call.ItemID, step.Name))[:32]
	var wasStarted bool
	if err := t.outputs.GetKeyed(runID, marker, &wasStarted); err != nil && !errors.Is(err, os.ErrNotExist) {
		return reply, err
	} else if wasStarted {
		return reply, errors.New("an earlier execution started the program")
	}
	if err := t.outputs.PutKeyed(runID, marker, true); err != nil {
		return reply, run.Invalid("cannot record the program's start: %v", err)
	}
	timeoutCtx, cancel := context.WithTimeout(ctx, step.Timeout.Duration())
	defer cancel()
	output, exitStatus, err := program.Run(timeoutCtx)
	if err != nil {
		return reply, cmp.Or(t.outputs.PutKeyed(runID, marker, false), err)
	}
	switch {
	case output.ExitCode != 0 && timeoutCtx.Err() != nil:
		reply.Status = run.Failed
		reply.Reason = fmt.Sprintf("%s exceeded the step's timeout of %s", step.Run[0], step.Timeout.Duration())
	case output.ExitCode < 0:
		reply.Status, reply.Reason = run.Failed, step.Run[0]+": "+exitStatus
	case output.ExitCode > 0 && !step.Advisory:
		reply.Status, reply.Reason = run.Rejected, step.Run[0]+": "+exitStatus
	default:
		reply.Status = run.Completed
	}
	if output.Stdout == nil || output.Stderr == nil {
		reply.Warnings = []string{fmt.Sprintf("%s: only the first %d MiB of its stdout and of its stderr is kept",
			step.Name, command.MaxStreamBytes>>20)}
	}
	data, err := run.EncodeJSON(output)
	if err == nil {
		err = t.setOutput(runID, &reply, data, call.MaxInlineOutputBytes)
	}
	return reply, err
}
