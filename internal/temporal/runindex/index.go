// Package runindex keeps the local engine's run summaries in memory, so that statistics and searches do not read every
// run from Temporal. It writes nothing to disk: it is loaded on first use, and updated before each query.
package runindex

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	workflowpb "go.temporal.io/api/workflow/v1"

	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/run"
)

// Source reports the top-level executions of the visibility store.
type Source interface {
	// ReadChanges returns the executions that are new since the last call, and those that were open then. If isFull is
	// set, as after a deletion, it has returned every execution instead.
	ReadChanges(ctx context.Context) (executions []*workflowpb.WorkflowExecutionInfo, isFull bool, err error)
}

// entry is one execution. Only requestWords changes after it is listed.
type entry struct {
	// memoWords holds the searchable words of the memo, and isComplete is set if the request has no others. They come
	// first because a search reads them for every entry.
	memoWords  string
	isComplete bool
	// requestWords is nil until a search has read the request from the history.
	requestWords atomic.Pointer[string]
	position
	summary   run.Summary
	hasOrigin bool
}

// position is the sort key of Temporal's lists: open executions first, then the most recently closed.
type position struct {
	closeNanos, startNanos int64
	execution              string
}

func (p position) compare(other position) int {
	return cmp.Or(cmp.Compare(other.closeNanos, p.closeNanos), cmp.Compare(other.startNanos, p.startNanos),
		cmp.Compare(p.execution, other.execution))
}

// Index is safe for concurrent use.
type Index struct {
	reader history.Reader
	source Source
	// cachedWordBytes is the total size of the entries' requestWords.
	cachedWordBytes atomic.Int64

	mu sync.Mutex
	// entriesByID holds the executions of each run id, by ascending start time.
	entriesByID map[string][]*entry
	// open and closed hold the listed executions, in list order. They are replaced, never modified.
	open, closed []*entry
	// totalsByDay covers closed.
	totalsByDay map[string]*Totals
}

// New returns an empty Index.
func New(reader history.Reader, source Source) *Index {
	return &Index{reader: reader, source: source}
}

// refresh applies the source's changes. The caller holds x.mu.
func (x *Index) refresh(ctx context.Context) error {
	// The source reports a change once, so a cancelled request must not interrupt applying it.
	ctx = context.WithoutCancel(ctx)
	executions, isFull, err := x.source.ReadChanges(ctx)
	if err != nil {
		return fmt.Errorf("update the run index: %w", err)
	}
	previous := x.entriesByID
	if isFull {
		x.entriesByID = map[string][]*entry{}
		x.cachedWordBytes.Store(0)
	}
	var changed []*entry
	needsRebuild := isFull
	for _, info := range executions {
		e := x.loadEntry(ctx, info, previous[info.GetExecution().GetWorkflowId()])
		if e.summary.Kind == "" {
			continue
		}
		siblings := x.entriesByID[e.summary.RunID]
		index, isKnown := slices.BinarySearchFunc(siblings, e, func(a, b *entry) int {
			return cmp.Or(cmp.Compare(a.startNanos, b.startNanos), cmp.Compare(a.execution, b.execution))
		})
		if !isKnown {
			siblings = slices.Insert(siblings, index, e)
		}
		siblings[index], x.entriesByID[e.summary.RunID] = e, siblings
		// A retry replaces an execution that may already be in the totals.
		needsRebuild = needsRebuild || !isKnown && len(siblings) > 1
		changed = append(changed, e)
	}
	if needsRebuild {
		x.closed, x.totalsByDay, changed = nil, map[string]*Totals{}, nil
		for _, siblings := range x.entriesByID {
			changed = append(changed, siblings...)
		}
	}
	x.listEntries(changed)
	return nil
}

// loadEntry reuses a known entry of a closed execution, so that a deletion does not cause every request to be reread.
func (x *Index) loadEntry(ctx context.Context, info *workflowpb.WorkflowExecutionInfo, known []*entry) *entry {
	for _, e := range known {
		if e.execution == info.GetExecution().GetRunId() && !e.summary.Status.Open() {
			if words := e.requestWords.Load(); words != nil {
				x.cachedWordBytes.Add(int64(len(*words)))
			}
			return e
		}
	}
	e := &entry{summary: x.reader.GetSummaryWithUsage(ctx, info), closeNanos: math.MaxInt64,
		startNanos: info.GetStartTime().AsTime().UnixNano(), execution: info.GetExecution().GetRunId()}
	if !e.summary.Status.Open() {
		e.closeNanos = info.GetCloseTime().AsTime().UnixNano()
	}
	origin, hasOrigin := x.reader.GetOrigin(info)
	e.memoWords = history.GetSummaryWords(e.summary) + "\n" + origin.SearchWords
	e.isComplete, e.hasOrigin = origin.HasAllSearchWords(), hasOrigin
	return e
}

// listEntries replaces x.open, and adds to x.closed. entries must include every open execution.
func (x *Index) listEntries(entries []*entry) {
	slices.SortFunc(entries, func(a, b *entry) int { return a.compare(b.position) })
	var open, closed []*entry
	for _, e := range entries {
		siblings := x.entriesByID[e.summary.RunID]
		if e != siblings[len(siblings)-1] && history.IsRetryable(e.summary.Status) {
			continue
		}
		// A retry that an earlier release started has no origin, and takes its date from the first execution.
		if first := siblings[0].summary.Started; !e.hasOrigin && first.Before(e.summary.Started) {
			e = &entry{position: e.position, summary: e.summary, memoWords: e.memoWords}
			e.summary.Started = first
		}
		if e.summary.Status.Open() {
			open = append(open, e)
			continue
		}
		closed = append(closed, e)
		day := FormatDay(e.summary.Started)
		if x.totalsByDay[day] == nil {
			x.totalsByDay[day] = NewTotals()
		}
		x.totalsByDay[day].Add(e.summary)
	}
	if x.open = open; len(closed) > 0 {
		x.closed = append(closed, x.closed...)
		slices.SortFunc(x.closed, func(a, b *entry) int { return a.compare(b.position) })
	}
}

// TotalsRequest selects the runs that started on a range of days, in the format of FormatDay. "" is unbounded.
type TotalsRequest struct {
	FirstDay string `json:"firstDay"`
	LastDay  string `json:"lastDay"`
}

func (r TotalsRequest) includesDay(day string) bool {
	return day >= r.FirstDay && (r.LastDay == "" || day <= r.LastDay)
}

// GetTotals aggregates the selected runs, in time proportional to the number of days and open runs.
func (x *Index) GetTotals(ctx context.Context, request TotalsRequest) (*Totals, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := x.refresh(ctx); err != nil {
		return nil, err
	}
	totals := NewTotals()
	for _, day := range slices.Sorted(maps.Keys(x.totalsByDay)) {
		if request.includesDay(day) {
			totals.Merge(x.totalsByDay[day])
		}
	}
	for _, e := range x.open {
		if request.includesDay(FormatDay(e.summary.Started)) {
			totals.Add(e.summary)
		}
	}
	return totals, nil
}
