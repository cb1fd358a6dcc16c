package web

import (
	"html/template"
	"net/http"
	"slices"
	"strings"

	"github.com/conclave/conclave/run"
)

func (s *server) listReviews(w http.ResponseWriter, r *http.Request) error {
	waitingRuns, err := s.client.Reviews(r.Context())
	if err != nil {
		return err
	}
	return s.renderPage(
		w,
		r,
		page{
			Title:              "Reviews",
			Section:            "reviews",
			Template:           "reviews",
			Data:               waitingRuns,
			PollIntervalMillis: slowPollMillis,
		},
	)
}

// findReviewOutcome returns the latest audit entry that decided or closed the review, or nil.
func findReviewOutcome(reviewID string, audit []run.AuditEntry) *run.AuditEntry {
	outcomes := []string{run.EventApproved, run.EventRejected, run.EventRevised, run.EventExpired, run.EventCancelled}
	for _, entry := range slices.Backward(audit) {
		if reviewID != "" && entry.ReviewID == reviewID && slices.Contains(outcomes, entry.Event) {
			return &entry
		}
	}
	return nil
}

// renderBrief renders a review's Markdown, and renders block quotes verbatim,
// because Markdown can hide text that the reviewer must see.
func renderBrief(source string) (template.HTML, error) {
	var html strings.Builder
	isQuote := func(line string) bool { return strings.HasPrefix(line, ">") }
	for lines := slices.Collect(strings.Lines(source)); len(lines) > 0; {
		quoted := isQuote(lines[0])
		end := slices.IndexFunc(lines, func(line string) bool { return isQuote(line) != quoted })
		if end < 0 {
			end = len(lines)
		}
		block := strings.Join(lines[:end], "")
		lines = lines[end:]
		if quoted {
			unquoted := strings.NewReplacer("\n> ", "\n", "\n>", "\n").Replace("\n" + block)
			html.WriteString(string(renderVerbatim(strings.TrimSpace(unquoted))))
			continue
		}
		rendered, err := renderMarkdown(block)
		if err != nil {
			return "", err
		}
		html.WriteString(string(rendered))
	}
	return template.HTML(html.String()), nil
}
