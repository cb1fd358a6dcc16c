package engine_test

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/conclave/conclave/internal/datadir"
)

var councilStageWidths = []int{6, 6, 1}

func BenchmarkColdStart(b *testing.B) {
	for b.Loop() {
		h := newHome(b)
		runToCompletion(b, dialEngine(b, ensureEngine(b, h)), "first", "text")
		b.StopTimer()
		require.NoError(b, h.StopEngine(b.Context()))
		b.StartTimer()
	}
}

func BenchmarkStop(b *testing.B) {
	h := newHome(b)
	for b.Loop() {
		b.StopTimer()
		runToCompletion(b, dialEngine(b, ensureEngine(b, h)), "", "text")
		b.StartTimer()
		require.NoError(b, h.StopEngine(b.Context()))
	}
}

func BenchmarkEnsureRunning(b *testing.B) {
	h := newHome(b)
	ensureEngine(b, h)
	for b.Loop() {
		ensureEngine(b, h)
	}
}

func BenchmarkThreeEmptyStages(b *testing.B) {
	e := ensureEngine(b, newHome(b))
	c := dialEngine(b, e)
	runToCompletion(b, c, "warm-up", "text")
	defer reportResourceUsage(b, e.PID)()
	for b.Loop() {
		awaitResult(b, startWorkflow(b, c, "", RunStages, StagePlan{Widths: councilStageWidths}))
	}
}

func BenchmarkConcurrentWorkflows(b *testing.B) {
	e := ensureEngine(b, newHome(b))
	c := dialEngine(b, e)
	defer reportResourceUsage(b, e.PID)()
	for b.Loop() {
		runConcurrentWorkflows(b, c, 100, StagePlan{Widths: councilStageWidths, Delay: time.Second})
	}
}

func BenchmarkResumeAfterKill(b *testing.B) {
	h := newHome(b)
	for b.Loop() {
		b.StopTimer()
		e := ensureEngine(b, h)
		plan := StagePlan{Widths: []int{1}, Delay: time.Minute, Journal: newJournalPath(b)}
		run := startWorkflow(b, dialEngine(b, e), "", RunStages, plan)
		awaitJournal(b, plan, "0")
		b.StartTimer()
		killEngine(b, h, e)
		e = ensureEngine(b, h)
		awaitJournal(b, plan, "0", "0")
		b.StopTimer()
		require.NoError(b, dialEngine(b, e).TerminateWorkflow(b.Context(), run.GetID(), "", ""))
		killEngine(b, h, e)
		b.StartTimer()
	}
}

func BenchmarkStoredRuns(b *testing.B) {
	request := &workflowservice.ListWorkflowExecutionsRequest{PageSize: 20,
		Query: "ParentWorkflowId IS NULL AND WorkflowType IN ('RunStages', 'AwaitSignal')"}
	for _, size := range []int{10, 10_000} {
		c := newClientWithStoredRuns(b, size)
		b.Run(fmt.Sprint("list/", size), func(b *testing.B) {
			for b.Loop() {
				_, err := c.ListWorkflow(b.Context(), request)
				require.NoError(b, err)
			}
		})
		b.Run(fmt.Sprint("delete/", size), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				runToCompletion(b, c, "deleted", "text")
				b.StartTimer()
				require.NoError(b, deleteRun(b, c, "deleted"))
			}
		})
	}
}

// newClientWithStoredRuns duplicates one run's visibility row, which is much faster than executing size runs.
func newClientWithStoredRuns(b *testing.B, size int) client.Client {
	h := newHome(b)
	c := dialEngine(b, ensureEngine(b, h))
	runToCompletion(b, c, "model", "text")
	awaitListed(b, c, "ExecutionStatus = 'Completed'")
	require.NoError(b, h.StopEngine(b.Context()))
	db, err := sql.Open("sqlite", "file:"+datadir.EscapeSQLitePath(h.DatabasePath()))
	require.NoError(b, err)
	const columns = "namespace_id, start_time, execution_time, close_time, workflow_type_name, status, memo, encoding, search_attributes"
	_, err = db.Exec(`WITH RECURSIVE copies(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies WHERE n < ?)
		INSERT INTO executions_visibility (run_id, workflow_id, `+columns+`) SELECT n, n, `+columns+` FROM copies, executions_visibility`, size)
	require.NoError(b, errors.Join(err, db.Close()))
	c = dialEngine(b, ensureEngine(b, h))
	require.Equal(b, size, countWorkflows(b, c, ""))
	return c
}

func runConcurrentWorkflows(t testing.TB, c client.Client, count int, plan StagePlan) {
	var runs sync.WaitGroup
	for range count {
		runs.Go(func() { awaitResult(t, startWorkflow(t, c, "", RunStages, plan)) })
	}
	runs.Wait()
}

// reportResourceUsage reports the engine's CPU time and peak memory, if /proc provides them.
func reportResourceUsage(b *testing.B, pid int) func() {
	read := func(file, after string, field int) (value float64) {
		data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
		if _, rest, ok := strings.Cut(string(data), after); ok {
			_, _ = fmt.Sscan(strings.Fields(rest)[field], &value)
		}
		return value
	}
	cpu := func() float64 { return 10 * (read("stat", ") ", 11) + read("stat", ") ", 12)) }
	before := cpu()
	return func() {
		b.ReportMetric((cpu()-before)/float64(b.N), "engine-cpu-ms/op")
		b.ReportMetric(read("status", "VmHWM:", 0)/1024, "peak-MB")
	}
}
