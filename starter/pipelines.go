package starter

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/checks/intent"
	"github.com/conclave/conclave/internal/checks/plan"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/internal/temporal/outputs"
	"github.com/conclave/conclave/run"
)

// Check starts a pre-built workflow or a saved sequence, and returns once the
// run is stored. An ambiguous request starts nothing: its error is a [*run.Clarification].
func (c *Client) Check(ctx context.Context, request run.CheckRequest) (run.Envelope, error) {
	if err := request.Normalize(); err != nil {
		return run.Envelope{}, err
	}
	settings, err := c.loadOfflineSettings(ctx, &request.Common)
	if err != nil {
		return run.Envelope{}, err
	}
	isWorkflowNamed := request.Workflow != ""
	if err := intent.SelectWorkflow(&request, settings.Config.Pipelines, c.options.Getenv); err != nil {
		return run.Envelope{}, err
	}
	request.Request = ""         // The text has been parsed, and may contain sensitive data.
	request.RepeatsSteps = false // Only a retry of pre-merge sets it: a saved sequence must not repeat a program.
	if request.Workflow == config.PreMerge && c.engine.SettingsLoader == nil {
		settings.CaptureTestEnviron()
	}
	if _, saved := settings.Config.Sequences[request.Workflow]; saved {
		if settings, err = c.engine.LoadSettings(ctx, request.ProjectPath); err != nil {
			return run.Envelope{}, err
		}
	}
	baseRevision := request.BaseRef // resolveScope replaces it with the merge base.
	repo, err := c.resolveScope(ctx, &request.Scope, request.ProjectPath)
	if err == nil {
		request.Policy, err = plan.ResolveGatePolicy(ctx, repo, baseRevision, settings.Project)
	}
	if err == nil {
		err = plan.ValidateGateDefinitions(ctx, c.engine.Home, repo, &request, settings)
	}
	if err == nil {
		err = plan.SelectStagedFiles(ctx, &request, repo, isWorkflowNamed)
	}
	if err == nil {
		_, err = plan.BuildCheckPlan(&request, settings)
	}
	if err != nil {
		return run.Envelope{}, err
	}
	if request.Hook && request.ID == "" {
		request.ID = run.HookRunPrefix + strings.ToLower(rand.Text()[:10])
	}
	if request.Workflow == config.PreMerge {
		ensureRunID(&request) // A request with an id gets a fingerprint of its files, which a retry compares.
	}
	return c.startRun(ctx, &request, settings, c.engine.UsesCluster() && settings.Config.WorkersShareFiles)
}

// Sequence starts a graph of steps, and returns once the run is stored.
func (c *Client) Sequence(ctx context.Context, request run.SequenceRequest) (run.Envelope, error) {
	request.Steps = slices.Clone(request.Steps)
	if err := request.Normalize(); err != nil {
		return run.Envelope{}, err
	}
	settings, err := c.loadRequestSettings(ctx, &request.Common)
	if err == nil {
		_, err = c.resolveScope(ctx, &request.Scope, request.ProjectPath)
	}
	if err == nil {
		_, err = plan.BuildSequencePlan(&request, settings)
	}
	if err != nil {
		return run.Envelope{}, err
	}
	return c.startRun(ctx, &request, settings, c.engine.UsesCluster() && settings.Config.WorkersShareFiles)
}

// refuseConfinedCommandRetry keeps an MCP caller from starting the programs of a sequence that the user started.
func (c *Client) refuseConfinedCommandRetry(ctx context.Context, conn *serverConnection, previous run.Envelope,
	execution string) error {
	if !c.options.Confined || previous.Kind != run.Sequence {
		return nil
	}
	var request run.SequenceRequest
	if err := conn.DecodeInput(ctx, previous.RunID, execution, &request); err != nil {
		return err
	}
	if plan.RefuseCommands(request.Steps) != nil {
		return run.Invalid("run %s has a run step, so only the user can retry it: conclave retry %[1]s", previous.RunID)
	}
	return nil
}

// Workflows lists the pre-built workflows, and the sequences saved for a project.
func (c *Client) Workflows(ctx context.Context, project, language string) (run.WorkflowCatalog, error) {
	settings, err := c.loadOfflineSettings(ctx, &run.Common{ProjectPath: project})
	if err != nil {
		return run.WorkflowCatalog{}, err
	}
	resolvedLanguage, err := intent.DetectLanguage(language, "", c.options.Getenv)
	return plan.BuildCatalog(settings, resolvedLanguage), err
}

// loadOfflineSettings is loadRequestSettings without provider discovery, which would delay a commit hook.
func (c *Client) loadOfflineSettings(ctx context.Context, base *run.Common) (settings config.Settings, err error) {
	if c.engine.SettingsLoader != nil {
		return c.loadRequestSettings(ctx, base)
	}
	base.ProjectPath, err = config.ResolveProjectPath(c.options.Project, base.ProjectPath, c.options.Confined)
	if err != nil {
		return settings, err
	}
	settings, err = config.ReadWithEnv(c.engine.Home, base.ProjectPath, c.options.Getenv)
	settings.Environ, base.Warnings = datadir.GetChildEnviron(), append(settings.ListWarnings(), base.Warnings...)
	return settings, err
}

func (c *Client) resolveScope(ctx context.Context, scope *run.Scope, project string) (git.Repo, error) {
	repo := git.Repo{Dir: project, Environ: git.GetProcessEnviron()}
	if project == "" {
		return repo, run.Invalid("projectPath is required: the editor did not start Conclave in a project")
	}
	scope.Unconfined, scope.Policy = !c.options.Confined, nil // A caller must not choose the commit of its gate.
	return repo, plan.ResolveScope(ctx, scope, repo)
}

// LoadFullOutputs returns a check or a sequence with the outputs and findings that were too large for its
// history. Any other run is returned unchanged.
func (c *Client) LoadFullOutputs(ctx context.Context, envelope run.Envelope) (run.Envelope, error) {
	if envelope.Kind != run.Check && envelope.Kind != run.Sequence {
		return envelope, nil
	}
	result, err := run.ResultOf[run.PipelineResult](envelope)
	if err != nil || !result.HasStored() {
		return envelope, err
	}
	err = c.runWithRunConnection(ctx, envelope.RunID, func(_ context.Context, conn *serverConnection) error {
		for i, step := range result.Steps {
			if step.Stored == "" {
				continue
			}
			fullOutput, err := outputs.Store{Home: c.engine.Home, Converter: conn.Converter}.Get(step.Stored)
			if err != nil {
				return err
			}
			result.Steps[i].Output = run.Output{Data: fullOutput.Data}
			result.Findings = append(result.Findings, fullOutput.Findings...)
		}
		return nil
	})
	if err != nil {
		return envelope, err
	}
	result.Findings, result.MoreFindings = run.SortFindings(result.Findings), 0
	envelope.Result, err = run.EncodeJSON(result)
	return envelope, err
}
