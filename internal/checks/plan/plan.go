// Package plan converts a check or a sequence into steps. The starter uses it to reject an invalid request early, so
// it must import no parser or tool handler.
package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/i18n"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/tools/spec"
	"github.com/conclave/conclave/run"
)

// Plan lists the steps of a run.
type Plan struct {
	Workflow string        `json:"workflow"`
	Language i18n.Language `json:"language"`
	Steps    []Step        `json:"steps"`
	Warnings []string      `json:"warnings,omitempty"`
	// RepeatsSteps is true if a retry must not reuse the results of earlier executions.
	RepeatsSteps bool `json:"repeatsSteps,omitempty"`
}

// Step is a step's specification with the properties resolved from the config and the tool.
type Step struct {
	Spec run.SequenceStep `json:"spec"`
	// Configured is true when the server comes from the config.
	Configured bool `json:"configured,omitempty"`
	// ReadOnly and IsRetryable are set by assess.ResolveTool for a configured server's tool.
	ReadOnly    bool `json:"readOnly,omitempty"`
	IsRetryable bool `json:"repeatable,omitempty"`
	// CallsPerFile is true when the tool takes one filePath instead of filePaths.
	CallsPerFile bool `json:"fileByFile,omitempty"`
	// Headline names the summary metric of a pre-built check's step.
	Headline           string  `json:"headline,omitempty"`
	MinCoverage        float64 `json:"minCoverage,omitempty"`
	MinChangedCoverage float64 `json:"minChangedCoverage,omitempty"`
	// RequiresAllSuites is true if MinCoverage is not the default, so that unmeasured source counts as uncovered.
	RequiresAllSuites bool `json:"requiresAllSuites,omitempty"`
}

// Assessment is a step's outcome, derived from its tool's result.
type Assessment struct {
	// Status is Completed, Rejected if a gate fails, or Failed if the result is inconclusive.
	Status    run.Status    `json:"status"`
	Reason    string        `json:"reason,omitempty"`
	Headline  run.Headline  `json:"headline,omitzero"`
	Findings  []run.Finding `json:"findings,omitempty"`
	Blocking  int           `json:"blocking,omitempty"`
	Baselined int           `json:"baselined,omitempty"`
	Warnings  []string      `json:"warnings,omitempty"`
	run.StepCounts
}

// BuildCheckPlan builds the plan of a check. request.Workflow must already be resolved.
func BuildCheckPlan(request *run.CheckRequest, settings config.Settings) (Plan, error) {
	plan := Plan{Workflow: request.Workflow, Language: i18n.Language(request.Language),
		RepeatsSteps: request.RepeatsSteps}
	if saved, ok := settings.Config.Sequences[request.Workflow]; ok {
		// A program such as make runs the project's code, and an MCP caller chooses the project.
		if !request.Unconfined && !settings.Project.Trusted && RefuseCommands(saved.Steps) != nil {
			return plan, run.Invalid("sequence %s has a run step, which an MCP caller can start only in a "+
				"trusted project; run `conclave trust` there", request.Workflow)
		}
		return plan.addSteps(saved.Steps, request.Scope, settings)
	}
	for _, step := range buildPrebuiltWorkflows(plan.Language)[request.Workflow].steps {
		if step.Spec.Name == coverageStep && !plan.setCoverageMinimums(&step, request, settings.Config.Checks) {
			continue
		}
		if err := step.resolveServer(settings); err != nil {
			return plan, err
		}
		plan.Steps = append(plan.Steps, step)
	}
	return plan, nil
}

// BuildSequencePlan builds the plan of a normalized sequence.
func BuildSequencePlan(request *run.SequenceRequest, settings config.Settings) (Plan, error) {
	// A confined request comes from an MCP caller.
	if err := RefuseCommands(request.Steps); err != nil && !request.Unconfined {
		return Plan{}, err
	}
	return Plan{Workflow: cmp.Or(request.Name, "custom"), Language: i18n.English}.addSteps(request.Steps, request.Scope,
		settings)
}

func (p Plan) addSteps(definitions []run.SequenceStep, scope run.Scope, settings config.Settings) (Plan, error) {
	keys := settings.ListAllSecrets()
	for _, definition := range definitions {
		step := Step{Spec: definition}
		if err := cmp.Or(validateDefinition(definition, scope, keys), step.resolveServer(settings)); err != nil {
			return p, fmt.Errorf("step %q: %w", definition.Name, err)
		}
		p.Steps = append(p.Steps, step)
	}
	return p, nil
}

// resolveServer resolves the step's server and built-in tool, and checks that a strategy step has a provider.
func (s *Step) resolveServer(settings config.Settings) (err error) {
	definition, servers := &s.Spec, settings.Config.MCPServers
	// In a cluster, the workers have their own provider keys.
	if definition.Strategy != "" && len(settings.Providers) == 0 && !settings.Config.WorkersShareFiles {
		return run.Invalid("%s", llm.GetSetupInstructions(""))
	}
	if definition.MCP == "" {
		return nil
	}
	if _, exact := servers[definition.MCP]; !exact {
		names := append(slices.Sorted(maps.Keys(servers)), spec.ListServerNames()...)
		if definition.MCP, err = run.ParseChoice("server", definition.MCP, names); err != nil {
			return run.Invalid("%s", strings.Join(append([]string{err.Error()}, settings.ListWarnings()...), ". "))
		}
	}
	if server, configured := servers[definition.MCP]; configured {
		s.Configured = true
		if len(server.ListUnsetVariables()) > 0 {
			return run.Invalid("server %s requires environment variables that are not set: %s",
				definition.MCP, strings.Join(server.ListUnsetVariables(), ", "))
		}
		return nil
	}
	tool, err := spec.FindTool(definition.MCP, definition.Tool)
	definition.Tool, s.ReadOnly, s.IsRetryable = tool.Name, tool.ReadOnly, tool.ReadOnly || tool.Idempotent ||
		definition.Idempotent
	return err
}
