package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"
	_ "unsafe" // for linkname

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/engine"
	"github.com/conclave/conclave/internal/temporal/history"
)

const (
	taskQueue = "test"
	// testTimeout allows for a loaded machine; a passing test never waits this long.
	testTimeout  = 90 * time.Second
	pollInterval = 20 * time.Millisecond
)

// release is what the linker sets in a release build.
//
//go:linkname release github.com/conclave/conclave/internal/datadir.version
var release string

// TestMain makes the test binary act as `conclave serve --background`.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != "serve" {
		os.Exit(m.Run())
	}
	if err := runTestEngine(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTestEngine() error {
	h, err := datadir.Locate()
	if err != nil {
		return err
	}
	release = "v1.0.0"
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	return engine.Run(ctx, engine.Options{
		Home:           h,
		Background:     len(os.Args) > 2,
		StartWorker:    startTestWorker,
		ControlHandler: newTestControlHandler(),
	})
}

func startTestWorker(temporal history.Reader) (func(), error) {
	if reason, err := os.ReadFile("worker-start-error"); err == nil {
		return nil, errors.New(string(reason))
	}
	w := worker.New(temporal.Client, taskQueue, worker.Options{
		WorkerStopTimeout: testTimeout,
		MaxEagerActivityReservationsPerWorkflowTask: new(32),
	})
	w.RegisterWorkflow(RunStages)
	w.RegisterWorkflow(AwaitSignal)
	w.RegisterActivity(Step)
	return w.Stop, w.Start()
}

type processInfo struct {
	Dir     string
	Environ []string
}

func newTestControlHandler() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	routes.HandleFunc("/process", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(os.Stderr, "write to a closed pipe")
		dir, _ := os.Getwd()
		_ = json.NewEncoder(w).Encode(processInfo{dir, os.Environ()})
	})
	return routes
}

// StagePlan configures RunStages: sequential stages of parallel steps, which each return Text.
type StagePlan struct {
	Widths  []int
	Delay   time.Duration
	Text    string
	Journal string // a file that gets a line as each step starts
}

func RunStages(ctx workflow.Context, plan StagePlan) (string, error) {
	ctx = workflow.WithActivityOptions(ctx,
		workflow.ActivityOptions{StartToCloseTimeout: testTimeout, HeartbeatTimeout: 3 * time.Second})
	for stageIndex, width := range plan.Widths {
		var steps []workflow.Future
		for range width {
			steps = append(steps, workflow.ExecuteActivity(ctx, Step, plan, stageIndex))
		}
		for _, step := range steps {
			if err := step.Get(ctx, nil); err != nil {
				return "", err
			}
		}
	}
	return plan.Text, nil
}

func Step(ctx context.Context, plan StagePlan, stageIndex int) (string, error) {
	if plan.Journal != "" {
		journal, err := os.OpenFile(plan.Journal, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return "", err
		}
		fmt.Fprintln(journal, stageIndex)
		journal.Close()
	}
	for done := time.After(plan.Delay); ; activity.RecordHeartbeat(ctx) {
		select {
		case <-done:
			return plan.Text, nil
		case <-time.After(1500 * time.Millisecond):
		}
	}
}

func AwaitSignal(ctx workflow.Context) (answer string, _ error) {
	workflow.GetSignalChannel(ctx, "answer").Receive(ctx, &answer)
	return answer, nil
}

func getTestBinary(t testing.TB) string {
	binary, err := os.Executable()
	require.NoError(t, err)
	return binary
}

// newHome returns a home whose path needs URL escaping, and stops its engine at cleanup.
func newHome(t testing.TB) datadir.Home {
	name := "my home #1 %41 ö"
	if runtime.GOOS != "windows" {
		name += "?mode=ro"
	}
	h := datadir.Home{Dir: filepath.Join(t.TempDir(), name)}
	t.Cleanup(func() {
		if err := h.StopEngine(context.Background()); !errors.Is(err, datadir.ErrNotRunning) {
			require.NoError(t, err)
		}
	})
	return h
}

func ensureEngine(t testing.TB, h datadir.Home) *datadir.Engine {
	e, err := h.EnsureEngine(t.Context(), getTestBinary(t))
	require.NoError(t, err)
	return e
}

func dialEngine(t testing.TB, e *datadir.Engine) client.Client {
	c, err := client.NewLazyClient(client.Options{
		HostPort:          e.Address,
		Credentials:       client.NewAPIKeyStaticCredentials(e.Token),
		ConnectionOptions: client.ConnectionOptions{TLSDisabled: true, GrpcCompression: &client.GrpcCompressionNone{}},
		Logger:            sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler)),
	})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func startWorkflow(t testing.TB, c client.Client, id string, workflow any, args ...any) client.WorkflowRun {
	options := client.StartWorkflowOptions{ID: id, TaskQueue: taskQueue, WorkflowTaskTimeout: 3 * time.Second,
		Memo: map[string]any{"args": args}}
	run, err := c.ExecuteWorkflow(t.Context(), options, workflow, args...)
	require.NoError(t, err)
	return run
}

func awaitResult(t testing.TB, run client.WorkflowRun) (text string) {
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	defer cancel()
	require.NoError(t, run.Get(ctx, &text))
	return text
}

func runToCompletion(t testing.TB, c client.Client, id, text string) {
	require.Equal(t, text, awaitResult(t, startWorkflow(t, c, id, RunStages, StagePlan{Widths: []int{1}, Text: text})))
}

func killEngine(t testing.TB, h datadir.Home, e *datadir.Engine) {
	p, err := os.FindProcess(e.PID)
	require.NoError(t, err)
	require.NoError(t, p.Kill())
	awaitExit(t, h)
}

// awaitExit polls the lock, since FindEngine would reset the engine's idle timer.
func awaitExit(t testing.TB, h datadir.Home) {
	require.Eventually(t, func() bool {
		engineLock, err := h.AcquireEngineLock(t.Context())
		return err == nil && engineLock.Close() == nil
	}, testTimeout, pollInterval)
}
