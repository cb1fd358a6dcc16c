package markdown

import (
	"fmt"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

func (d *document) writeEvaluation(result run.EvaluateResult) {
	if result.Sensitivity == nil {
		return
	}
	d.writeParagraph("## Winner: %s", text.CollapseWhitespace(result.Winner))
	d.writeParagraph("%s %s", text.CollapseWhitespace(result.Analysis),
		text.CollapseWhitespace(result.Sensitivity.Summary))
	header, totals, spreads := []string{"Criterion", "Weight"}, []string{"**Total**", ""}, []string{"Panel's spread",
		""}
	for _, option := range result.OptionScores {
		header = append(header, option.Option)
		totals, spreads = append(totals, fmt.Sprintf("**%.2f**", option.TotalScore)), append(spreads,
			fmt.Sprintf("%.2f", option.Spread))
	}
	var rows [][]string
	for _, criterion := range result.Criteria {
		row := []string{criterion.Name, formatPercent(float64(*criterion.Weight))}
		for _, option := range result.OptionScores {
			row = append(row, fmt.Sprintf("%.1f", option.CriteriaScores[criterion.Name]))
		}
		rows = append(rows, row)
	}
	d.writeTable(header, append(rows, totals, spreads))
	if !d.includeTranscript {
		return
	}
	for _, option := range result.OptionScores {
		var points []string
		for _, pro := range option.Pros {
			points = append(points, "For: "+pro)
		}
		for _, con := range option.Cons {
			points = append(points, "Against: "+con)
		}
		d.writeList(text.CollapseWhitespace(option.Option), points)
	}
}
