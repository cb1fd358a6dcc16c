package web

import (
	"fmt"
	"maps"
	"slices"

	"github.com/conclave/conclave/run"
)

// Dimensions of the step graph, in SVG units.
const (
	nodeWidth, nodeHeight = 184, 52
	columnGap, rowGap     = 56, 24
	nodeLabelLength       = 20
	// maxScaledColumns is the widest graph that is scaled to fit the page. A wider graph scrolls.
	maxScaledColumns = 6
)

// graph is a left-to-right layout: each node is one column right of its rightmost dependency.
type graph struct {
	Width, Height int
	ScalesToFit   bool
	Nodes         []graphNode
	// Edges are SVG paths.
	Edges []string
	// Labels maps the name of each node to an abbreviation that fits the node.
	Labels map[string]string
}

type graphNode struct {
	Name, Detail string
	Status       run.Status
	DependsOn    []string
	X, Y         int
}

// layOutGraph assigns coordinates to nodes. It returns nil if the graph has no edges.
func layOutGraph(nodes []graphNode) *graph {
	indexByName := map[string]int{}
	for i, n := range nodes {
		indexByName[n.Name] = i
	}
	columns := map[int]int{}
	var getColumn func(i int) int
	getColumn = func(i int) int {
		if _, seen := columns[i]; !seen {
			columns[i] = 0
			for _, name := range nodes[i].DependsOn {
				if dependency, ok := indexByName[name]; ok {
					columns[i] = max(columns[i], getColumn(dependency)+1)
				}
			}
		}
		return columns[i]
	}
	g, byColumn := &graph{Nodes: nodes}, map[int][]int{}
	for i := range nodes {
		byColumn[getColumn(i)] = append(byColumn[getColumn(i)], i)
	}
	for _, column := range slices.Sorted(maps.Keys(byColumn)) {
		// Align a node with one of its dependencies where possible, to reduce edge crossings.
		getPreferredY := func(i int) int {
			y := 0
			for _, previous := range byColumn[column-1] {
				if y == 0 && slices.Contains(nodes[i].DependsOn, nodes[previous].Name) {
					y = nodes[previous].Y
				}
			}
			return y
		}
		slices.SortStableFunc(byColumn[column], func(a, b int) int { return getPreferredY(a) - getPreferredY(b) })
		nextY := rowGap / 2
		for _, i := range byColumn[column] {
			nodes[i].X, nodes[i].Y = column*(nodeWidth+columnGap), max(nextY, getPreferredY(i))
			nextY = nodes[i].Y + nodeHeight + rowGap
			g.Width, g.Height = max(g.Width, nodes[i].X+nodeWidth), max(g.Height, nextY-rowGap/2+1)
		}
	}
	g.Labels = abbreviateNames(nodes, nodeLabelLength, func(n graphNode) string { return n.Name })
	g.ScalesToFit = len(byColumn) <= maxScaledColumns
	for _, n := range nodes {
		for _, name := range n.DependsOn {
			if dependency, ok := indexByName[name]; ok {
				g.Edges = append(g.Edges, buildEdgePath(nodes[dependency], n))
			}
		}
	}
	if len(g.Edges) == 0 {
		return nil
	}
	return g
}

// buildEdgePath returns an SVG path. It crosses intermediate columns in the gap below a row, to avoid their nodes.
func buildEdgePath(from, to graphNode) string {
	x, y := from.X+nodeWidth, from.Y+nodeHeight/2
	path := fmt.Sprintf("M%d %d", x, y)
	curveTo := func(endX, endY int) {
		path += fmt.Sprintf("C%d %d %d %d %d %d", (x+endX)/2, y, (x+endX)/2, endY, endX, endY)
		x, y = endX, endY
	}
	if gapY := from.Y + nodeHeight + rowGap/2; to.X-x > columnGap {
		curveTo(x+columnGap, gapY)
		curveTo(to.X-columnGap, gapY)
	}
	curveTo(to.X, to.Y+nodeHeight/2)
	return path + "m-6 -4l6 4l-6 4"
}
