package web

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/conclave/conclave/internal/render/markdown"
	"github.com/conclave/conclave/run"
)

type calibrationView struct {
	run.CalibrationReport
	Rows    []calibrationRowView
	HasCost bool
	// Gain is in percentage points.
	Gain string
	Plot accuracyPlot
}

type calibrationRowView struct {
	markdown.CalibrationRow
	// Marker and Hue identify the row's point in the plot.
	Marker string
	Hue    int
	plotPosition
	// LabelOffset is the horizontal distance in pixels from the point to its marker.
	LabelOffset int
}

// plotPosition holds fractions of the plot's width and height, from its top left corner.
type plotPosition struct{ X, Y float64 }

type plotTick struct {
	Position float64
	Label    string
}

// curvePoint is the calibrated vote at one confidence, with the position of the next lower one.
type curvePoint struct {
	markdown.CalibrationRow
	plotPosition
	Previous plotPosition
}

// accuracyPlot plots accuracy against cost. Its lengths are percentages, so that text keeps its size on a phone.
type accuracyPlot struct {
	CostLabel                string
	CostTicks, AccuracyTicks []plotTick
	Curve                    []curvePoint
	// Baseline is the Y of the best single model. IntervalTop and IntervalBottom bound the vote's gain over it.
	Baseline, IntervalTop, IntervalBottom, VoteX float64
}

// plotAxis is a linear scale whose ends are multiples of step.
type plotAxis struct{ low, high, step float64 }

// newPlotAxis returns an axis that covers low to high in at most about six steps of 1, 2 or 5 times a power of ten.
func newPlotAxis(low, high float64) plotAxis {
	const stepCount = 6
	minStep := (high - low) / stepCount
	step := math.Pow(10, math.Floor(math.Log10(minStep)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= minStep {
			step *= factor
			break
		}
	}
	return plotAxis{math.Floor(low/step) * step, math.Ceil(high/step) * step, step}
}

func (a plotAxis) getFraction(value float64) float64 { return (value - a.low) / (a.high - a.low) }

// listTicks labels each step with format. The positions run from high to low if isInverted is set.
func (a plotAxis) listTicks(format string, isInverted bool) (ticks []plotTick) {
	for value := a.low; value < a.high+a.step/2; value += a.step {
		label := strconv.FormatFloat(value, 'f', max(0, -int(math.Floor(math.Log10(a.step)+1e-9))), 64)
		tick := plotTick{a.getFraction(value), fmt.Sprintf(format, label)}
		if isInverted {
			tick.Position = 1 - tick.Position
		}
		ticks = append(ticks, tick)
	}
	return ticks
}

func buildCalibrationView(report run.CalibrationReport) calibrationView {
	const majorityHue, voteHue, modelHue = 2, 0, 7
	view := calibrationView{CalibrationReport: report}
	if report.Weights == nil {
		return view
	}
	view.Gain = fmt.Sprintf("%+.1f", 100*report.Vote.Gain)
	for i, row := range markdown.ListCalibrationRows(report) {
		view.Rows = append(view.Rows,
			calibrationRowView{CalibrationRow: row, Marker: strconv.Itoa(i + 1), Hue: modelHue})
	}
	majorityRow, voteRow := &view.Rows[len(report.Models)], &view.Rows[len(report.Models)+1]
	majorityRow.Marker, majorityRow.Hue, voteRow.Marker, voteRow.Hue = "M", majorityHue, "V", voteHue
	// Recorded answers and local models have no cost in dollars, so calls stand in for it.
	view.HasCost = report.Majority.MeanCostUSD != nil && *report.Majority.MeanCostUSD > 0
	view.layOutPlot()
	return view
}

func (v *calibrationView) layOutPlot() {
	getCost, costFormat := func(rule run.RuleAccuracy) float64 { return rule.MeanCalls }, "%s"
	v.Plot.CostLabel = "Calls per question"
	if v.HasCost {
		getCost, costFormat = func(rule run.RuleAccuracy) float64 { return 1000 * *rule.MeanCostUSD }, "$%s"
		v.Plot.CostLabel = "Cost per 1,000 questions"
	}
	baseline := 100 * v.BestSingle.Accuracy
	intervalLow, intervalHigh := baseline+100*v.Vote.GainInterval[0], baseline+100*v.Vote.GainInterval[1]
	low, high, maxCost := intervalLow, intervalHigh, 0.0
	include := func(rule run.RuleAccuracy) {
		low, high, maxCost = min(low, 100*rule.Accuracy), max(high, 100*rule.Accuracy), max(maxCost, getCost(rule))
	}
	for _, row := range v.Rows {
		include(row.RuleAccuracy)
	}
	for _, point := range v.Curve {
		include(point)
	}
	costAxis, accuracyAxis := newPlotAxis(0, maxCost), newPlotAxis(max(low-0.5, 0), min(high+0.5, 100))
	getY := func(percent float64) float64 { return 1 - accuracyAxis.getFraction(percent) }
	getPosition := func(rule run.RuleAccuracy) plotPosition {
		return plotPosition{costAxis.getFraction(getCost(rule)), getY(100 * rule.Accuracy)}
	}
	for i, row := range v.Rows {
		v.Rows[i].plotPosition = getPosition(row.RuleAccuracy)
		v.Rows[i].LabelOffset = findLabelOffset(v.Rows[:i], v.Rows[i].plotPosition)
	}
	for i, point := range v.Curve {
		v.Plot.Curve = append(v.Plot.Curve, curvePoint{markdown.CalibrationRow{RuleAccuracy: point}, getPosition(point),
			getPosition(v.Curve[max(i-1, 0)])})
	}
	v.Plot.CostTicks, v.Plot.AccuracyTicks = costAxis.listTicks(costFormat, false), accuracyAxis.listTicks("%s%%", true)
	v.Plot.Baseline, v.Plot.IntervalTop, v.Plot.IntervalBottom = getY(baseline), getY(intervalHigh), getY(intervalLow)
	v.Plot.VoteX = getPosition(v.Vote.RuleAccuracy).X
}

// findLabelOffset returns the first of -12, 12, -26, 26 and so on that no nearby point's marker uses.
func findLabelOffset(placed []calibrationRowView, position plotPosition) int {
	const firstOffset, offsetStep, minDistance = 12, 14, 0.045
	for distance := firstOffset; ; distance += offsetStep {
		for _, offset := range []int{-distance, distance} {
			if !slices.ContainsFunc(placed, func(other calibrationRowView) bool {
				return other.LabelOffset == offset && math.Hypot(other.X-position.X, other.Y-position.Y) < minDistance
			}) {
				return offset
			}
		}
	}
}
