package starter

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"

	workflowpb "go.temporal.io/api/workflow/v1"

	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/internal/temporal/runindex"
	"github.com/conclave/conclave/run"
)

const defaultListLimit = 20

// ListOptions filters runs. The zero value selects the first 20.
type ListOptions struct {
	Kind   run.Kind
	Status run.Status
	// Search holds words that must all be in a run's id, title, question, context, options or
	// attachment names. Letter case and accents are ignored.
	Search string
	// Since, if set, excludes runs that started before it.
	Since time.Time
	Limit int
	// Cursor is the Next value of the previous page, listed with the same options.
	Cursor string
}

// Page is one page of runs: open ones first, then the most recently ended.
type Page struct {
	Runs []run.Summary `json:"runs"`
	// Next is empty on the last page.
	Next string `json:"next,omitempty"`
}

// List returns run summaries, without results.
func (c *Client) List(ctx context.Context, options ListOptions) (page Page, err error) {
	if err := options.normalize(); err != nil {
		return page, err
	}
	if page.Runs = []run.Summary{}; !c.engine.UsesCluster() && !c.engine.HasLocalRuns() {
		return page, nil
	}
	onCluster := c.engine.UsesCluster()
	err = c.runWithConnection(ctx, onCluster, func(ctx context.Context, conn *serverConnection) (err error) {
		if options.Search != "" && conn.queryIndex(ctx, runindex.SearchPath, runindex.SearchRequest(options), &page) {
			return nil
		}
		var idsWithoutOrigin []string
		if page, idsWithoutOrigin, err = conn.listRuns(ctx, options); err != nil {
			return err
		}
		startTimes, err := conn.FindStartTimes(ctx, idsWithoutOrigin...)
		for i, summary := range page.Runs {
			page.Runs[i].Started = getEarliestTime(summary.Started, startTimes[summary.RunID])
		}
		return err
	})
	return page, err
}

// queryIndex reports whether the engine's run index answered. A cluster and an engine of an earlier release have none,
// and the caller then reads from Temporal, which also reports any error that is not the index's own.
func (conn *serverConnection) queryIndex(ctx context.Context, path string, request, response any) bool {
	return conn.Engine != nil && conn.Engine.Send(ctx, path, request, response) == nil
}

func (o *ListOptions) normalize() (err error) {
	if o.Limit = cmp.Or(o.Limit, defaultListLimit); o.Limit < 0 {
		return run.Invalid("invalid limit %d: expected a positive integer", o.Limit)
	}
	if o.Kind != "" {
		if o.Kind, err = run.ParseChoice("kind", string(o.Kind), run.Kinds()); err != nil {
			return err
		}
	}
	if o.Status != "" {
		o.Status, err = run.ParseChoice("status", string(o.Status), run.Statuses())
	}
	o.Search = strings.TrimSpace(o.Search)
	return err
}

// buildQuery uses only built-in search attributes and enum values, so it needs no escaping.
func (o ListOptions) buildQuery() string {
	var types []string
	for _, kind := range run.Kinds() {
		if o.Kind == "" || o.Kind == kind {
			types = append(types, kind.WorkflowType())
		}
	}
	query := "ParentWorkflowId IS NULL AND WorkflowType IN ('" + strings.Join(types, "','") + "')"
	if statuses := map[run.Status]string{
		run.Running: "'Running'", run.Waiting: "'Running'", run.Completed: "'Completed'", run.Rejected: "'Completed'",
		run.Failed: "'Failed','TimedOut'", run.Cancelled: "'Canceled','Terminated'",
	}[o.Status]; statuses != "" {
		query += " AND ExecutionStatus IN (" + statuses + ")"
	}
	if !o.Since.IsZero() {
		query += " AND StartTime >= '" + o.Since.UTC().Format(time.RFC3339) + "'"
	}
	return query
}

// listRuns also returns the ids of the listed runs whose Started may be that of a retry.
func (conn *serverConnection) listRuns(
	ctx context.Context, o ListOptions,
) (page Page, idsWithoutOrigin []string, err error) {
	// Memos cannot be queried, so a filter on them reads in bulk.
	size := min(o.Limit+1, history.BulkPageSize)
	if o.Search != "" || o.Status == run.Rejected || o.Status == run.Waiting {
		size = history.BulkPageSize
	}
	token, skip, err := parseCursor(o.Cursor)
	if err != nil {
		return page, nil, err
	}
	page.Runs = []run.Summary{}
	terms := history.ParseSearchTerms(o.Search)
	for {
		listed, err := conn.ListPage(ctx, o.buildQuery(), size, token)
		if err != nil {
			return page, nil, fmt.Errorf("list runs: %w", err)
		}
		for i, info := range listed.GetExecutions() {
			summary := conn.DecodeSummary(info)
			if i < skip || o.Status != "" && o.Status != summary.Status {
				continue
			}
			isMatch, err := conn.matchesSearch(ctx, terms, info, summary)
			if err != nil {
				return page, nil, err
			}
			if !isMatch || conn.isSuperseded(ctx, info, summary) {
				continue
			}
			if len(page.Runs) == o.Limit {
				page.Next = fmt.Sprintf("%d.%s", i, base64.RawURLEncoding.EncodeToString(token))
				return page, idsWithoutOrigin, nil
			}
			page.Runs = append(page.Runs, conn.GetSummaryWithUsage(ctx, info))
			if _, exists := conn.GetOrigin(info); !exists {
				idsWithoutOrigin = append(idsWithoutOrigin, summary.RunID)
			}
		}
		if token, skip = listed.GetNextPageToken(), 0; len(token) == 0 {
			return page, idsWithoutOrigin, nil
		}
	}
}

// matchesSearch reads the run's request only if its title and id do not match.
func (conn *serverConnection) matchesSearch(
	ctx context.Context, terms history.SearchTerms, info *workflowpb.WorkflowExecutionInfo, summary run.Summary,
) (bool, error) {
	summaryWords := history.GetSummaryWords(summary)
	if terms.Match(summaryWords) {
		return true, nil
	}
	origin, _ := conn.GetOrigin(info)
	requestWords, err := conn.ReadRequestWords(ctx, info.GetExecution().GetRunId(), summary, origin)
	return terms.Match(summaryWords, requestWords), err
}

func parseCursor(cursor string) (token []byte, skip int, err error) {
	if cursor == "" {
		return nil, 0, nil
	}
	count, encoded, _ := strings.Cut(cursor, ".")
	if skip, err = strconv.Atoi(count); err == nil {
		token, err = base64.RawURLEncoding.DecodeString(encoded)
	}
	if err != nil {
		return nil, 0, run.Invalid("invalid cursor %q: expected the next value of a previous page", cursor)
	}
	return token, skip, nil
}

// isSuperseded reports whether a retry has replaced this execution.
func (conn *serverConnection) isSuperseded(
	ctx context.Context, info *workflowpb.WorkflowExecutionInfo, summary run.Summary,
) bool {
	if !history.IsRetryable(summary.Status) {
		return false
	}
	_, latest, err := conn.GetLatestExecution(ctx, summary.RunID)
	return err == nil && latest != info.GetExecution().GetRunId()
}
