package web

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

const (
	runsPerPage   = 25
	maxBadgeCount = 99
)

type listView struct {
	starter.ListOptions
	Runs     []run.Summary
	Kinds    []run.Kind
	Statuses []run.Status
	// FirstPagePath and NextPagePath are pagination links, or empty.
	FirstPagePath, NextPagePath string
}

func (s *server) listRuns(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	view := listView{Kinds: run.Kinds(), Statuses: run.Statuses(), ListOptions: starter.ListOptions{
		Kind: run.Kind(query.Get("kind")), Status: run.Status(query.Get("status")), Search: query.Get("q"),
		Cursor: query.Get("cursor"), Limit: runsPerPage,
	}}
	runPage, err := s.client.List(r.Context(), view.ListOptions)
	if err != nil {
		return err
	}
	view.Runs = runPage.Runs
	query.Del("cursor")
	if view.Cursor != "" {
		view.FirstPagePath = "/?" + query.Encode()
	}
	query.Set("cursor", runPage.Next)
	if runPage.Next != "" {
		view.NextPagePath = "/?" + query.Encode()
	}
	p := page{Title: "Runs", Section: "runs", Template: "runs", Data: view}
	// A search scans every run, which is too expensive to poll.
	if view.Search == "" && slices.ContainsFunc(view.Runs, func(s run.Summary) bool { return s.Status.Open() }) {
		p.PollIntervalMillis = slowPollMillis
	}
	return s.renderPage(w, r, p)
}

// formatReviewCount returns the badge text. It is "" if no review is open, or if listing fails, which the page reports.
func (s *server) formatReviewCount(ctx context.Context) string {
	waiting, _ := s.client.List(ctx, starter.ListOptions{Status: run.Waiting, Limit: 10 * maxBadgeCount})
	count := len(slices.DeleteFunc(waiting.Runs, func(s run.Summary) bool { return s.Need != run.NeedReview }))
	switch {
	case count == 0:
		return ""
	case count > maxBadgeCount:
		return strconv.Itoa(maxBadgeCount) + "+"
	}
	return strconv.Itoa(count)
}
