package markdown

import (
	"fmt"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

func (d *document) writeCodeReview(result run.CodeReviewResult) {
	if result.Summary != "" {
		d.writeParagraph("%s", result.Summary)
	}
	if outcome := FormatPostedReview(result.Posted); outcome != "" {
		d.writeParagraph("%s %s", outcome, result.Posted.URL)
	}
	for _, finding := range result.Findings {
		d.writeCodeFinding(finding)
	}
	var staticFindings, skippedFiles, reviewedFiles, discarded []string
	for _, finding := range result.StaticFindings {
		staticFindings = append(staticFindings, fmt.Sprintf("%s %s, %s: %s",
			formatPath(fmt.Sprint(finding.File, ":", finding.Line)), finding.Severity, finding.Rule,
			text.EscapeMarkdown(finding.Message)))
	}
	for _, file := range result.Files {
		switch {
		case file.Unchecked:
			skippedFiles = append(skippedFiles, formatPath(file.Path)+": **not checked**, "+file.Reason)
		case file.Status == run.FileSkipped:
			skippedFiles = append(skippedFiles, formatPath(file.Path)+": "+file.Reason)
		case file.Status == run.FileReviewed:
			reviewedFiles = append(reviewedFiles, formatPath(file.Path))
		}
	}
	for _, finding := range result.Discarded {
		discarded = append(discarded, fmt.Sprintf("%s %s — %s", formatPath(finding.FormatLocation()),
			text.EscapeMarkdown(finding.Title), text.EscapeMarkdown(finding.Reason)))
	}
	d.writeList("Static findings", staticFindings)
	d.writeList("Skipped files", skippedFiles)
	if d.includeTranscript {
		d.writeList("Discarded findings", discarded)
		d.writeList("Reviewed files", reviewedFiles)
	}
}

func (d *document) writeCodeFinding(finding run.CodeFinding) {
	d.writeParagraph("## %s: %s", strings.ToUpper(string(finding.Severity)), formatModelLine(finding.Title))
	verdict := string(finding.Verdict)
	if finding.VerifiedBy != "" {
		verdict += " (" + finding.VerifiedBy + ")"
	}
	d.writeParagraph("%s · %s · found by %s", formatPath(finding.FormatLocation()), verdict,
		strings.Join(finding.FoundBy, ", "))
	d.writeParagraph("%s", text.FormatCodeBlock("text", finding.FormatExcerpt()))
	points := []string{}
	for _, description := range append([]string{finding.Description}, finding.OtherDescriptions...) {
		if description != "" {
			points = append(points, "**Finder:** "+formatModelLine(description))
		}
	}
	if finding.Rationale != "" {
		points = append(points, "**Verifier:** "+formatModelLine(finding.Rationale))
	}
	d.writeBullets(points)
	if finding.Suggestion != "" {
		d.writeParagraph("%s", text.FormatCodeBlock("diff", finding.Suggestion))
	}
}

func formatPath(path string) string { return formatCodeSpan(text.CollapseWhitespace(path)) }

// formatModelLine keeps inline code, and escapes the rest.
func formatModelLine(line string) string {
	return text.EscapeOutsideCode(text.CollapseWhitespace(line), escapeMarkdownStrict)
}

// FormatPostedReview describes the outcome of posting in one sentence, or returns "" if a warning describes it.
func FormatPostedReview(posted *run.PostedReview) string {
	switch {
	case posted == nil || posted.ReadOnly:
		return ""
	case posted.URL == "" && posted.Inline+posted.InBody == 0:
		return "Nothing was posted: the pull request already has a review with every finding."
	}
	return fmt.Sprintf("Posted a review with %s, and %s in its body.",
		text.Pluralize(posted.Inline, "inline comment"), text.Pluralize(posted.InBody, "finding"))
}
