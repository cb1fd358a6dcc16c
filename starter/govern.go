package starter

import (
	"cmp"
	"context"

	"github.com/conclave/conclave/internal/attachments"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/signing"
	"github.com/conclave/conclave/run"
)

// Govern starts the governance pipeline, and returns once the run is stored. It is never simulated.
func (c *Client) Govern(ctx context.Context, request run.Govern) (run.Envelope, error) {
	if err := request.Normalize(); err != nil {
		return run.Envelope{}, err
	}
	settings, err := c.loadRequestSettings(ctx, &request.Common)
	if err != nil {
		return run.Envelope{}, err
	}
	if err := c.loadAttachments(&request.Material, request.ProjectPath); err != nil {
		return run.Envelope{}, err
	}
	if err := request.Normalize(); err != nil {
		return run.Envelope{}, err
	}
	masker := attachments.Masker{Keys: settings.ListSecrets()}
	masker.MaskGovern(&request)
	request.Warnings = append(request.Warnings, masker.Warnings...)
	if key := c.getSigningKey(settings); key.Path != "" {
		if request.Signature, err = key.Sign(request.Statement(ensureRunID(&request))); err != nil {
			return run.Envelope{}, run.Invalid("%v", err)
		}
	}
	if c.engine.UsesCluster() {
		request.MaxCost = cmp.Or(request.MaxCost, settings.Config.MaxCost)
	} else {
		assigner := routing.ModelAssigner{Settings: settings, Request: &request.Common,
			InputTokens: routing.EstimateInputTokens(request.UserRequest, request.Material)}
		if _, err := assigner.BuildPool(ctx); err != nil {
			return run.Envelope{}, err
		}
	}
	return c.startRun(ctx, &request, settings, c.engine.UsesCluster())
}

// Plan starts only the planner. A request with personal data still requires a human review first.
func (c *Client) Plan(ctx context.Context, request run.Govern) (run.Envelope, error) {
	request.Only = run.StepPlanning
	return c.Govern(ctx, request)
}

// CheckCompliance starts only the compliance team. The run is rejected unless the request passes.
func (c *Client) CheckCompliance(ctx context.Context, request run.Govern) (run.Envelope, error) {
	request.Only = run.StepCompliance
	return c.Govern(ctx, request)
}

func (c *Client) getSigningKey(settings config.Settings) signing.Key {
	return signing.Key{Path: cmp.Or(c.options.SigningKey, settings.Config.SigningKey),
		AgentSocket: c.options.Getenv("SSH_AUTH_SOCK"), Passphrase: c.options.Passphrase}
}
