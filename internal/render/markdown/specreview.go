package markdown

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

func (d *document) writeSpecReview(result run.SpecReviewResult) {
	if result.OverallScore != nil {
		d.writeParagraph("## Score: %.1f out of 10", *result.OverallScore)
		d.writeParagraph("%s from %s.", text.Pluralize(len(result.RiskMatrix), "risk"),
			text.Pluralize(len(result.Reviews), "specialist"))
	}
	for _, risk := range result.RiskMatrix {
		d.writeParagraph("### %s · %s · %s", strings.ToUpper(string(risk.Severity)), strings.Join(risk.RaisedBy, ", "),
			FormatRiskLocation(risk))
		if risk.Quote != "" {
			d.writeParagraph("> %s", text.EscapeMarkdown(text.CollapseWhitespace(risk.Quote)))
		}
		d.writeBullets([]string{"**Risk:** " + risk.Description, "**Fix:** " + risk.Mitigation})
	}
	if d.includeTranscript && len(result.Reviews) > 0 {
		d.writeParagraph("## Reviews")
		for _, review := range result.Reviews {
			d.writeQuote(fmt.Sprintf("### %s (%s)", review.Area, review.Model), review.Content)
		}
	}
}

// FormatRiskLocation returns the file and line of the text that risk quotes.
func FormatRiskLocation(risk run.Risk) string {
	switch {
	case !risk.Verified:
		return "quote unverified"
	case risk.File == "":
		return "line " + strconv.Itoa(risk.Line)
	}
	return risk.File + ":" + strconv.Itoa(risk.Line)
}
