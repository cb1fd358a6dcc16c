package starter

import (
	"context"
	"errors"
	"fmt"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/run"
)

// RetryOptions changes a run as it is retried.
type RetryOptions struct {
	// MaxCost replaces the run's cap, which covers all its executions.
	MaxCost *float64
	// Provider and Model, if either is set, replace the run's pin. A Model alone keeps a pinned provider.
	Provider, Model string
	// Models and Effort are as in [run.Common].
	Models []string
	Effort run.Effort
}

// Retry resumes a failed, cancelled or expired run with the caller's settings.
// Completed calls are not repeated. An open run only receives those settings.
func (c *Client) Retry(ctx context.Context, id string, options RetryOptions) (envelope run.Envelope, err error) {
	changes := run.Common{MaxCost: options.MaxCost, Provider: options.Provider, Model: options.Model,
		Models: options.Models, Effort: options.Effort}
	if err := changes.Validate(); err != nil {
		return envelope, err
	}
	err = c.runWithRunConnection(ctx, id, func(ctx context.Context, conn *serverConnection) error {
		summary, execution, err := conn.GetLatestExecution(ctx, id)
		if err != nil {
			return err
		}
		if envelope, err = conn.getEnvelope(ctx, id); err != nil {
			return err
		}
		if summary.Status.Open() {
			if changes.HasPin() || changes.MaxCost != nil || changes.Effort != "" {
				return run.Invalid("run %s is still %s, so its models and maximum cost cannot change; "+
					"cancel it, then retry", id, summary.Status)
			}
			_, err = c.resendSettings(ctx, conn, id, true)
			return err
		}
		if envelope.Status == run.Completed || envelope.Status == run.Rejected && !envelope.Expired {
			return run.Invalid("run %s is %s; only a failed, cancelled or expired run can be retried", id,
				envelope.Status)
		}
		if err := c.refuseConfinedCommandRetry(ctx, conn, envelope, execution); err != nil {
			return err
		}
		input, err := c.buildRetryInput(ctx, conn, envelope, execution, changes)
		if err != nil {
			return err
		}
		summary.Status = run.Running
		envelope, err = conn.startRetryExecution(ctx, summary, input, enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE)
		return err
	})
	return envelope, err
}

// buildRetryInput returns the input of an execution of any kind, modified to resume that execution.
func (c *Client) buildRetryInput(
	ctx context.Context, conn *serverConnection, previous run.Envelope, execution string, changes run.Common,
) (map[string]any, error) {
	id := previous.RunID
	var request run.Common
	input := map[string]any{}
	err := errors.Join(conn.DecodeInput(ctx, id, execution, &request), conn.DecodeInput(ctx, id, execution, &input))
	if err != nil {
		return nil, fmt.Errorf("read the input of %s: %w", id, err)
	}
	if previous.Kind == run.Calibration && changes.Effort != "" && changes.Effort != request.Effort {
		return nil, run.Invalid("--effort cannot change in a retry of calibration %s, which keeps its earlier "+
			"answers; start a new calibration", id)
	}
	settings, err := c.loadRunSettings(ctx, request)
	if err != nil {
		return nil, err
	}
	if previous.Kind == run.Check {
		if err := c.prepareCheckRetry(ctx, conn, id, execution, settings, input); err != nil {
			return nil, err
		}
	}
	hasNewPin := changes.HasPin()
	changes.InheritModelChoice(request, previous.Trace)
	// A cluster's workers have their own providers, which the caller cannot see.
	if hasNewPin && conn.Engine != nil {
		changes.LocalOnly = request.LocalOnly
		assigner := routing.ModelAssigner{Settings: settings, Request: &changes}
		if _, err := assigner.ListPinnedModels(ctx); err != nil {
			return nil, err
		}
	}
	if input["settingsId"], err = conn.SendSettings(ctx, config.PutSettingsRequest{Settings: settings}); err != nil {
		return nil, err
	}
	input["resumes"] = execution
	if changes.MaxCost != nil {
		input["maxCost"] = *changes.MaxCost
	}
	input["provider"], input["model"] = changes.Provider, changes.Model
	input["models"], input["effort"] = changes.Models, changes.Effort
	return input, nil
}
