package activities

import (
	"context"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/governance"
	"github.com/conclave/conclave/internal/notify"
	"github.com/conclave/conclave/run"
)

const (
	// notifyAttempts is the MaximumAttempts with which workflows schedule Notify.
	notifyAttempts = 12
	// defaultBackoffNotifyAttempts use the default backoff, because the command that starts an engine sends its
	// variables just after the engine is ready.
	defaultBackoffNotifyAttempts = 4
)

// loadNotificationPolicy returns the run's policy. After a restart it reads the config of the run's project,
// because no client may republish the settings until the notification has been sent.
func (a *Activities) loadNotificationPolicy(ctx context.Context, settingsID string) (governance.Policy, error) {
	if settings, found := a.settingsStore.Get(settingsID); found {
		return settings.Config.Governance, nil
	}
	var request run.Common
	execution := activity.GetInfo(ctx).WorkflowExecution
	if err := a.history.DecodeInput(ctx, execution.ID, execution.RunID, &request); err != nil {
		return governance.Policy{}, err
	}
	settings, err := config.Read(a.home, request.ProjectPath)
	if err != nil {
		settings, err = config.Read(a.home, "") // The project may have been moved or deleted.
	}
	return settings.Config.Governance, err
}

// resolveWebhook expands the variables that remain in a webhook address. While one is missing, it
// spreads the remaining attempts over the time until the review's deadline.
func (a *Activities) resolveWebhook(ctx context.Context, settingsID, template string,
	notification notify.Notification) (string, error) {
	address, missing := a.settingsStore.ExpandWebhook(template)
	if len(missing) == 0 {
		return address, nil
	}
	// The caller's own settings are already expanded, so a retry cannot supply the missing variables.
	if settings, found := a.settingsStore.Get(settingsID); found && (settingsID == "" || settings.ID() == settingsID) {
		return template, nil
	}
	options := temporal.ApplicationErrorOptions{}
	if attempt := activity.GetInfo(ctx).Attempt; attempt > defaultBackoffNotifyAttempts {
		remainingAttempts := time.Duration(max(notifyAttempts-attempt, 0) + 1)
		options.NextRetryDelay = max(time.Until(notification.Deadline)/remainingAttempts, time.Second)
	}
	message := fmt.Sprintf("governance.webhook needs %s, which no command has supplied since the engine started; "+
		"run `conclave reviews` in a shell that sets it", strings.Join(missing, ", "))
	return "", temporal.NewApplicationErrorWithOptions(message, "webhook_variable_missing", options)
}
