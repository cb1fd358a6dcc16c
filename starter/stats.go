package starter

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/conclave/conclave/internal/governance"
	"github.com/conclave/conclave/internal/temporal/runindex"
	"github.com/conclave/conclave/run"
)

// Stats is the cost and quality of the runs that are stored.
type Stats struct {
	Runs   int              `json:"runs"`
	Usage  run.Usage        `json:"usage"`
	Kinds  []KindStats      `json:"kinds"`
	Models []run.ModelUsage `json:"models"`
	// Agents holds the governance agents' performance records, and Preferences is derived from them.
	Agents      []run.Record    `json:"agents"`
	Preferences run.Preferences `json:"preferences"`
}

// KindStats covers the runs of one kind.
type KindStats struct {
	Kind   run.Kind  `json:"kind"`
	Runs   int       `json:"runs"`
	Failed int       `json:"failed"`
	Usage  run.Usage `json:"usage"`
}

// Stats totals the stored runs. Kinds and Models are sorted by descending cost.
func (c *Client) Stats(ctx context.Context) (Stats, error) {
	totals := runindex.NewTotals()
	err := c.runOnEachServer(ctx, func(ctx context.Context, conn *serverConnection) error {
		var indexed runindex.Totals
		if conn.queryIndex(ctx, runindex.TotalsPath, runindex.TotalsRequest{}, &indexed) {
			totals.Merge(&indexed)
			return nil
		}
		page, _, err := conn.listRuns(ctx, ListOptions{Limit: math.MaxInt32})
		if err == nil {
			totals.Merge(runindex.NewTotals(page.Runs...))
		}
		return err
	})
	stats := Stats{Runs: totals.All.RunCount, Usage: totals.All.Usage, Kinds: []KindStats{}, Models: []run.ModelUsage{},
		Agents: totals.Records}
	for _, kind := range totals.ByKind.SortNamesByCost() {
		group := totals.ByKind[kind]
		stats.Kinds = append(stats.Kinds, KindStats{run.Kind(kind), group.RunCount, group.FailedCount, group.Usage})
	}
	for _, model := range totals.ByModel.SortNamesByCost() {
		stats.Models = append(stats.Models, run.ModelUsage{Model: model, Usage: totals.ByModel[model].Usage})
	}
	slices.SortFunc(stats.Agents, func(a, b run.Record) int {
		return cmp.Or(cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Model, b.Model))
	})
	stats.Preferences = governance.ComputePreferences(stats.Agents)
	return stats, err
}

// listAllRuns lists every run that matches, on the cluster and on the local engine.
func (c *Client) listAllRuns(ctx context.Context, options ListOptions) (summaries []run.Summary, err error) {
	options.Limit = math.MaxInt32
	err = c.runOnEachServer(ctx, func(ctx context.Context, conn *serverConnection) error {
		page, _, err := conn.listRuns(ctx, options)
		if err == nil {
			summaries = append(summaries, page.Runs...)
		}
		return err
	})
	return summaries, err
}

// runOnEachServer runs op on the cluster, if one is configured, and on the local engine, if it has runs.
func (c *Client) runOnEachServer(ctx context.Context, op operation) (err error) {
	if c.engine.UsesCluster() {
		err = c.runWithConnection(ctx, true, op)
	}
	if err == nil && c.engine.HasLocalRuns() {
		err = c.runWithConnection(ctx, false, op)
	}
	return err
}
