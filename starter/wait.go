package starter

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/engineclient"
	"github.com/conclave/conclave/run"
)

const (
	watchInterval = 250 * time.Millisecond
	// Completion is detected immediately; a pause is detected by polling, at an interval within these bounds.
	minPollInterval = 25 * time.Millisecond
	maxPollInterval = time.Second
	// clusterOutageTimeout is how long Wait tolerates an unresponsive cluster.
	clusterOutageTimeout = 5 * time.Minute
	// workerGracePeriod is how long Wait tolerates having no workers. A restarted server lists none until they
	// reconnect, which they attempt about every 10 s.
	workerGracePeriod = 15 * time.Second
)

// Wait returns when the run has ended, or is waiting for input from a reviewer or the caller. It
// restarts a crashed engine, and sends the caller's settings to a run that lost its own. watch, if not
// nil, is called with the run a few times a second. Cancelling ctx does not cancel the run.
func (c *Client) Wait(ctx context.Context, id string, watch func(run.Envelope)) (envelope run.Envelope, err error) {
	restarted := false
	err = c.runWithRunConnection(ctx, id, func(ctx context.Context, conn *serverConnection) (err error) {
		if restarted {
			_, _ = c.resendSettings(ctx, conn, id, false) // After an error, the run requests them later.
		}
		restarted = true
		for lastResponseTime := time.Now(); ; {
			w := runWaiter{client: c, conn: conn, id: id, onUpdate: watch}
			envelope, err = w.waitForRun(ctx)
			if w.lastResponseTime.After(lastResponseTime) {
				lastResponseTime = w.lastResponseTime
			}
			if err == nil || !conn.IsTransientError(err) || time.Since(lastResponseTime) > clusterOutageTimeout ||
				!engineclient.Sleep(ctx, maxPollInterval) {
				return err
			}
		}
	})
	return envelope, err
}

type runWaiter struct {
	client   *Client
	conn     *serverConnection
	id       string
	onUpdate func(run.Envelope)
	// lastResponseTime is the time of Temporal's last response.
	lastResponseTime time.Time
}

type waitResult struct {
	envelope run.Envelope
	err      error
}

func (w *runWaiter) waitForRun(ctx context.Context) (run.Envelope, error) {
	description, err := w.conn.DescribeRun(ctx, w.id)
	if err != nil {
		return run.Envelope{}, err
	}
	summary := w.conn.DecodeSummary(description.GetWorkflowExecutionInfo())
	if !summary.Status.Open() || summary.Kind == "" {
		return w.conn.readEnvelope(ctx, description)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan waitResult, 2)
	go func() {
		envelope, err := w.conn.awaitOutcome(ctx, summary,
			description.GetWorkflowExecutionInfo().GetExecution().GetRunId())
		results <- waitResult{envelope, err}
	}()
	pollDone := make(chan struct{})
	go func() {
		defer close(pollDone)
		envelope, err := w.pollRun(ctx, summary)
		results <- waitResult{envelope, err}
	}()
	first := <-results
	cancel()
	<-pollDone // watch must not be called after Wait has returned.
	return first.envelope, first.err
}

// pollRun returns when the run has paused or ended.
func (w *runWaiter) pollRun(ctx context.Context, summary run.Summary) (run.Envelope, error) {
	startTime := time.Now()
	var stalledSince time.Time
	for first := true; ; first = false {
		w.lastResponseTime = time.Now()
		interval := min(max(minPollInterval, time.Since(startTime)/8), maxPollInterval)
		switch {
		case first && summary.Status == run.Waiting:
			interval = 0
		case w.onUpdate != nil:
			interval = min(max(interval, 4*minPollInterval), watchInterval)
		case summary.Kind.IsStrategy() && !summary.Simulated:
			interval = maxPollInterval // A deliberation rarely pauses.
		}
		if !engineclient.Sleep(ctx, interval) {
			return run.Envelope{}, ctx.Err()
		}
		description, err := w.conn.DescribeRun(ctx, w.id)
		if err != nil {
			return run.Envelope{}, err
		}
		if w.onUpdate == nil && w.conn.DecodeSummary(description.GetWorkflowExecutionInfo()).Status == run.Running &&
			w.conn.diagnoseStalledRun(ctx, description) == "" {
			stalledSince = time.Time{}
			continue
		}
		envelope, err := w.conn.readEnvelope(ctx, description)
		if err != nil || !envelope.Status.Open() {
			return envelope, err
		}
		if w.onUpdate != nil {
			w.onUpdate(envelope)
		}
		if envelope.WaitingFor == nil {
			stalledSince = time.Time{}
			continue
		}
		if envelope.WaitingFor.Need == run.NeedWorker {
			if stalledSince = cmp.Or(stalledSince, time.Now()); time.Since(stalledSince) < workerGracePeriod {
				continue
			}
		}
		if envelope.WaitingFor.Need != run.NeedSettings {
			return envelope, nil
		}
		if usable, err := w.client.resendSettings(ctx, w.conn, w.id, true); err != nil || !usable {
			return envelope, err
		}
	}
}

// resendSettings sends the caller's settings for a run's project, and reports whether the run can
// continue with them. Settings that differ from the run's own require rebind, which lets the run adopt
// them if its own are lost.
func (c *Client) resendSettings(
	ctx context.Context, conn *serverConnection, id string, rebind bool,
) (usable bool, err error) {
	var request run.Common
	if err := conn.DecodeInput(ctx, id, "", &request); err != nil || conn.Engine == nil {
		return false, err
	}
	settings, err := c.loadRunSettings(ctx, request)
	if err != nil {
		return false, err
	}
	settingsID, err := conn.SendSettings(ctx, config.PutSettingsRequest{Settings: settings})
	if err != nil || config.IsSameCaller(settingsID, request.SettingsID) && !rebind {
		return err == nil, err
	}
	// Settings with no provider would only fail a run that had one.
	if !rebind || len(settings.Providers) == 0 && !config.IsSameCaller(settingsID, request.SettingsID) {
		return false, nil
	}
	return true, conn.Client.SignalWorkflow(ctx, id, "", run.SignalRebind, settingsID)
}

// loadRunSettings uses the run's project, never the caller's: trust in one project must not carry to another.
func (c *Client) loadRunSettings(ctx context.Context, request run.Common) (config.Settings, error) {
	if _, err := os.Stat(request.ProjectPath); errors.Is(err, os.ErrNotExist) {
		request.ProjectPath = ""
	}
	return c.engine.LoadSettings(ctx, request.ProjectPath)
}
