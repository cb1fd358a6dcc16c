package markdown

import (
	"fmt"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// CalibrationRow is one model or rule in a calibration's table.
type CalibrationRow struct {
	Name string
	run.RuleAccuracy
	// Note counts the row's abstentions or ties.
	Note string
}

// ListCalibrationRows returns a row for each model, then for the majority, then for the calibrated vote.
func ListCalibrationRows(report run.CalibrationReport) (rows []CalibrationRow) {
	formatCount := func(count int, noun string) string {
		if count == 0 {
			return ""
		}
		return text.Pluralize(count, noun)
	}
	for _, model := range report.Models {
		rows = append(rows, CalibrationRow{model.Model,
			run.RuleAccuracy{Accuracy: model.Accuracy, MeanCalls: 1, MeanCostUSD: model.MeanCostUSD},
			formatCount(model.AbstentionCount, "abstention")})
	}
	return append(rows, CalibrationRow{"Majority", report.Majority, formatCount(report.Majority.TieCount, "tie")},
		CalibrationRow{"Calibrated vote", report.Vote.RuleAccuracy, formatCount(report.Vote.TieCount, "tie")})
}

// FormatAccuracy returns the accuracy as a percentage with one decimal.
func (r CalibrationRow) FormatAccuracy() string { return fmt.Sprintf("%.1f%%", 100*r.Accuracy) }

// FormatCost returns the cost of 1,000 questions, since that of one rounds to zero.
func (r CalibrationRow) FormatCost() string {
	if r.MeanCostUSD == nil {
		return "unknown"
	}
	return text.FormatUSD(1000 * *r.MeanCostUSD)
}

func (d *document) writeCalibration(report run.CalibrationReport) {
	if report.Weights == nil {
		if report.QuestionCount > 0 {
			d.writeParagraph("%d of %s answered.", report.AnsweredCount,
				text.Pluralize(report.QuestionCount, "question"))
		}
		return
	}
	d.writeParagraph("**%s**", formatLiteral(report.Conclusion))
	header, hasCost := []string{"Model or rule", "Accuracy", "Calls"}, report.Vote.MeanCostUSD != nil
	if hasCost {
		header = append(header, "Cost per 1,000")
	}
	formatCells := func(row CalibrationRow) []string {
		cells := []string{row.Name, row.FormatAccuracy(), fmt.Sprintf("%.2f", row.MeanCalls)}
		if hasCost {
			cells = append(cells, row.FormatCost())
		}
		return cells
	}
	var rows [][]string
	for _, row := range ListCalibrationRows(report) {
		rows = append(rows, append(formatCells(row), row.Note))
	}
	d.writeTable(append(header, "Undecided"), rows)
	d.writeParagraph("The calibrated vote is cross-validated. It stops at a confidence of %g, and its calibration "+
		"error is %.3f. Asking order: %s.", report.Vote.Confidence, report.Vote.CalibrationError,
		formatLiteral(strings.Join(report.Weights.Models, ", ")))
	if d.includeTranscript {
		header[0], rows = "Confidence", nil
		for _, point := range report.Curve {
			rows = append(rows, formatCells(CalibrationRow{Name: fmt.Sprint(point.Confidence), RuleAccuracy: point}))
		}
		d.writeTable(header, rows)
	}
	if report.Saved {
		d.writeParagraph("The weights were saved for votes of these models.")
	} else {
		d.writeParagraph("To use the weights in votes: `conclave calibrate --save-run %s`", d.envelope.RunID)
	}
}
