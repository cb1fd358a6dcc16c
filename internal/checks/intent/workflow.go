// Package intent reads the workflow and the language from a check request, which may be free text.
package intent

import (
	"maps"
	"slices"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/i18n"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// SelectWorkflow sets request.Workflow and request.Language. The error may be a *run.Clarification.
func SelectWorkflow(request *run.CheckRequest, saved config.Pipelines, getenv func(string) string) error {
	language, err := DetectLanguage(request.Language, request.Request, getenv)
	if err != nil {
		return err
	}
	request.Language = string(language)
	request.Workflow, err = resolveWorkflow(request, saved, language)
	return err
}

// focusOption is one option of the clarification question.
type focusOption struct {
	letter, value, workflow string
	// synonyms holds the other accepted answers, separated by spaces.
	synonyms           string
	label, description string
}

func listFocusOptions(l i18n.Language) []focusOption {
	return []focusOption{
		{"a", "security", config.PreCommit, "seguridad", l.Sprintf("Security"),
			l.Sprintf("secrets, injection and likely bugs")},
		{"b", "quality", config.PreMerge, "calidad", l.Sprintf("Quality"),
			l.Sprintf("a strict review, import cycles and test coverage")},
		{"c", "performance", config.QualityAudit, "rendimiento", l.Sprintf("Performance"),
			l.Sprintf("the project's structure, with reports and documentation")},
		{"d", "comprehensive", config.PreMerge, "everything all todo", l.Sprintf("Everything"),
			l.Sprintf("all the checks before a merge")},
	}
}

// findWorkflowByFocus finds the workflow for an answer such as "security", "a" or "a) Security".
func findWorkflowByFocus(answer string) (workflow string, ok bool) {
	inputWords := splitWords(answer)
	for _, f := range listFocusOptions(i18n.English) {
		if len(inputWords) > 0 && countKeywordMatches(inputWords,
			f.letter+" "+f.value+" "+f.synonyms) == len(inputWords) {
			return f.workflow, true
		}
	}
	return "", false
}

// ListWorkflowNames lists the pre-built workflows, then the saved sequences.
func ListWorkflowNames(pipelines config.Pipelines) []string {
	return append([]string{config.PreCommit, config.PreMerge, config.QualityAudit},
		slices.Sorted(maps.Keys(pipelines.Sequences))...)
}

// ResolveWorkflowName returns the workflow for name, which is a workflow name or a focus.
func ResolveWorkflowName(name string, pipelines config.Pipelines) (string, error) {
	workflow, err := run.ParseChoice("workflow", name, ListWorkflowNames(pipelines))
	if focusWorkflow, ok := findWorkflowByFocus(name); ok && workflow == "" {
		return focusWorkflow, nil
	}
	return workflow, err
}

// resolveWorkflow returns the request's workflow, or a *run.Clarification error if the request is ambiguous.
func resolveWorkflow(request *run.CheckRequest, pipelines config.Pipelines, l i18n.Language) (string, error) {
	if request.Workflow != "" {
		return ResolveWorkflowName(request.Workflow, pipelines)
	}
	if workflow, ok := findWorkflowByFocus(request.Focus); ok {
		return workflow, nil
	}
	if request.Focus != "" {
		return "", run.Invalid("%s", l.Sprintf("unknown focus %q; choose from: %s",
			text.TruncateLine(request.Focus, 60), "security (a), quality (b), performance (c), comprehensive (d)"))
	}
	if workflow, err := ResolveWorkflowName(request.Request, pipelines); err == nil {
		return workflow, nil
	}
	if workflow := inferWorkflow(splitWords(request.Request)); workflow != "" {
		return workflow, nil
	}
	clarification := &run.Clarification{Status: "needs_clarification",
		Question: l.Sprintf("What should the check focus on?")}
	for _, f := range listFocusOptions(l) {
		clarification.Options = append(clarification.Options,
			run.Choice{Value: f.value, Label: f.letter + ") " + f.label, Description: f.description})
	}
	return "", clarification
}

// inferWorkflow infers a workflow from the keywords in inputWords. It returns "" if they are absent, negated or
// conflicting.
func inferWorkflow(inputWords []string) string {
	hasKeyword := func(keywords string) bool { return countKeywordMatches(inputWords, keywords) > 0 }
	security := hasKeyword("secur* secret* vulnerab* inject* leak* credential* segur* inyecc* credencial*")
	quality := hasKeyword("quality calidad coverage cobertura")
	structure := hasKeyword("performance rendimiento architectur* arquitectur* documenta*")
	switch {
	case hasKeyword("not no don dont without except skip sin excepto salvo"):
		return ""
	case hasKeyword("merg* pr pull fusion* everything comprehensive"), security && quality:
		return config.PreMerge
	case security && structure:
		return ""
	case security || hasKeyword("commit*"):
		return config.PreCommit
	case structure || hasKeyword("audit*") || quality && hasKeyword("project* proyecto* codebase repo*"):
		return config.QualityAudit
	case quality:
		return config.PreMerge
	}
	return ""
}
