package starter

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/conclave/conclave/internal/codereview"
	"github.com/conclave/conclave/internal/codereview/change"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/run"
)

// loadCodeChange sets the Change of a code review, so that a bad scope or an oversized change starts no run.
func (c *Client) loadCodeChange(ctx context.Context, request *run.Deliberation, settings config.Settings) error {
	if request.Strategy != run.CodeReview {
		return nil
	}
	if request.ProjectPath == "" {
		return run.Invalid("projectPath is required for code-review: the editor did not start Conclave in a project")
	}
	// As with git itself, a subdirectory selects the whole project, unless the caller is confined to it.
	if !c.options.Confined {
		request.ProjectPath = settings.Project.Root
	}
	environ := git.GetProcessEnviron()
	if request.PullRequest != 0 {
		// Fetching may use the caller's SSH agent or credential helper.
		for _, name := range []string{"SSH_AUTH_SOCK", "GH_TOKEN", "GITHUB_TOKEN"} {
			if value := os.Getenv(name); value != "" {
				environ = append(environ, name+"="+value)
			}
		}
	}
	request.Change = nil
	loader := change.Loader{
		Repo: git.Repo{Dir: request.ProjectPath, Environ: environ}, Options: request.CodeReviewOptions,
		GitHub: settings.GitHub, Keys: settings.ListSecrets(), HomeDirectory: c.engine.Home.Dir,
	}
	if err := loader.CheckInstructions(ctx, request.Question); err != nil {
		return err
	}
	loaded, _, err := loader.Load(ctx)
	request.Change = &loaded
	return err
}

// planCalls is routing.PlanDeliberation, with one seat for each of a code review's calls. It assumes no reuse.
func planCalls(ctx context.Context, settings config.Settings, request *run.Deliberation) (routing.Plan, error) {
	panelPlan, err := routing.PlanDeliberation(ctx, settings, request)
	if err != nil || request.Change == nil {
		return panelPlan, err
	}
	plan, err := codereview.NewPlan(panelPlan, *request.Change, nil)
	return plan.CallPlan, err
}

// estimateCost prices a plan from planCalls. A code review's estimate includes the finders' tool calls, although its
// required cap does not: finders answer early if the budget is short.
func estimateCost(plan routing.Plan, request *run.Deliberation) run.Estimate {
	estimate := plan.EstimateCost(request)
	if request.Change != nil && len(plan.Stages) > 0 {
		plan.Stages = slices.Clone(plan.Stages)
		plan.Stages[0].HasTools = true
		estimate.Usage = plan.EstimateCost(request).Usage
	}
	return estimate
}

// getReplayAllowance extends the workflow task timeout of a code review, whose history grows with its files. A task
// that times out is replayed, so a timeout shorter than the replay would never let the run continue.
// input is a request, or the decoded JSON of one for a retry.
func getReplayAllowance(input any) time.Duration {
	const allowancePerFile, maxAllowance = 200 * time.Millisecond, 100 * time.Second
	fileCount := 0
	switch input := input.(type) {
	case *run.Deliberation:
		if input.Change != nil {
			fileCount = len(input.Change.Files)
		}
	case map[string]any:
		storedChange, _ := input["change"].(map[string]any)
		files, _ := storedChange["files"].([]any)
		fileCount = len(files)
	}
	return min(time.Duration(fileCount)*allowancePerFile, maxAllowance)
}
