package starter

import (
	"context"

	"github.com/conclave/conclave/internal/attachments"
	"github.com/conclave/conclave/internal/checks/plan"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/run"
)

// prepareCheckRetry updates input, so that a retry has the gate of the first execution and reuses no result that was
// computed from other files.
func (c *Client) prepareCheckRetry(ctx context.Context, conn *serverConnection, id, execution string,
	settings config.Settings, input map[string]any) error {
	var request run.CheckRequest
	if err := conn.DecodeInput(ctx, id, execution, &request); err != nil || settings.Project.Root == "" {
		return err
	}
	repo := git.Repo{Dir: request.ProjectPath, Environ: git.GetProcessEnviron()}
	// A run that was stored without a policy has only its merge base.
	if request.Policy == nil && request.BaseRef != "" {
		policy, err := plan.ResolveGatePolicy(ctx, repo, request.BaseRef, settings.Project)
		if err != nil {
			return err
		}
		request.Policy, input["policy"] = policy, policy
	}
	err := plan.ValidateGateDefinitions(ctx, c.engine.Home, repo, &request, settings)
	if err != nil || request.Workflow != config.PreMerge {
		return err
	}
	description, err := conn.DescribeRun(ctx, id)
	if err != nil {
		return err
	}
	origin, _ := conn.GetOrigin(description.GetWorkflowExecutionInfo())
	fingerprint, err := attachments.ComputeFingerprint(ctx, request.ProjectPath, request.Scope)
	if isUnchanged := err == nil && fingerprint == origin.Fingerprint; !isUnchanged {
		input["repeatsSteps"] = true
	}
	return nil
}
