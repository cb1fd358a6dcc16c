package connection

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/conclave/conclave/internal/temporal/codec"
	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/run"
)

const (
	// maxPollInterval is a little over the time for which Temporal holds an idle worker's poll.
	maxPollInterval = 65 * time.Second
	// encryptionCheckTTL is how long a passed check is cached, so that a burst of requests does not repeat it.
	encryptionCheckTTL = 5 * time.Second

	keyIDSeparator = " codec-key="
	noKeyID        = "none"
)

// NewWorkerIdentity returns a unique worker identity that names the worker's codec key, for RefusePlaintext.
// A key id is not secret: every encrypted payload carries it.
func NewWorkerIdentity(keyID string) string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%d@%s/%s%s%s", os.Getpid(), host, rand.Text()[:6], keyIDSeparator, cmp.Or(keyID, noKeyID))
}

// ListWorkers returns the identities of the workers that are polling. Temporal lists dead ones for minutes more.
func ListWorkers(ctx context.Context, temporal client.Client) (identities []string, err error) {
	queue, err := temporal.DescribeTaskQueue(ctx, run.TaskQueue, enumspb.TASK_QUEUE_TYPE_WORKFLOW)
	for _, poller := range queue.GetPollers() {
		if time.Since(poller.GetLastAccessTime().AsTime()) < maxPollInterval {
			identities = append(identities, poller.GetIdentity())
		}
	}
	return identities, err
}

// RefusePlaintext wraps the client of a caller that has no codec key. It returns a run.InputError,
// and sends no request or signal, when the cluster's workers encrypt.
func RefusePlaintext(reader history.Reader) client.Client {
	return &plaintextGuard{Client: reader.Client, reader: reader}
}

type plaintextGuard struct {
	client.Client
	reader history.Reader
	// passedAt is when the check last passed, in Unix nanoseconds.
	passedAt atomic.Int64
}

func (g *plaintextGuard) ExecuteWorkflow(
	ctx context.Context, options client.StartWorkflowOptions, workflow any, args ...any,
) (client.WorkflowRun, error) {
	if err := g.checkEncryption(ctx); err != nil {
		return nil, err
	}
	return g.Client.ExecuteWorkflow(ctx, options, workflow, args...)
}

func (g *plaintextGuard) SignalWorkflow(ctx context.Context, workflowID, runID, signalName string, arg any) error {
	if err := g.checkEncryption(ctx); err != nil {
		return err
	}
	return g.Client.SignalWorkflow(ctx, workflowID, runID, signalName, arg)
}

func (g *plaintextGuard) checkEncryption(ctx context.Context) error {
	if time.Since(time.Unix(0, g.passedAt.Load())) < encryptionCheckTTL {
		return nil
	}
	keyID, err := g.findKeyID(ctx)
	if err != nil {
		return fmt.Errorf("check whether the cluster's workers encrypt: %w", err)
	}
	if keyID != "" {
		return run.Invalid("the cluster's workers encrypt payloads with key %q, and this caller has no key, "+
			"so nothing was sent; set %s, or codecKeyFile in the config", keyID, codec.KeyVariable)
	}
	g.passedAt.Store(time.Now().UnixNano())
	return nil
}

// findKeyID returns the id of a key that the workers use, or "". If no polling worker states its key,
// it takes the key of the latest run's memo.
func (g *plaintextGuard) findKeyID(ctx context.Context) (string, error) {
	identities, err := ListWorkers(ctx, g.Client)
	if err != nil {
		return "", err
	}
	isStated := false
	for _, identity := range identities {
		_, keyID, found := strings.Cut(identity, keyIDSeparator)
		if found && keyID != noKeyID {
			return keyID, nil
		}
		isStated = isStated || found
	}
	if isStated {
		return "", nil
	}
	page, err := g.reader.ListPage(ctx, "TaskQueue = '"+run.TaskQueue+"'", 1, nil)
	if err != nil || len(page.GetExecutions()) == 0 {
		return "", err
	}
	return codec.GetPayloadKeyID(page.GetExecutions()[0].GetMemo().GetFields()[run.MemoSummary]), nil
}
