package plan

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/checks/intent"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/i18n"
	"github.com/conclave/conclave/internal/tools/spec"
	"github.com/conclave/conclave/run"
)

type prebuiltWorkflow struct {
	name, description string
	steps             []Step
}

const coverageStep = "test-coverage"

func buildPrebuiltWorkflows(l i18n.Language) map[string]prebuiltWorkflow {
	newStep := func(name, action, params, headline string) Step {
		server, tool, _ := strings.Cut(action, "/")
		return Step{Spec: run.SequenceStep{Name: name, MCP: server, Tool: tool, Params: run.Params(params)},
			Headline: headline}
	}
	const files, project = `"filePaths":"${{ files }}"`, `"projectPath":"${{ project }}"`
	coverage := newStep(coverageStep, "test-generator/measure_coverage", `{`+project+`}`, "coverage")
	coverage.Spec.Timeout = "1h"
	return map[string]prebuiltWorkflow{
		config.PreCommit: {l.Sprintf("Pre-commit"), l.Sprintf("Review and scan what is staged, or the files named"),
			[]Step{
				newStep("code-review", "smart-reviewer/batch_review", `{`+files+`,"config":{"severity":"moderate"}}`,
					"score"),
				newStep("security-scan", "security-scanner/scan_files", `{`+files+`}`, "issues"),
			}},
		config.PreMerge: {l.Sprintf("Pre-merge"),
			l.Sprintf("A strict review, import cycles, a security audit and test coverage"), []Step{
				newStep("batch-review", "smart-reviewer/batch_review", `{`+files+`,"config":{"severity":"strict"}}`,
					"avgScore"),
				newStep("architecture-analysis", "architecture-analyzer/analyze_architecture",
					`{`+project+`,"config":{"detectCircular":true}}`, "circular"),
				newStep("security-audit", "security-scanner/scan_project", `{`+project+`}`, "findings"),
				coverage,
			}},
		config.QualityAudit: {l.Sprintf("Quality audit"),
			l.Sprintf("A security report, a dependency graph and documentation, under reports/"), []Step{
				newStep("security-report", "security-scanner/generate_security_report",
					`{`+project+`,"outputPath":"reports/security.md"}`, "generated"),
				newStep("architecture-analysis", "architecture-analyzer/analyze_architecture",
					`{`+project+`,"config":{"detectCircular":true,"generateGraph":true}}`, "modules"),
				newStep("generate-docs", "doc-generator/generate_full_docs", `{`+project+`}`, "files"),
			}},
	}
}

// BuildCatalog lists the workflows and tool servers that are available with settings.
func BuildCatalog(settings config.Settings, l i18n.Language) run.WorkflowCatalog {
	catalog := run.WorkflowCatalog{Workflows: listWorkflows(settings.Config.Pipelines, l), Servers: map[string][]string{},
		Warnings: settings.ListWarnings()}
	for _, server := range spec.ListServers() {
		for _, tool := range server.Tools {
			var schema struct{ Properties map[string]any }
			_ = json.Unmarshal(tool.GetInputSchema(), &schema) // The servers' tests check their schemas.
			parameters := strings.Join(slices.Sorted(maps.Keys(schema.Properties)), ", ")
			catalog.Servers[server.Name] = append(catalog.Servers[server.Name], tool.Name+"("+parameters+")")
		}
	}
	for name := range settings.Config.MCPServers {
		catalog.Servers[name] = []string{}
	}
	return catalog
}

func listWorkflows(pipelines config.Pipelines, l i18n.Language) (listings []run.WorkflowListing) {
	for _, id := range intent.ListWorkflowNames(pipelines) {
		if workflow, ok := buildPrebuiltWorkflows(l)[id]; ok {
			listings = append(listings, run.WorkflowListing{ID: id, Name: workflow.name, Description: workflow.description,
				Steps: len(workflow.steps)})
		} else {
			sequence := pipelines.Sequences[id]
			listings = append(listings, run.WorkflowListing{ID: id, Name: cmp.Or(sequence.Name, id),
				Description: sequence.Description, Steps: len(sequence.Steps)})
		}
	}
	return listings
}

// IsPrebuilt reports whether workflow is pre-built rather than a saved sequence.
func IsPrebuilt(workflow string) bool {
	return slices.Contains(intent.ListWorkflowNames(config.Pipelines{}), workflow)
}
