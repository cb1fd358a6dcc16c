package architecture

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/run"
)

// graph maps each module to those that it imports.
type graph map[string]map[string]edge

// edge is the source location of an import.
type edge struct {
	file string
	line int
	// isDeferred is true for a deferred or type-only import, which does not run at load time and cannot form a cycle.
	isDeferred bool
}

// listEagerImports returns the sorted modules that module imports at load time.
func (g graph) listEagerImports(module string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g[module])), func(to string) bool {
		return g[module][to].isDeferred
	})
}

// findCycleGroups finds the strongly connected components that hold a cycle, by Tarjan's algorithm.
func (g graph) findCycleGroups() []CycleGroup {
	groups := []CycleGroup{}
	var stack []string
	order, isAssigned := map[string]int{}, map[string]bool{}
	var visit func(module string) int
	visit = func(module string) (lowLink int) {
		if visitIndex, ok := order[module]; ok {
			return visitIndex
		}
		lowLink, stackDepth := len(order), len(stack)
		order[module], stack = lowLink, append(stack, module)
		for _, next := range g.listEagerImports(module) {
			if !isAssigned[next] {
				lowLink = min(lowLink, visit(next))
			}
		}
		if lowLink == order[module] {
			members := slices.Sorted(slices.Values(stack[stackDepth:]))
			for _, member := range members {
				isAssigned[member] = true
			}
			stack = stack[:stackDepth]
			if len(members) > 1 || slices.Contains(g.listEagerImports(module), module) {
				groups = append(groups, CycleGroup{g.findShortestCycle(members), members})
			}
		}
		return lowLink
	}
	for module := range g {
		visit(module)
	}
	slices.SortFunc(groups, func(a, b CycleGroup) int { return strings.Compare(a.Members[0], b.Members[0]) })
	return groups
}

// findShortestCycle searches breadth first from the first of a group's sorted members.
func (g graph) findShortestCycle(members []string) []string {
	start, importer := members[0], map[string]string{}
	for queue := []string{start}; importer[start] == ""; queue = queue[1:] {
		for _, next := range g.listEagerImports(queue[0]) {
			if _, inGroup := slices.BinarySearch(members, next); inGroup && importer[next] == "" {
				importer[next], queue = queue[0], append(queue, next)
			}
		}
	}
	var cycle []string
	for module := importer[start]; module != start; module = importer[module] {
		cycle = append(cycle, module)
	}
	cycle = append(cycle, start)
	slices.Reverse(cycle)
	return cycle
}

// buildFindings reports each group at the first import of its cycle.
func (g graph) buildFindings(env toolkit.Env, groups []CycleGroup) ([]run.Finding, error) {
	var findings []run.Finding
	for _, group := range groups {
		closedCycle := append(slices.Clone(group.Cycle), group.Cycle[0])
		first := g[closedCycle[0]][closedCycle[1]]
		match := toolkit.Match{
			Line: first.line, Rule: "import-cycle", Severity: run.Medium, Identity: strings.Join(group.Members, "\x00"),
			Message: "Import cycle: " + strings.Join(closedCycle, " → "),
		}
		if len(group.Members) > len(group.Cycle) {
			match.Message = fmt.Sprintf("Import cycle, one of several in a group of %d: %s", len(group.Members),
				strings.Join(closedCycle, " → "))
		}
		if findAdapter(first.file).isCycleAnError {
			match.Severity = run.High
		}
		content, err := env.Read(first.file)
		if err != nil {
			return nil, err
		}
		findings = append(findings,
			toolkit.Document{Path: first.file, Content: content}.BuildFindings([]toolkit.Match{match})...)
	}
	return findings, nil
}

func (g graph) listMostImported() []ImportedModule {
	const maxModules = 10
	importers := map[string]int{}
	for _, edges := range g {
		for to := range edges {
			importers[to]++
		}
	}
	modules := make([]ImportedModule, 0, len(importers))
	for module, count := range importers {
		modules = append(modules, ImportedModule{module, count})
	}
	slices.SortFunc(modules, func(a, b ImportedModule) int {
		return cmp.Or(b.Importers-a.Importers, strings.Compare(a.Module, b.Module))
	})
	return modules[:min(maxModules, len(modules))]
}
