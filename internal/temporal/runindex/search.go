package runindex

import (
	"context"
	"fmt"
	"time"

	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/run"
)

// maxCachedWordBytes bounds the request words that the index keeps. Any others are read for each search.
const maxCachedWordBytes = 32 << 20

// cursorFormat encodes the position of a page's last run.
const cursorFormat = "i%d_%d_%s"

// SearchRequest is starter.ListOptions, after validation.
type SearchRequest struct {
	Kind   run.Kind   `json:"kind"`
	Status run.Status `json:"status"`
	Search string     `json:"search"`
	Since  time.Time  `json:"since"`
	Limit  int        `json:"limit"`
	Cursor string     `json:"cursor"`
}

// Page is starter.Page.
type Page struct {
	Runs []run.Summary `json:"runs"`
	Next string        `json:"next,omitempty"`
}

// Search returns one page of the runs that match.
func (x *Index) Search(ctx context.Context, request SearchRequest) (Page, error) {
	var last position
	if request.Cursor != "" {
		_, err := fmt.Sscanf(request.Cursor, cursorFormat, &last.closeNanos, &last.startNanos, &last.execution)
		if err != nil {
			return Page{}, fmt.Errorf("parse cursor %q: %w", request.Cursor, err)
		}
	}
	x.mu.Lock()
	err := x.refresh(ctx)
	lists := [][]*entry{x.open, x.closed}
	x.mu.Unlock()
	if err != nil {
		return Page{}, err
	}
	page, terms := Page{Runs: []run.Summary{}}, history.ParseSearchTerms(request.Search)
	for _, entries := range lists {
		for _, e := range entries {
			if request.Cursor != "" && e.compare(last) <= 0 || !request.selectsRun(&e.summary) {
				continue
			}
			isMatch, err := x.matchTerms(ctx, e, terms)
			switch {
			case err != nil:
				return Page{}, err
			case !isMatch:
			case len(page.Runs) == request.Limit:
				page.Next = fmt.Sprintf(cursorFormat, last.closeNanos, last.startNanos, last.execution)
				return page, nil
			default:
				page.Runs, last = append(page.Runs, e.summary), e.position
			}
		}
	}
	return page, nil
}

func (r *SearchRequest) selectsRun(summary *run.Summary) bool {
	return (r.Kind == "" || r.Kind == summary.Kind) && (r.Status == "" || r.Status == summary.Status) &&
		(r.Since.IsZero() || !summary.Started.Before(r.Since))
}

func (x *Index) matchTerms(ctx context.Context, e *entry, terms history.SearchTerms) (bool, error) {
	if isMatch := terms.Match(e.memoWords); isMatch || e.isComplete {
		return isMatch, nil
	}
	if words := e.requestWords.Load(); words != nil {
		return terms.Match(e.memoWords, *words), nil
	}
	words, err := x.reader.ReadRequestWords(ctx, e.execution, e.summary, history.Origin{})
	// An open execution's entry is replaced at each refresh.
	if err == nil && !e.summary.Status.Open() && x.cachedWordBytes.Load()+int64(len(words)) <= maxCachedWordBytes {
		x.cachedWordBytes.Add(int64(len(words)))
		e.requestWords.Store(&words)
	}
	return terms.Match(e.memoWords, words), err
}
