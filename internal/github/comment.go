package github

import (
	"fmt"
	"path"
	"strings"

	"github.com/conclave/conclave/internal/codereview"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

const (
	// maxBodyBytes is below GitHub's limit of 65,536 characters.
	maxBodyBytes         = 60_000
	maxDescriptionLength = 2000
	maxOtherDescriptions = 3
	zeroWidthSpace       = "\u200b"
	// reviewMarkerID marks the body of every review.
	reviewMarkerID = "review"
)

var (
	markerPattern = text.NewLazyRegexp(`^<!-- conclave:(\w+) -->$`)
	// referencePattern matches the start of what GitHub would link: a mention, an issue, a URL or a bot's command.
	referencePattern = text.NewLazyRegexp(`(?i)@|#|\bgh-|:/|\bwww|^/`)
	entityPattern    = text.NewLazyRegexp(`&([#\w])`)
	commandPattern   = text.NewLazyRegexp(`(?m)^/[a-z][\w-]*(\s|$)`)
)

func formatMarker(id string) string { return "\n<!-- conclave:" + id + " -->" }

// listMarkerIDs reads only the last lines of body, so that quoted code cannot forge a marker.
func listMarkerIDs(body string) (ids []string) {
	lines := strings.Split(strings.TrimSpace(body), "\n")
	for i := len(lines) - 1; i >= 0; i-- {
		match := markerPattern().FindStringSubmatch(strings.TrimSpace(lines[i]))
		if match == nil {
			break
		}
		ids = append(ids, match[1])
	}
	return ids
}

// escapeProse turns untrusted text into one paragraph with no mention, reference, link, image or HTML.
// Inline code is kept.
func escapeProse(source string) string {
	source = referencePattern().ReplaceAllString(text.TruncateLine(source, maxDescriptionLength), "$0"+zeroWidthSpace)
	return text.EscapeOutsideCode(source, func(prose string) string {
		return entityPattern().ReplaceAllString(text.EscapeMarkdown(prose), `\&$1`)
	})
}

func formatHeadline(finding run.CodeFinding) string {
	label := string(finding.Severity)
	if finding.Verdict != run.FindingConfirmed {
		label += ", " + string(finding.Verdict)
	}
	return fmt.Sprintf("**%s:** %s", strings.ToUpper(label[:1])+label[1:], escapeProse(finding.Title))
}

// formatDescriptions includes those of merged findings, because the verifier may have confirmed only one of them.
func formatDescriptions(finding run.CodeFinding, separator string) string {
	formatted := escapeProse(finding.Description)
	for _, description := range finding.OtherDescriptions[:min(len(finding.OtherDescriptions), maxOtherDescriptions)] {
		formatted += separator + "Also reported: " + escapeProse(description)
	}
	return formatted
}

// formatInlineComment includes the suggestion only if the comment covers exactly the lines that it replaces.
func formatInlineComment(finding run.CodeFinding, coversQuote bool) string {
	body := formatHeadline(finding) + "\n\n" + formatDescriptions(finding, "\n\n") + "\n"
	// Some bots obey a slash command even inside a fence.
	replacement := finding.Replacement
	if replacement != "" && coversQuote && !commandPattern().MatchString(replacement) {
		body += "\n" + text.FormatCodeBlock("suggestion", replacement) + "\n"
	}
	return body + formatMarker(finding.Fingerprint)
}

// formatReviewBody lists as many of findings as fit, and returns their count.
func formatReviewBody(review Review, findings []run.CodeFinding) (body string, listedCount int) {
	body, markers := "**Conclave code review.** "+codereview.FormatSummary(review.Result)+"\n\n", ""
	for _, finding := range findings {
		finding.File = strings.ReplaceAll(path.Join(review.PathPrefix, finding.File), "`", "'")
		item := fmt.Sprintf("- %s %s %s\n", escapeProse("`"+finding.FormatLocation()+"`"), formatHeadline(finding),
			"— "+formatDescriptions(finding, " "))
		if len(body)+len(markers)+len(item) > maxBodyBytes {
			body += fmt.Sprintf("\n%s did not fit in this review.\n",
				text.Pluralize(len(findings)-listedCount, "more finding"))
			break
		}
		body, markers, listedCount = body+item, markers+formatMarker(finding.Fingerprint), listedCount+1
	}
	return body + markers + formatMarker(reviewMarkerID), listedCount
}
