package markdown

import (
	"fmt"
	"math"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

func (d *document) writeVote(result run.VoteResult) {
	if len(result.Tied) > 0 {
		d.writeParagraph("## Tie: %s", formatLiteral(strings.Join(result.Tied, " · ")))
	} else if result.Winner != "" {
		d.writeParagraph("## Winner: %s", formatLiteral(result.Winner))
	}
	if result.Winner != "" || len(result.Tied) > 0 {
		d.writeParagraph("%s", formatLiteral(DescribeVote(result)))
	}
	var rows [][]string
	for i, vote := range result.Votes {
		row := []string{vote.Model, "(no vote)"}
		if vote.Option != nil {
			row[1] = *vote.Option
		}
		if result.Calibration != nil {
			row = append(row, fmt.Sprintf("%.2f", result.Calibration.Stages[len(result.Votes)-1].Weights[i]))
		}
		rows = append(rows, row)
	}
	header := []string{"Model", "Vote"}
	if result.Calibration != nil {
		header = append(header, "Weight")
	}
	d.writeTable(header, rows)
	if d.includeTranscript {
		for _, vote := range result.Votes {
			d.writeQuote("### "+formatLiteral(vote.Model), vote.Explanation)
		}
	}
}

// DescribeVote returns plain sentences on how a decided vote was counted.
func DescribeVote(result run.VoteResult) string {
	description := "Each model has one vote. A confidence estimate requires a calibration."
	if weights := result.Calibration; weights != nil && result.Confidence != nil {
		// Rounding down never overstates the probability.
		description = fmt.Sprintf("Confidence %.1f%%, from a calibration on %s.",
			math.Floor(*result.Confidence*1000+1e-6)/10, text.Pluralize(weights.QuestionCount, "question"))
	}
	if result.StoppedEarly {
		description += fmt.Sprintf(" Decided after %d of %d models; not asked: %s.", len(result.Votes),
			len(result.Votes)+len(result.NotAsked), strings.Join(result.NotAsked, ", "))
	}
	return description
}

// formatLiteral returns value as one line of Markdown with no markup.
func formatLiteral(value string) string { return text.EscapeMarkdown(text.CollapseWhitespace(value)) }
