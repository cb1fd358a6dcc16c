package execution

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// Settings tracks the id of the run's provider settings. API keys are held only in the engine's memory,
// so after a restart the run waits until a client publishes them again.
type Settings struct {
	status *Status
	// id is the active id. fallbackID replaces it if those settings are missing.
	id, fallbackID string
	// available is non-nil while the run waits for its settings.
	available workflow.Future
}

// ExecuteActivity runs a short activity that needs the settings, and decodes its result into result.
// input is a pointer, and settingsID points to its field that receives the id.
func (s *Settings) ExecuteActivity(ctx workflow.Context, summary, name string, settingsID *string,
	input, result any) error {
	return s.WithID(ctx, func(id string) error {
		*settingsID = id
		return ExecuteShortActivity(ctx, summary, name, input).Get(ctx, result)
	})
}

// WithID calls attempt with the id of the settings. If they are missing, it waits for them and calls attempt again.
func (s *Settings) WithID(ctx workflow.Context, attempt func(settingsID string) error) error {
	for {
		id := s.id
		err := attempt(id)
		if GetErrorType(err) != payload.ErrSettingsMissing {
			return err
		}
		if err := s.await(ctx, id); err != nil {
			return err
		}
	}
}

func (s *Settings) await(ctx workflow.Context, missing string) error {
	isReplaced := func() bool {
		if s.id == missing && s.fallbackID != "" && s.fallbackID != missing {
			s.id, s.fallbackID = s.fallbackID, ""
		}
		return s.id != missing
	}
	if isReplaced() {
		return nil
	}
	if s.available != nil {
		// Another call is already waiting for the settings.
		settingsFuture := s.available
		return workflow.Await(ctx, func() bool { return settingsFuture.IsReady() || isReplaced() })
	}
	if parent := workflow.GetInfo(ctx).ParentWorkflowExecution; parent != nil {
		workflow.SignalExternalWorkflow(ctx, parent.ID, parent.RunID, payload.SignalSettingsMissing,
			payload.SettingsMissingSignal{ChildID: s.status.Envelope.RunID, SettingsID: missing})
	}
	defer s.status.MarkWaiting(ctx, &run.Wait{Need: run.NeedSettings,
		Reason: "The engine does not have this run's provider settings, which are never stored. " +
			"Run `conclave show " + s.status.Envelope.RunID + " --wait` where your keys are set."})()
	watchCtx, stop := workflow.WithCancel(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:             "Wait for provider settings",
		StartToCloseTimeout: 10 * time.Second,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 100 * time.Millisecond,
			MaximumInterval: 3 * time.Second},
	}))
	defer stop()
	s.available = workflow.ExecuteActivity(watchCtx, payload.ActivityAwaitSettings, missing)
	defer func() { s.available = nil }()
	return workflow.Await(ctx, func() bool { return s.available.IsReady() || isReplaced() })
}

func (s *Settings) listenForChildSignals(ctx workflow.Context) {
	OnSignal(ctx, payload.SignalSettingsMissing, func(signal payload.SettingsMissingSignal) {
		workflow.Go(ctx, func(ctx workflow.Context) {
			if s.await(ctx, signal.SettingsID) == nil && s.id != signal.SettingsID {
				workflow.SignalExternalWorkflow(ctx, signal.ChildID, "", run.SignalRebind, s.id)
			}
		})
	})
}
