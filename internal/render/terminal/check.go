package terminal

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/conclave/conclave/internal/i18n"
	"github.com/conclave/conclave/internal/render"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// FormatCheck formats a finished pre-built check as plain text, with file:line locations that editors can link.
func FormatCheck(envelope run.Envelope) (string, error) {
	result, err := run.ResultOf[run.PipelineResult](envelope)
	localizer := i18n.Language(result.Language)
	var lines []string
	for _, warning := range envelope.Warnings {
		lines = append(lines, localizer.Sprintf("Warning: %s", text.CollapseWhitespace(warning)))
	}
	shown, note := render.SelectFindings(envelope.RunID, result, false)
	var blocking, suppressions, advisory, hints []string
	for _, finding := range shown {
		switch {
		case finding.Blocking:
			blocking = append(blocking, render.FormatFinding(finding))
		case finding.IsSuppression():
			suppressions = append(suppressions, render.FormatFinding(finding))
		default:
			advisory = append(advisory, render.FormatFinding(finding))
		}
		if finding.Blocking && finding.Commit != "" {
			entry := text.CollapseWhitespace(finding.Fingerprint + " " + finding.Rule + " " + finding.File)
			hints = append(hints, localizer.Sprintf("To accept a finding in an earlier commit, add this line to %s: %s",
				".conclave-baseline", entry))
		}
	}
	// Blocking findings come last, so that they stay visible in a terminal.
	for _, group := range [][]string{
		append([]string{localizer.Sprintf("Advice:")}, advisory...),
		{"", note},
		append([]string{localizer.Sprintf("New suppressions:")}, suppressions...),
		append([]string{localizer.Sprintf("Blocking:")}, blocking...),
	} {
		if len(group) > 1 && group[1] != "" {
			lines = append(lines, strings.TrimSpace(strings.Join(group, "\n"))+"\n")
		}
	}
	for _, step := range result.Steps {
		lines = append(lines, fmt.Sprintf("%s %-22s %s", getStepIcon(step), step.Name,
			text.CollapseWhitespace(render.FormatStepOutcome(step, localizer))))
	}
	switch envelope.Status {
	case run.Completed:
		lines = append(lines, localizer.Sprintf("%s passed.", result.Workflow))
	case run.Rejected:
		lines = append(lines, localizer.Sprintf("%s rejected the code.", result.Workflow))
	default:
		lines = append(lines, localizer.Sprintf("%s could not check everything, which is not a pass.",
			cmp.Or(result.Workflow, envelope.Title)))
	}
	if len(blocking) > len(hints) {
		lines = append(lines, localizer.Sprintf(
			"To accept a finding, put `conclave:ignore RULE` in a comment on its line, or run `conclave baseline`."))
	}
	return text.StripControlCharacters(strings.Join(append(lines, hints...), "\n")) + "\n", err
}

func getStepIcon(step run.StepResult) string {
	if _, score := step.Figure(); step.Status == run.Completed && step.NotReviewed > 0 && score == nil {
		return "-"
	}
	return cmp.Or(map[run.Status]string{run.Completed: "✓", run.Rejected: "✗", run.Failed: "!"}[step.Status], "-")
}
