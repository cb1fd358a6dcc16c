// Package render holds the plain text that the output formats in its subpackages share.
package render

import (
	"fmt"
	"strings"

	"github.com/conclave/conclave/internal/i18n"
	"github.com/conclave/conclave/run"
)

// maxAdvisoryFindings is the number of advisory findings that a summary shows.
const maxAdvisoryFindings = 20

// SelectFindings always includes blocking findings and new suppressions. note explains how to list the omitted ones.
func SelectFindings(id string, result run.PipelineResult, includeAll bool) (shown []run.Finding, note string) {
	localizer, advisoryCount := i18n.Language(result.Language), 0
	for _, finding := range result.Findings {
		isAdvisory := !finding.Blocking && !finding.IsSuppression()
		if isAdvisory {
			advisoryCount++
		}
		if includeAll || !isAdvisory || advisoryCount <= maxAdvisoryFindings {
			shown = append(shown, finding)
		}
	}
	switch hiddenCount := len(result.Findings) - len(shown); {
	case result.MoreFindings > 0:
		note = localizer.Sprintf("%d more findings are stored; `conclave output %s` has them all.",
			hiddenCount+result.MoreFindings, id)
	case hiddenCount > 0:
		note = localizer.Sprintf("... and %d more; `conclave show %s` lists them.", hiddenCount, id)
	}
	return shown, note
}

func FormatFinding(f run.Finding) string {
	if f.Classifier != "" {
		f.Message += " (" + f.Classifier + ")"
	}
	return strings.ReplaceAll(fmt.Sprintf("%s:%d: %s %s: %s", f.File, max(f.Line, 1), f.Severity, f.Rule, f.Message),
		"\n", " ")
}

func FormatStepOutcome(step run.StepResult, localizer i18n.Language) string {
	var parts []string
	if name, value := step.Figure(); value != nil {
		parts = append(parts, name+" "+strings.Trim(fmt.Sprint(value), "[]"))
	}
	if step.ChangedCoverage != nil {
		parts = append(parts, localizer.Sprintf("changed lines covered: %v%%", *step.ChangedCoverage))
	}
	if step.TestsSkipped > 0 {
		parts = append(parts, localizer.Sprintf("tests skipped: %d", step.TestsSkipped))
	}
	if step.Baselined > 0 {
		parts = append(parts, localizer.Sprintf("%d in the baseline", step.Baselined))
	}
	if step.NotReviewed > 0 {
		parts = append(parts, localizer.Sprintf("source files not reviewed: %d", step.NotReviewed))
	}
	if step.Preexisting > 0 {
		parts = append(parts, localizer.Sprintf("findings in unchanged files: %d", step.Preexisting))
	}
	if step.Suppressions > 0 {
		parts = append(parts, localizer.Sprintf("new suppressions: %d", step.Suppressions))
	}
	if step.Error != "" {
		parts = append(parts, step.Error)
	}
	return strings.Join(parts, "; ")
}
