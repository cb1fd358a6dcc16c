package runindex

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/conclave/conclave/run"
)

// maxCostliestRuns is the length of Totals.Costliest.
const maxCostliestRuns = 5

// Group holds the totals of a set of runs.
type Group struct {
	RunCount     int `json:"runCount"`
	FailedCount  int `json:"failedCount"`
	RunningCount int `json:"runningCount"`
	// BilledCount is the number of runs that called a model.
	BilledCount int       `json:"billedCount"`
	Usage       run.Usage `json:"usage"`
}

func (g Group) add(other Group) Group {
	return Group{g.RunCount + other.RunCount, g.FailedCount + other.FailedCount, g.RunningCount + other.RunningCount,
		g.BilledCount + other.BilledCount, g.Usage.Plus(other.Usage)}
}

// Groups maps a day, a kind or a model to its totals.
type Groups map[string]Group

func (g Groups) merge(other Groups) {
	for name, group := range other {
		g[name] = g[name].add(group)
	}
}

// SortNamesByCost returns the names by descending known cost.
func (g Groups) SortNamesByCost() []string {
	return slices.SortedFunc(maps.Keys(g), func(a, b string) int {
		return cmp.Or(cmp.Compare(g[b].Usage.KnownCostUSD, g[a].Usage.KnownCostUSD), cmp.Compare(a, b))
	})
}

// Totals aggregates run summaries. Create it with NewTotals.
type Totals struct {
	All Group `json:"all"`
	// ByDay is keyed by the FormatDay of a run's start.
	ByDay   Groups       `json:"byDay"`
	ByKind  Groups       `json:"byKind"`
	ByModel Groups       `json:"byModel"`
	Records []run.Record `json:"records"`
	// Costliest holds the runs with the highest known cost, in descending order.
	Costliest []run.Summary `json:"costliest"`
}

// FormatDay returns the local date of t, in a format that sorts chronologically.
func FormatDay(t time.Time) string { return t.Local().Format(time.DateOnly) }

// NewTotals returns the totals of summaries.
func NewTotals(summaries ...run.Summary) *Totals {
	totals := &Totals{All: Group{Usage: run.NoUsage()}, ByDay: Groups{}, ByKind: Groups{}, ByModel: Groups{},
		Records: []run.Record{}}
	for _, summary := range summaries {
		totals.Add(summary)
	}
	return totals
}

// Add counts one run.
func (t *Totals) Add(summary run.Summary) {
	group := Group{RunCount: 1, Usage: summary.Usage}
	switch summary.Status {
	case run.Failed:
		group.FailedCount = 1
	case run.Running:
		group.RunningCount = 1
	}
	single := Totals{ByModel: Groups{}, Records: summary.Records}
	if summary.Usage.Calls > 0 {
		group.BilledCount, single.Costliest = 1, []run.Summary{summary}
	}
	single.All, single.ByKind = group, Groups{string(summary.Kind): group}
	single.ByDay = Groups{FormatDay(summary.Started): group}
	for _, model := range summary.UsageByModel {
		group.Usage = model.Usage
		single.ByModel[model.Model] = single.ByModel[model.Model].add(group)
	}
	t.Merge(&single)
}

// Merge adds the totals of other runs.
func (t *Totals) Merge(other *Totals) {
	t.All = t.All.add(other.All)
	t.ByDay.merge(other.ByDay)
	t.ByKind.merge(other.ByKind)
	t.ByModel.merge(other.ByModel)
	for _, record := range other.Records {
		t.Records = run.AddRecord(t.Records, record)
	}
	t.Costliest = append(t.Costliest, other.Costliest...)
	slices.SortStableFunc(t.Costliest, func(a, b run.Summary) int {
		return cmp.Or(cmp.Compare(b.Usage.KnownCostUSD, a.Usage.KnownCostUSD), b.Started.Compare(a.Started))
	})
	t.Costliest = t.Costliest[:min(len(t.Costliest), maxCostliestRuns)]
}
