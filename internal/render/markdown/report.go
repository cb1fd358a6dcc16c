// Package markdown formats runs and reviews as sanitized Markdown.
package markdown

import (
	"fmt"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/render"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// FormatReport returns the full report of a run: warnings, verdict and transcript.
func FormatReport(envelope run.Envelope) string { return formatReport(envelope, true) }

// FormatSummary is FormatReport without the transcript.
func FormatSummary(envelope run.Envelope) string { return formatReport(envelope, false) }

// FormatVerdict is FormatSummary for use in a prompt. It omits dates and inputs, so that a retry builds the same
// prompt.
func FormatVerdict(envelope run.Envelope) string {
	envelope.StartedAt, envelope.EndedAt, envelope.Inputs, envelope.FollowUpTo = time.Time{}, time.Time{}, nil, ""
	return FormatSummary(envelope)
}

// document is a Markdown builder.
type document struct {
	strings.Builder
	// envelope is the run being reported.
	envelope run.Envelope
	// includeTranscript adds the transcript after the verdict.
	includeTranscript bool
}

func formatReport(envelope run.Envelope, includeTranscript bool) string {
	d := &document{envelope: envelope, includeTranscript: includeTranscript}
	d.writeParagraph("# %s: %s", FormatKind(envelope.Kind), text.EscapeMarkdown(envelope.Title))
	d.writeStatus(envelope)
	d.writeWarnings()
	if writeResult, ok := resultWriters[envelope.Kind]; ok {
		writeResult(d)
	}
	d.writeCitations()
	if includeTranscript {
		d.writeToolCalls()
		d.writeAuditTrail(envelope)
		d.writeQuote("## The question in full", envelope.Question)
	}
	d.writeParagraph("---")
	d.writeRecord(envelope)
	if envelope.Usage.Calls > 0 {
		d.writeParagraph("Run `%s` · %s · %s", envelope.RunID, envelope.Status, envelope.Usage)
	} else {
		d.writeParagraph("Run `%s` · %s", envelope.RunID, envelope.Status)
	}
	return Sanitize(strings.TrimSuffix(d.String(), "\n"))
}

// FormatKind returns the display name of kind.
func FormatKind(kind run.Kind) string {
	if kind == "" {
		return "Run"
	}
	return strings.ToUpper(string(kind[:1])) + strings.ReplaceAll(string(kind[1:]), "-", " ")
}

func (d *document) writeStatus(envelope run.Envelope) {
	switch envelope.Status {
	case run.Running:
		d.writeParagraph("**Running.** %s", envelope.Stage)
	case run.Waiting:
		d.writeParagraph("**Waiting.** %s", envelope.WaitingFor.Reason)
		if review := envelope.WaitingFor.Review; review != nil {
			d.writeParagraph("%s", FormatReview(*review))
		}
	case run.Failed:
		d.writeParagraph("**Failed.** %s", envelope.Error)
	case run.Rejected:
		d.writeParagraph("**Rejected.** %s", envelope.Error)
	case run.Cancelled:
		d.writeParagraph("**Cancelled.** %s", envelope.Error)
	}
}

// writeWarnings lists the warnings, with an error that several seats share written once.
func (d *document) writeWarnings() {
	var items []string
	for _, group := range render.GroupWarnings(d.envelope) {
		items = append(items, strings.Join(append(group.Messages, group.Cause), " "))
	}
	d.writeList("Warnings", items)
}

// FormatReview returns the Markdown that a reviewer reads before deciding.
func FormatReview(review run.Review) string {
	d := &document{}
	d.writeParagraph("## %s review: %s", strings.ToUpper(string(review.Severity)), review.Type)
	d.writeReviewContent(review)
	d.writeParagraph("**If you approve:** %s", review.OnApprove)
	if len(review.SessionRules) > 0 {
		d.writeParagraph("`conclave approve --for-session` instead allows %s for the rest of the agent's session.",
			escapeMarkdownStrict(strings.Join(review.SessionRules, " and ")))
	}
	if review.Approvals > 1 {
		d.writeParagraph("It needs %d approvals, and has %d. %s", review.Approvals, len(review.ApprovedBy),
			strings.Join(review.ApprovedBy, ", "))
	}
	d.writeParagraph("With no answer by %s, it counts as rejected.",
		review.Deadline.Local().Format("Mon 2 Jan 15:04 MST"))
	return Sanitize(d.String())
}

func (d *document) writeParagraph(format string, args ...any) {
	d.WriteString(strings.TrimSpace(fmt.Sprintf(format, args...)) + "\n\n")
}

// writeQuote writes body as a block quote, so that a model's headings cannot be mistaken for the report's.
func (d *document) writeQuote(heading, body string) {
	if body = strings.TrimSpace(body); body != "" {
		d.writeParagraph("%s", heading)
		d.writeParagraph("> %s", strings.ReplaceAll(body, "\n", "\n> "))
	}
}

func (d *document) writeList(heading string, items []string) {
	if len(items) > 0 {
		d.writeParagraph("## %s", heading)
		d.writeBullets(items)
	}
}

func (d *document) writeBullets(items []string) {
	for _, item := range items {
		d.WriteString("- " + text.CollapseWhitespace(item) + "\n")
	}
	d.WriteString("\n")
}

// writeTable writes nothing when there are no rows.
func (d *document) writeTable(header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	separator := make([]string, len(header))
	for i := range separator {
		separator[i] = "---"
	}
	for _, row := range append([][]string{header, separator}, rows...) {
		for _, cell := range row {
			d.WriteString("| " + strings.ReplaceAll(text.CollapseWhitespace(cell), "|", `\|`) + " ")
		}
		d.WriteString("|\n")
	}
	d.WriteString("\n")
}

// FormatTable returns a sanitized Markdown table, or "" if rows is empty.
func FormatTable(header []string, rows [][]string) string {
	d := &document{}
	d.writeTable(header, rows)
	return Sanitize(d.String())
}

func formatPercent(fraction float64) string { return fmt.Sprintf("%.0f%%", 100*fraction) }
