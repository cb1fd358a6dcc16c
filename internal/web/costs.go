package web

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/conclave/conclave/internal/render/markdown"
	"github.com/conclave/conclave/internal/temporal/runindex"
	"github.com/conclave/conclave/run"
)

const defaultPeriod = "30"

// costTotal is the total usage of a group of runs.
type costTotal struct {
	Name     string
	RunCount int
	Usage    run.Usage
	// RelativeCost is the known cost as a fraction of the highest cost in the same list.
	RelativeCost float64
}

type costsView struct {
	Period  string
	Periods []string
	Total   costTotal
	// RunningCount is the number of running runs, whose cost is not final.
	RunningCount int
	// Days is sorted by date. Models and Kinds are sorted by descending cost.
	Days, Models, Kinds []*costTotal
	MaxDailyCostUSD     float64
	TopRuns             []run.Summary
}

// GetToday returns the last element of Days.
func (v costsView) GetToday() *costTotal { return v.Days[len(v.Days)-1] }

func (s *server) showCosts(w http.ResponseWriter, r *http.Request) error {
	periods := []string{"7", defaultPeriod, "90", "365"}
	period, err := run.ParseChoice("number of days", cmp.Or(r.URL.Query().Get("days"), defaultPeriod), periods)
	if err != nil {
		return err
	}
	days, _ := strconv.Atoi(period) // It is one of the periods.
	now := time.Now()
	request := runindex.TotalsRequest{FirstDay: runindex.FormatDay(getNoon(now, days-1)),
		LastDay: runindex.FormatDay(now)}
	var totals runindex.Totals
	if err := s.engine.Send(r.Context(), runindex.TotalsPath, request, &totals); err != nil {
		return err
	}
	view := newCostsView(&totals, now, days)
	view.Period, view.Periods = period, periods
	return s.renderPage(w, r, page{Title: "Costs", Section: "costs", Template: "costs", Data: view})
}

// getNoon uses midday, because a daylight saving change can skip midnight.
func getNoon(now time.Time, daysAgo int) time.Time {
	return time.Date(now.Year(), now.Month(), now.Day()-daysAgo, 12, 0, 0, 0, now.Location())
}

// newCostsView shows totals that cover the given number of days, up to now.
func newCostsView(totals *runindex.Totals, now time.Time, days int) costsView {
	view := costsView{
		Total: *newCostTotal("", totals.All, 0), RunningCount: totals.All.RunningCount, TopRuns: totals.Costliest,
		Models: listCostTotals(totals.ByModel), Kinds: listCostTotals(totals.ByKind),
	}
	for _, kind := range view.Kinds {
		kind.Name = markdown.FormatKind(run.Kind(kind.Name))
	}
	for _, group := range totals.ByDay {
		view.MaxDailyCostUSD = max(view.MaxDailyCostUSD, group.Usage.KnownCostUSD)
	}
	for daysAgo := days - 1; daysAgo >= 0; daysAgo-- {
		noon := getNoon(now, daysAgo)
		group := totals.ByDay[runindex.FormatDay(noon)]
		view.Days = append(view.Days, newCostTotal(noon.Format("Mon 2 Jan 2006"), group, view.MaxDailyCostUSD))
	}
	return view
}

func newCostTotal(name string, group runindex.Group, maxCostUSD float64) *costTotal {
	total := &costTotal{Name: name, RunCount: group.BilledCount, Usage: run.NoUsage().Plus(group.Usage)}
	if maxCostUSD > 0 {
		total.RelativeCost = group.Usage.KnownCostUSD / maxCostUSD
	}
	return total
}

// listCostTotals lists groups by descending cost.
func listCostTotals(groups runindex.Groups) (totals []*costTotal) {
	names := groups.SortNamesByCost()
	for _, name := range names {
		totals = append(totals, newCostTotal(name, groups[name], groups[names[0]].Usage.KnownCostUSD))
	}
	return totals
}
