package activities

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"golang.org/x/sync/errgroup"

	"github.com/conclave/conclave/activities/internal/heartbeat"
	"github.com/conclave/conclave/activities/internal/toolsession"
	"github.com/conclave/conclave/internal/checks/assess"
	"github.com/conclave/conclave/internal/checks/intent"
	"github.com/conclave/conclave/internal/checks/plan"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/internal/mcppool"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/temporal/outputs"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/workspace"
	"github.com/conclave/conclave/run"
)

// serverStartTimeout includes the time for a package runner to download the server.
const serverStartTimeout = 2 * time.Minute

// Tools implements one worker's activities for checks and sequences.
type Tools struct {
	core     *Activities
	servers  mcppool.Pool
	outputs  outputs.Store
	sessions toolsession.Registry
}

// NewTools returns the tool activities. Call stop after the worker has stopped, to end their child processes.
func NewTools(core *Activities) (t *Tools, stop func()) {
	t = &Tools{core: core, outputs: outputs.Store{Home: core.home, Converter: core.history.Converter}}
	return t, func() {
		t.sessions.Close()
		t.servers.Close()
	}
}

// getProjectSettings returns the settings and the project directory. Trust and project config
// apply only to the project from which they were loaded.
func (t *Tools) getProjectSettings(toolContext payload.ToolContext) (config.Settings, string, error) {
	if !t.core.sharesFiles {
		err := run.Invalid("this worker cannot access its callers' files; see workersShareFiles")
		return config.Settings{}, "", newToolError(err, config.Settings{})
	}
	settings, err := t.core.getSettings(toolContext.SettingsID)
	if err != nil {
		return settings, "", err
	}
	project := cmp.Or(toolContext.Project, settings.Project.Root)
	if !filepath.IsAbs(project) {
		return settings, "", newToolError(run.Invalid("projectPath is required and must be an absolute path"), settings)
	}
	_, resolveErr := workspace.Workspace{Project: settings.Project.Root, Confined: true}.ResolvePath(project)
	if toolContext.SettingsID == "" || resolveErr != nil {
		projectSettings, err := config.Read(t.core.home, project)
		if err != nil {
			return settings, "", newToolError(err, settings)
		}
		// Keep the config for the same project: the client that published it has expanded the servers' variables.
		if projectSettings.Project.Root != settings.Project.Root {
			settings.Config, settings.Project = projectSettings.Config, projectSettings.Project
		}
	}
	return settings, project, nil
}

// PlanCheck chooses a check's workflow, and plans it.
func (t *Tools) PlanCheck(ctx context.Context, request run.CheckRequest) (payload.PipelinePlan, error) {
	return t.planPipeline(ctx, &request.Common, &request.Scope,
		func(settings config.Settings, repo git.Repo) (planned plan.Plan, err error) {
			hasWorkflowName := request.Workflow != ""
			request.Warnings = nil
			if err := intent.SelectWorkflow(&request, settings.Config.Pipelines,
				func(name string) string { return lookupEnv(settings.Environ, name) }); err != nil {
				return planned, err
			}
			if err := plan.SelectStagedFiles(ctx, &request, repo, hasWorkflowName); err != nil {
				return planned, err
			}
			planned, err = plan.BuildCheckPlan(&request, settings)
			planned.Warnings = append(request.Warnings, planned.Warnings...)
			return planned, err
		})
}

// PlanSequence plans a sequence.
func (t *Tools) PlanSequence(ctx context.Context, request run.SequenceRequest) (payload.PipelinePlan, error) {
	return t.planPipeline(ctx, &request.Common, &request.Scope,
		func(settings config.Settings, _ git.Repo) (plan.Plan, error) {
			// Only the local engine's own user can publish settings. Anyone in a cluster's namespace can start a run.
			if err := plan.RefuseCommands(request.Steps); err != nil && request.SettingsID == "" {
				return plan.Plan{}, err
			}
			return plan.BuildSequencePlan(&request, settings)
		})
}

func (t *Tools) planPipeline(ctx context.Context, base *run.Common, scope *run.Scope,
	steps func(config.Settings, git.Repo) (plan.Plan, error)) (payload.PipelinePlan, error) {
	settings, project, err := t.getProjectSettings(payload.ToolContext{SettingsID: base.SettingsID,
		Project: base.ProjectPath})
	if err != nil {
		return payload.PipelinePlan{}, err
	}
	planned := payload.PipelinePlan{Project: project, MaxCost: *cmp.Or(base.MaxCost, new(settings.Config.GetMaxCost()))}
	repo := git.Repo{Dir: project, Environ: settings.Environ}
	if base.SettingsID == "" {
		planned.Scope, err = scope, plan.ResolveScope(ctx, scope, repo)
	}
	var gateWarnings []string
	if err == nil {
		gateWarnings, err = t.applyGatePolicy(ctx, base.SettingsID, repo, scope.Policy, &settings)
	}
	if err == nil {
		planned.Plan, err = steps(settings, repo)
	}
	if err != nil {
		return payload.PipelinePlan{}, newToolError(err, settings)
	}
	planned.Warnings = slices.Concat(settings.ListWarnings(), gateWarnings, planned.Warnings)
	return planned, nil
}

// applyGatePolicy restricts settings in each activity, because a retry or an engine restart replaces a run's settings.
func (t *Tools) applyGatePolicy(ctx context.Context, settingsID string, repo git.Repo, policy *run.GatePolicy,
	settings *config.Settings) (warnings []string, err error) {
	// A cluster's caller cannot replace the commit that the worker's own user has trusted.
	if settingsID == "" && settings.Project.BaseCommit != "" {
		return nil, nil
	}
	return plan.ApplyGatePolicy(ctx, t.core.home, repo, policy, settings)
}

// ResolveServerTools connects to the servers that steps reference, so that an unknown tool is
// rejected before any step runs. It returns the resolved steps.
func (t *Tools) ResolveServerTools(ctx context.Context, toolContext payload.ToolContext,
	steps []plan.Step) ([]plan.Step, error) {
	settings, project, err := t.getProjectSettings(toolContext)
	if err != nil {
		return nil, err
	}
	defer heartbeat.Start(ctx, func() any { return nil })()
	ctx, cancel := context.WithTimeout(ctx, serverStartTimeout)
	defer cancel()
	var group errgroup.Group
	for i, step := range steps {
		group.Go(func() error {
			server, err := resolveServer(step, settings, project)
			if err != nil {
				return err
			}
			tools, err := t.servers.ListTools(ctx, server)
			if err == nil {
				err = assess.ResolveTool(&steps[i], tools)
			}
			if err != nil {
				return fmt.Errorf("step %q: %w", step.Spec.Name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, newToolError(err, settings)
	}
	return steps, nil
}

func resolveServer(step plan.Step, settings config.Settings, project string) (mcppool.Server, error) {
	server, ok := settings.Config.MCPServers[step.Spec.MCP]
	if !ok || len(server.ListUnsetVariables()) > 0 {
		return mcppool.Server{},
			run.Invalid("MCP server %s is missing from mcpServers, or references unset environment variables",
				step.Spec.MCP)
	}
	return mcppool.Server{Name: step.Spec.MCP, Config: server, Project: project, Environ: settings.Environ}, nil
}

func lookupEnv(environ []string, name string) (value string) {
	for _, entry := range environ {
		if found, ok := strings.CutPrefix(entry, name+"="); ok {
			value = found
		}
	}
	return value
}

// newToolError masks and truncates err for the history. It is non-retryable, because the workflow handles retries.
func newToolError(err error, settings config.Settings) error {
	const maxMessageBytes = 4000
	message, _ := secrets.Mask(settings.RedactVariables(err.Error()), settings.ListAllSecrets()...)
	if len(message) > maxMessageBytes {
		message = strings.ToValidUTF8(message[:maxMessageBytes], "") + "…"
	}
	return temporal.NewNonRetryableApplicationError(message, classifyToolError(err), nil)
}
