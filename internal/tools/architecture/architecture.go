// Package architecture is the architecture-analyzer server: the import graph and its cycles.
package architecture

import (
	"context"

	"github.com/conclave/conclave/internal/tools/spec"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// Server returns the handlers of spec.ArchitectureAnalyzer.
func Server() toolkit.Server {
	return toolkit.Server{
		"analyze_architecture": toolkit.NewTypedHandler(analyzeArchitecture),
		"find_circular_deps":   toolkit.NewTypedHandler(findCycles),
	}
}

// Result is what both tools return. Modules are named relative to projectPath.
type Result struct {
	// Cycles is nil if detectCircular is false.
	*Cycles
	// Modules counts files, or packages in Go.
	Modules      int `json:"modules"`
	Dependencies int `json:"dependencies"`
	// MostImported lists the modules that most others depend on.
	MostImported []ImportedModule `json:"mostImported"`
	Graph        string           `json:"graph,omitempty"`
	toolkit.Report
}

// Cycles lists the strongly connected groups of modules.
type Cycles struct {
	CircularDependencies []CycleGroup `json:"circularDependencies"`
	Count                int          `json:"count"`
}

// CycleGroup is a set of modules that all depend on each other.
type CycleGroup struct {
	// Cycle is a shortest cycle through the first member: each module imports the next, and the last the first.
	Cycle   []string `json:"cycle"`
	Members []string `json:"members"`
}

// ImportedModule is a module, with the number of modules that import it.
type ImportedModule struct {
	Module    string `json:"module"`
	Importers int    `json:"importers"`
}

func findCycles(ctx context.Context, env toolkit.Env, args spec.FindCyclesArguments) (Result, error) {
	return analyzeArchitecture(ctx, env, spec.AnalyzeArchitectureArguments{FindCyclesArguments: args})
}

func analyzeArchitecture(ctx context.Context, env toolkit.Env, args spec.AnalyzeArchitectureArguments) (Result, error) {
	env, dir, err := env.ResolveDirectory(args.ProjectPath)
	if err != nil {
		return Result{}, err
	}
	g, report, err := loadGraph(ctx, env, dir)
	if err != nil {
		return Result{}, err
	}
	result := Result{Modules: len(g), MostImported: g.listMostImported()}
	for _, edges := range g {
		result.Dependencies += len(edges)
	}
	groups := g.findCycleGroups()
	if detect := args.Config.DetectCircular; detect == nil || *detect {
		result.Cycles = &Cycles{groups, len(groups)}
		if report.Findings, err = g.buildFindings(env, groups); err != nil {
			return Result{}, err
		}
	}
	if args.Config.GenerateGraph {
		result.Graph = g.renderMermaid(groups)
	}
	result.Report = toolkit.MergeReports(report)
	return result, nil
}
