// Package activities holds every side effect of a run: model calls, tool calls
// and notifications.
package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/conclave/conclave/activities/internal/modelcall"
	"github.com/conclave/conclave/activities/internal/textstore"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// Activities implements one worker's activities, and holds their shared state.
type Activities struct {
	history       history.Reader
	settingsStore *config.SettingsStore
	home          datadir.Home
	// sharesFiles is true if the worker can access its callers' file system.
	sharesFiles bool

	texts  *textstore.Store
	models *modelcall.Caller
}

// New returns the activities of one worker.
func New(reader history.Reader, settingsStore *config.SettingsStore, home datadir.Home, sharesFiles bool) *Activities {
	a := &Activities{history: reader, settingsStore: settingsStore, home: home, sharesFiles: sharesFiles,
		texts: textstore.New(reader)}
	a.models = modelcall.NewCaller(a.texts, a.getOutputStore(), a.getSettings)
	return a
}

// getSettings returns the settings with the given id. If they are missing, details are attached to the error.
func (a *Activities) getSettings(id string, details ...any) (config.Settings, error) {
	settings, ok := a.settingsStore.Get(id)
	if !ok {
		return settings, temporal.NewNonRetryableApplicationError(
			"the run's settings are not in the worker's settings store", payload.ErrSettingsMissing, nil, details...)
	}
	return settings, nil
}

// AwaitSettings fails until the settings are available, so that Temporal's activity
// retries implement the wait without adding history events.
func (a *Activities) AwaitSettings(ctx context.Context, id string) error {
	for range 10 {
		if _, ok := a.settingsStore.Get(id); ok {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
	return temporal.NewApplicationErrorWithOptions("still waiting for the run's settings", payload.ErrSettingsMissing,
		temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})
}

// newActivityError masks secrets in err for the history, and makes it non-retryable if it is a validation error.
func newActivityError(err error, settings config.Settings) error {
	message, _ := secrets.Mask(err.Error(), settings.ListSecrets()...)
	if run.IsInvalid(err) {
		return temporal.NewNonRetryableApplicationError(message, payload.ErrInvalid, nil)
	}
	return temporal.NewApplicationError(message, "")
}
