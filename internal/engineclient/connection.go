package engineclient

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/temporal/codec"
	"github.com/conclave/conclave/internal/temporal/connection"
	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/run"
)

// transientRetryTimeout is how long an operation is retried after transient errors.
const transientRetryTimeout = 90 * time.Second

// Connection is a connection to a cluster, or to one engine process.
type Connection struct {
	history.Reader
	Codec codec.Codec
	// Engine is nil for a cluster.
	Engine *datadir.Engine
	// lastResponseNanos is the time of the engine's last response, in Unix nanoseconds.
	lastResponseNanos atomic.Int64
}

func (conn *Connection) close() {
	if conn != nil {
		conn.Client.Close()
	}
}

// SendSettings sends settings to the local engine and returns their id. A cluster's workers use their own settings.
func (conn *Connection) SendSettings(ctx context.Context, request config.PutSettingsRequest) (string, error) {
	if conn.Engine == nil {
		return "", nil
	}
	var response config.PutSettingsResponse
	if err := conn.Engine.Send(ctx, config.SettingsPath, request, &response); err != nil {
		return "", err
	}
	if response.CodecKeyID != conn.Codec.KeyID() {
		return "", run.Invalid("codecKeyFile has changed since the engine started; run `conclave stop`, and try again")
	}
	return response.ID, nil
}

// GetLatestExecution returns the summary and the id of a run's latest execution.
func (conn *Connection) GetLatestExecution(
	ctx context.Context, id string,
) (summary run.Summary, execution string, err error) {
	description, err := conn.DescribeRun(ctx, id)
	if err != nil {
		return summary, "", err
	}
	// A shared namespace may contain other applications' workflows, which must not be modified.
	if summary = conn.DecodeSummary(description.GetWorkflowExecutionInfo()); summary.Kind == "" {
		return summary, "", run.UnknownRun(id)
	}
	return summary, description.GetWorkflowExecutionInfo().GetExecution().GetRunId(), nil
}

// retryTransientErrors retries operation while its error is transient, for up to transientRetryTimeout.
func (conn *Connection) retryTransientErrors(ctx context.Context, operation Operation) error {
	for startTime := time.Now(); ; {
		err := operation(ctx, conn)
		isRetryable := err != nil && conn.IsTransientError(err) && time.Since(startTime) <= transientRetryTimeout
		if !isRetryable || !Sleep(ctx, time.Second) {
			return err
		}
	}
}

// IsTransientError reports whether repeating a request on this connection could succeed.
func (conn *Connection) IsTransientError(err error) bool {
	return connection.IsTransientError(err, conn.Engine == nil)
}
