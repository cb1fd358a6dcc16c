package runindex

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/converter"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/run"
)

var testStart = time.Date(2026, 3, 10, 12, 0, 0, 0, time.Local)

// fakeExecution is a row of fakeSource.
type fakeExecution struct {
	summary            run.Summary
	origin             history.Origin
	execution          string
	closeTime          time.Time
	isReportedAsClosed bool
}

// fakeSource is an in-memory Source. Each execution starts an hour after the previous one.
type fakeSource struct {
	rows        []*fakeExecution
	hasDeletion bool
	clock       time.Time
}

func newFakeSource() *fakeSource { return &fakeSource{hasDeletion: true, clock: testStart} }

func (s *fakeSource) startRun(id, searchWords string, costUSD float64) *fakeExecution {
	s.clock = s.clock.Add(time.Hour)
	usage := run.NoUsage().Plus(run.Usage{Calls: 1, KnownCostUSD: costUSD})
	row := &fakeExecution{execution: s.clock.Format("0102-15"), origin: history.Origin{SearchWords: searchWords},
		summary: run.Summary{RunID: id, Kind: run.Council, Status: run.Running, Title: "Título", Started: s.clock,
			Usage: usage, UsageByModel: []run.ModelUsage{{Model: "p/m", Usage: usage}}}}
	s.rows = append(s.rows, row)
	return row
}

func (s *fakeSource) closeRun(row *fakeExecution, status run.Status) {
	s.clock = s.clock.Add(time.Hour)
	row.summary.Status, row.closeTime = status, s.clock
}

func (s *fakeSource) deleteRun(id string) {
	s.rows = slices.DeleteFunc(s.rows, func(row *fakeExecution) bool { return row.summary.RunID == id })
	s.hasDeletion = true
}

func (s *fakeSource) ReadChanges(context.Context) (infos []*workflowpb.WorkflowExecutionInfo, isFull bool, err error) {
	isFull, s.hasDeletion = s.hasDeletion, false
	for _, row := range s.rows {
		if row.isReportedAsClosed && !isFull {
			continue
		}
		row.isReportedAsClosed = !row.summary.Status.Open()
		memo, err := converter.GetDefaultDataConverter().ToPayloads(row.summary, row.origin)
		if err != nil {
			return nil, false, err
		}
		infos = append(infos, &workflowpb.WorkflowExecutionInfo{
			Execution: &commonpb.WorkflowExecution{WorkflowId: row.summary.RunID, RunId: row.execution},
			Type:      &commonpb.WorkflowType{Name: row.summary.Kind.WorkflowType()},
			StartTime: timestamppb.New(row.summary.Started), CloseTime: timestamppb.New(row.closeTime),
			Status: map[run.Status]enumspb.WorkflowExecutionStatus{
				run.Running:   enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING,
				run.Completed: enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED,
				run.Failed:    enumspb.WORKFLOW_EXECUTION_STATUS_FAILED,
			}[row.summary.Status],
			Memo: &commonpb.Memo{Fields: map[string]*commonpb.Payload{
				run.MemoSummary: memo.GetPayloads()[0], history.MemoOrigin: memo.GetPayloads()[1],
			}},
		})
	}
	return infos, isFull, nil
}

func newTestIndex(source Source) *Index {
	return New(history.Reader{Converter: converter.GetDefaultDataConverter()}, source)
}

// searchAllPages returns the ids on every page.
func searchAllPages(t *testing.T, index *Index, request SearchRequest) (ids []string) {
	t.Helper()
	for request.Limit = 2; ; {
		page, err := index.Search(t.Context(), request)
		require.NoError(t, err)
		for _, summary := range page.Runs {
			ids = append(ids, summary.RunID)
		}
		if request.Cursor = page.Next; page.Next == "" {
			return ids
		}
	}
}

func TestSearch(t *testing.T) {
	source := newFakeSource()
	source.startRun("open", "kafka", 1)
	source.closeRun(source.startRun("old", "kafka queue", 1), run.Completed)
	source.closeRun(source.startRun("new", "kafka sqs", 1), run.Failed)
	index := newTestIndex(source)
	for name, test := range map[string]struct {
		request  SearchRequest
		expected []string
	}{
		"open runs first, then the latest": {SearchRequest{Search: "KAFKA"}, []string{"open", "new", "old"}},
		"terms in title, id and request":   {SearchRequest{Search: "titulo old que"}, []string{"old"}},
		"every term is required":           {SearchRequest{Search: "queue sqs"}, nil},
		"status":                           {SearchRequest{Search: "kafka", Status: run.Failed}, []string{"new"}},
		"kind":                             {SearchRequest{Search: "kafka", Kind: run.Debate}, nil},
		"since": {SearchRequest{Search: "kafka", Since: testStart.Add(3 * time.Hour)},
			[]string{"new"}},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, test.expected, searchAllPages(t, index, test.request)) })
	}
	t.Run("invalid cursor", func(t *testing.T) {
		_, err := index.Search(t.Context(), SearchRequest{Cursor: "3.abc"})
		assert.ErrorContains(t, err, "3.abc")
	})
}

func TestTotalsByDay(t *testing.T) {
	source := newFakeSource()
	source.closeRun(source.startRun("yesterday", "a", 100), run.Completed)
	source.clock = source.clock.AddDate(0, 0, 1)
	for i := range 6 {
		source.closeRun(source.startRun(fmt.Sprint("run", i), "a", float64(i)), run.Failed)
		source.clock = source.clock.Add(-90 * time.Minute)
	}
	source.startRun("open", "a", 0.5)
	today := FormatDay(source.clock)

	totals, err := newTestIndex(source).GetTotals(t.Context(), TotalsRequest{FirstDay: today, LastDay: today})

	require.NoError(t, err)
	expected := Group{RunCount: 7, FailedCount: 6, RunningCount: 1, BilledCount: 7,
		Usage: run.NoUsage().Plus(run.Usage{Calls: 7, KnownCostUSD: 15.5})}
	assert.Equal(t, expected, totals.All)
	assert.Equal(t, Groups{today: expected}, totals.ByDay)
	assert.Equal(t, Groups{"council": expected}, totals.ByKind)
	assert.Equal(t, Groups{"p/m": expected}, totals.ByModel)
	require.Len(t, totals.Costliest, maxCostliestRuns)
	assert.Equal(t, "run5", totals.Costliest[0].RunID)
}

// TestIndexTracksRandomChanges checks after each start, close, retry and deletion that every run is counted once.
func TestIndexTracksRandomChanges(t *testing.T) {
	random, source := rand.New(rand.NewPCG(1, 2)), newFakeSource()
	index, latest := newTestIndex(source), map[string]*fakeExecution{}
	for range 500 {
		id := fmt.Sprint("run", random.IntN(12))
		switch row := latest[id]; {
		case row != nil && row.summary.Status.Open():
			source.closeRun(row, []run.Status{run.Completed, run.Failed}[random.IntN(2)])
		case row == nil || row.summary.Status == run.Failed:
			latest[id] = source.startRun(id, "word", float64(random.IntN(100)))
		case random.IntN(3) == 0:
			source.deleteRun(id)
			delete(latest, id)
		}
		if random.IntN(3) == 0 {
			continue // The next refresh sees several changes.
		}
		expected := NewTotals()
		for _, row := range latest {
			expected.Add(row.summary)
		}
		actual, err := index.GetTotals(t.Context(), TotalsRequest{})
		require.NoError(t, err)
		require.Equal(t, expected.All, actual.All)
		require.Equal(t, expected.ByDay, actual.ByDay)
		ids := searchAllPages(t, index, SearchRequest{Search: "word"})
		require.ElementsMatch(t, slices.Collect(maps.Keys(latest)), ids)
	}
}
