package web

import (
	"math"
	"slices"

	"github.com/conclave/conclave/run"
)

// Dimensions of the scatter plot, in SVG units.
const (
	plotUnitLength = 40.0
	plotMargin     = 20.0
	pointDiameter  = 28.0
)

type brainstormView struct {
	run.BrainstormResult
	Themes []themeView
	Points []plotPoint
	Ticks  []axisTick
}

type themeView struct {
	Label string
	Hue   int
	Ideas []ideaView
}

type ideaView struct {
	run.Idea
	// Rank is 1-based; 1 is the highest score.
	Rank int
}

// plotPoint represents its first idea and the lower-ranked ideas that overlap it.
type plotPoint struct {
	X, Y  float64
	Hue   int
	Ideas []ideaView
}

// CountOverlapping returns the number of ideas in addition to the first.
func (d plotPoint) CountOverlapping() int { return len(d.Ideas) - 1 }

type axisTick struct {
	Score int
	X, Y  float64
}

func getPlotCoordinates(feasibility, novelty float64) (x, y float64) {
	return plotMargin + feasibility*plotUnitLength, plotMargin + (10-novelty)*plotUnitLength
}

func buildBrainstormView(result run.BrainstormResult) brainstormView {
	view := brainstormView{BrainstormResult: result}
	for score := 0; score <= 10; score += 2 {
		x, y := getPlotCoordinates(float64(score), float64(score))
		view.Ticks = append(view.Ticks, axisTick{score, x, y})
	}
	for i, cluster := range result.Clusters {
		view.Themes = append(view.Themes, themeView{Label: cluster.Label, Hue: i % hueCount})
	}
	unclustered := themeView{Label: "Not yet sorted", Hue: hueCount - 1}
	for i, idea := range result.AllIdeas {
		theme, rankedIdea := &unclustered, ideaView{idea, i + 1}
		if index := slices.IndexFunc(
			result.Clusters,
			func(c run.Cluster) bool { return slices.Contains(c.IdeaIDs, idea.ID) },
		); index >= 0 {
			theme = &view.Themes[index]
		}
		theme.Ideas = append(theme.Ideas, rankedIdea)
		if idea.Novelty != nil && idea.Feasibility != nil {
			view.addPoint(rankedIdea, theme.Hue)
		}
	}
	if len(unclustered.Ideas) > 0 {
		view.Themes = append(view.Themes, unclustered)
	}
	return view
}

func (v *brainstormView) addPoint(idea ideaView, hue int) {
	x, y := getPlotCoordinates(*idea.Feasibility, *idea.Novelty)
	index := slices.IndexFunc(v.Points, func(d plotPoint) bool { return math.Hypot(d.X-x, d.Y-y) < pointDiameter })
	if index < 0 {
		index = len(v.Points)
		v.Points = append(v.Points, plotPoint{X: x, Y: y, Hue: hue})
	}
	v.Points[index].Ideas = append(v.Points[index].Ideas, idea)
}
