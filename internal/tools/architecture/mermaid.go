package architecture

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Mermaid's default rendering limits.
const maxEdges, maxDiagramBytes = 500, 50_000

// renderMermaid renders the graph, collapsing modules into their directories until it is within Mermaid's limits.
func (g graph) renderMermaid(groups []CycleGroup) string {
	depth := 1
	for module := range g {
		depth = max(depth, strings.Count(module, "/")+1)
	}
	for ; ; depth-- {
		if diagram, edges := g.renderAtDepth(groups, depth); depth == 1 ||
			edges <= maxEdges && len(diagram) <= maxDiagramBytes {
			return diagram
		}
	}
}

// renderAtDepth renders the graph with paths truncated to depth components. Dotted arrows are deferred imports.
func (g graph) renderAtDepth(groups []CycleGroup, depth int) (diagram string, edges int) {
	shorten := func(module string) string {
		if parts := strings.SplitAfterN(module, "/", depth+1); len(parts) > depth {
			return strings.Join(parts[:depth], "")
		}
		return module
	}
	eagerEdges := map[string]map[string]bool{}
	for module, imports := range g {
		from := shorten(module)
		if eagerEdges[from] == nil {
			eagerEdges[from] = map[string]bool{}
		}
		for target, e := range imports {
			if to := shorten(target); to != from || target == module {
				eagerEdges[from][to] = eagerEdges[from][to] || !e.isDeferred
			}
		}
	}
	names := slices.Sorted(maps.Keys(eagerEdges))
	getNodeID := func(name string) int { i, _ := slices.BinarySearch(names, name); return i }
	cycleClasses := map[string]string{}
	for _, group := range groups {
		for _, member := range group.Members {
			cycleClasses[shorten(member)] = ":::cycle"
		}
	}
	var text strings.Builder
	text.WriteString("graph LR\n")
	for i, name := range names {
		fmt.Fprintf(&text, "  m%d[\"%s\"]%s\n", i, escapeLabel(name), cycleClasses[name])
	}
	for i, name := range names {
		for _, to := range slices.Sorted(maps.Keys(eagerEdges[name])) {
			arrow := "-.->"
			edges++
			if eagerEdges[name][to] {
				arrow = "-->"
			}
			fmt.Fprintf(&text, "  m%d %s m%d\n", i, arrow, getNodeID(to))
		}
	}
	if len(groups) > 0 {
		text.WriteString("  classDef cycle stroke:#d33,stroke-width:2px\n")
	}
	return text.String(), edges
}

// escapeLabel replaces the characters that are special in Mermaid, Markdown or HTML with entity codes.
func escapeLabel(name string) string {
	var escaped strings.Builder
	for _, r := range strings.ReplaceAll(name, "__", "\x00\x00") {
		switch {
		case r == 0: // Markdown renders double underscores as bold.
			escaped.WriteString("#95;")
		case unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("/.-_ ", r):
			escaped.WriteRune(r)
		default:
			fmt.Fprintf(&escaped, "#%d;", r)
		}
	}
	return escaped.String()
}
