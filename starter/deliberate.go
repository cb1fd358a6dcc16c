package starter

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/attachments"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/deliberation/strategy"
	"github.com/conclave/conclave/run"
)

// Deliberate starts a run of request.Strategy, and returns once the run is stored.
// Follow it with [Client.Wait].
func (c *Client) Deliberate(ctx context.Context, request run.Deliberation) (run.Envelope, error) {
	settings, err := c.prepareDeliberation(ctx, &request)
	if err != nil {
		return run.Envelope{}, err
	}
	// Tools read the caller's files, so the run stays on the local engine unless the workers share them.
	onCluster := c.engine.UsesCluster() && (!request.Repo || settings.Config.WorkersShareFiles)
	onCluster = onCluster && request.Strategy != run.CodeReview // It uses the caller's index and GitHub token.
	if onCluster {
		// The workers choose the models, but do not have the caller's config.
		request.Roster.Personas = slices.Concat(settings.Config.Personas, request.Roster.Personas)
		request.Roster.Councils = slices.Concat(settings.Config.Councils, request.Roster.Councils)
		if request.MaxCost == nil {
			request.MaxCost = settings.Config.MaxCost
		}
		routing.ApplyDefaultCouncil(&request, settings.Config)
		request.Effort = cmp.Or(request.Effort, settings.Config.Effort.Get(""))
		_, err = strategy.BuildPanel(participants.NewRoster(request.Roster), &request)
	} else {
		request.Simulate = request.Simulate ||
			c.options.Simulate && len(settings.Providers) == 0 && request.Provider == ""
		var routingPlan routing.Plan
		if routingPlan, err = planCalls(ctx, settings, &request); err == nil {
			err = routingPlan.ValidateMaxCost()
		}
	}
	if err != nil {
		return run.Envelope{}, err
	}
	envelope, err := c.startRun(ctx, &request, settings, onCluster)
	if err == nil && request.Repo {
		c.waitForSnapshot(ctx, envelope.RunID)
	}
	return envelope, err
}

// Estimate returns the estimated cost of a deliberation on the caller's providers. It starts nothing.
func (c *Client) Estimate(ctx context.Context, request run.Deliberation) (run.Estimate, error) {
	settings, err := c.prepareDeliberation(ctx, &request)
	if err != nil {
		return run.Estimate{}, err
	}
	routingPlan, err := planCalls(ctx, settings, &request)
	if err != nil {
		return run.Estimate{}, err
	}
	routingPlan.Warnings = slices.Concat(request.Warnings, routingPlan.Warnings)
	if request.FollowUpTo != "" {
		routingPlan.Warnings = append(routingPlan.Warnings, "The estimate excludes the earlier run's material.")
	}
	return estimateCost(routingPlan, &request), nil
}

// prepareDeliberation validates a request, attaches its files and masks its secrets.
func (c *Client) prepareDeliberation(
	ctx context.Context, request *run.Deliberation,
) (settings config.Settings, err error) {
	// Masking must not mutate the caller's slices.
	request.Options, request.Criteria = slices.Clone(request.Options), slices.Clone(request.Criteria)
	if err := request.Normalize(); err != nil {
		return settings, err
	}
	if settings, err = c.loadRequestSettings(ctx, &request.Common); err != nil {
		return settings, err
	}
	if request.Repo && request.ProjectPath == "" {
		return settings, run.Invalid("projectPath is required with repo: Conclave was not started in a project")
	}
	if err := c.loadAttachments(&request.Material, request.ProjectPath); err != nil {
		return settings, err
	}
	if err := c.loadCodeChange(ctx, request, settings); err != nil {
		return settings, err
	}
	if err := request.Normalize(); err != nil {
		return settings, err
	}
	masker := attachments.Masker{Keys: settings.ListSecrets()}
	masker.MaskDeliberation(request)
	request.Warnings = append(request.Warnings, masker.Warnings...)
	if err := c.engine.Home.AttachCalibrations(request); err != nil {
		return settings, err
	}
	if request.FollowUpTo != "" {
		err = c.runWithRunConnection(ctx, request.FollowUpTo, func(ctx context.Context, conn *serverConnection) error {
			_, err := conn.ResolveFollowUp(ctx, request)
			return err
		})
	}
	return settings, err
}

func (c *Client) loadAttachments(m *run.Material, project string) error {
	if m.NeedsProject() && project == "" {
		return run.Invalid("projectPath is required to attach files: the editor did not start Conclave in a project")
	}
	m.Attachments = slices.Clone(m.Attachments)
	return attachments.Load(m, project, c.options.Confined)
}

// Answer sends the caller's answers to the open prompts of a simulated run.
func (c *Client) Answer(ctx context.Context, id string, answers []run.Answer) error {
	return c.runWithRunConnection(ctx, id, func(ctx context.Context, conn *serverConnection) error {
		envelope, err := conn.getEnvelope(ctx, id)
		if err != nil {
			return err
		}
		masked, err := checkAnswers(envelope, answers)
		if err != nil {
			return err
		}
		return conn.Client.SignalWorkflow(ctx, id, "", run.SignalAnswers, masked)
	})
}

// maxAnswerBytes approximates the maximum size of a provider's reply.
const maxAnswerBytes = 48 << 10

func checkAnswers(envelope run.Envelope, answers []run.Answer) ([]run.Answer, error) {
	if envelope.WaitingFor == nil || envelope.WaitingFor.Simulation == nil {
		return nil, run.Invalid("run %s has status %s and is not waiting for answers", envelope.RunID, envelope.Status)
	}
	var openIDs []string
	for _, prompt := range envelope.WaitingFor.Simulation.Prompts {
		openIDs = append(openIDs, prompt.ID)
	}
	if len(answers) == 0 || len(answers) > len(openIDs) {
		return nil, run.Invalid("answers: expected 1 to %d entries, got %d", len(openIDs), len(answers))
	}
	answers = slices.Clone(answers)
	var masker attachments.Masker
	for i, answer := range answers {
		if !slices.Contains(openIDs, answer.ID) {
			return nil, run.Invalid("unknown prompt id %q; open prompt ids: %q", answer.ID, openIDs)
		}
		if strings.TrimSpace(answer.Text) == "" || len(answer.Text) > maxAnswerBytes {
			return nil, run.Invalid("answer %q: expected non-empty text of at most %d bytes", answer.ID, maxAnswerBytes)
		}
		masker.MaskText("an answer", &answers[i].Text)
	}
	return answers, nil
}
