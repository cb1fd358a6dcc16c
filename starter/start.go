package starter

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/conclave/conclave/internal/attachments"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// Workflow task timeouts bound how long a run stalls if its worker crashes during a task. On a busy
// cluster a short timeout would expire spuriously, and each expiry costs a replay.
const (
	localTaskTimeout   = 3 * time.Second
	clusterTaskTimeout = 10 * time.Second
)

// loadRequestSettings resolves a request's project, and loads the settings that apply there.
func (c *Client) loadRequestSettings(ctx context.Context, base *run.Common) (settings config.Settings, err error) {
	base.ProjectPath, err = config.ResolveProjectPath(c.options.Project, base.ProjectPath, c.options.Confined)
	if err != nil {
		return settings, err
	}
	if settings, err = c.engine.LoadSettings(ctx, base.ProjectPath); err == nil {
		base.Warnings = append(settings.ListWarnings(), base.Warnings...)
	}
	return settings, err
}

// startRun starts a request that has been validated and masked. An id that is in use
// returns that run if its input is the same.
func (c *Client) startRun(
	ctx context.Context, request run.Request, settings config.Settings, onCluster bool,
) (envelope run.Envelope, err error) {
	base := request.Base()
	masker := attachments.Masker{Keys: settings.ListSecrets()}
	if getScope(request) != nil {
		masker.MaskRequest(request)
		base.Warnings = append(base.Warnings, masker.Warnings...)
	}
	if err := masker.CheckIdentifiers(request); err != nil {
		return envelope, err
	}
	origin := newOrigin(ctx, request)
	id := ensureRunID(request)
	if onCluster && !settings.Config.WorkersShareFiles {
		base.ProjectPath = ""
	}
	if !onCluster {
		c.engine.MarkLocal(id)
	}
	summary := run.Summary{RunID: id, Kind: request.Kind(), Status: run.Running, Title: request.Title(),
		Usage: run.NoUsage()}
	err = c.runWithConnection(ctx, onCluster, func(ctx context.Context, conn *serverConnection) (err error) {
		if base.SettingsID, err = conn.SendSettings(ctx, config.PutSettingsRequest{Settings: settings}); err != nil {
			return err
		}
		envelope, err = conn.startWorkflow(ctx, summary, origin, request,
			enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE)
		if isAlreadyStarted(err) {
			envelope, err = conn.getIfSameInput(ctx, request, origin)
		}
		return err
	})
	if err == nil && envelope.Status == run.Running && len(envelope.Warnings) == 0 {
		envelope.Warnings = append(envelope.Warnings, base.Warnings...)
	}
	return envelope, err
}

// ensureRunID returns the request's id, and generates one if it is empty.
func ensureRunID(request run.Request) string {
	base := request.Base()
	base.ID = cmp.Or(base.ID, fmt.Sprintf("%s-%s", request.Kind(), strings.ToLower(rand.Text()[:10])))
	return base.ID
}

// startRetryExecution starts another execution of a stored run, with the origin of the first.
func (conn *serverConnection) startRetryExecution(
	ctx context.Context, summary run.Summary, input any, reuse enumspb.WorkflowIdReusePolicy,
) (run.Envelope, error) {
	description, err := conn.DescribeRun(ctx, summary.RunID)
	if err != nil {
		return run.Envelope{}, err
	}
	origin := conn.getOrigin(ctx, description.GetWorkflowExecutionInfo())
	summary.Started = origin.StartedAt
	envelope, err := conn.startWorkflow(ctx, summary, origin, input, reuse)
	if isAlreadyStarted(err) {
		return conn.getEnvelope(ctx, summary.RunID)
	}
	return envelope, err
}

func isAlreadyStarted(err error) bool {
	_, isStarted := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err)
	return isStarted
}

func (conn *serverConnection) startWorkflow(
	ctx context.Context, summary run.Summary, origin history.Origin, input any, reuse enumspb.WorkflowIdReusePolicy,
) (run.Envelope, error) {
	timeout, staticSummary := localTaskTimeout, text.EscapeMarkdown(summary.Title)
	if conn.Engine == nil {
		timeout = clusterTaskTimeout
	}
	timeout += getReplayAllowance(input)
	// The static summary is immutable, so it could not be redacted if a model later finds a name in the title.
	if summary.Kind == run.Governance {
		staticSummary = "A governed request"
	}
	_, err := conn.Client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: summary.RunID, TaskQueue: run.TaskQueue, WorkflowTaskTimeout: timeout,
		WorkflowIDReusePolicy: reuse, WorkflowExecutionErrorWhenAlreadyStarted: true,
		StaticSummary: staticSummary, Memo: map[string]any{run.MemoSummary: summary, history.MemoOrigin: origin},
	}, summary.Kind.WorkflowType(), input)
	if err != nil {
		return run.Envelope{}, fmt.Errorf("start the run: %w", err)
	}
	envelope := newEnvelopeFromSummary(summary)
	if envelope.StartedAt.IsZero() {
		envelope.StartedAt = time.Now().UTC() // Later reads return the server's slightly earlier time.
	}
	return envelope, nil
}

// newEnvelopeFromSummary returns an envelope with only the fields that summary provides.
func newEnvelopeFromSummary(summary run.Summary) run.Envelope {
	return run.Envelope{
		RunID: summary.RunID, Kind: summary.Kind, Status: summary.Status, Title: summary.Title,
		StartedAt: summary.Started, Warnings: []string{}, Usage: summary.Usage,
	}
}
