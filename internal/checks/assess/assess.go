// Package assess converts a tool's result into a step's outcome, and adapts the servers that replace built-in ones.
package assess

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/checks/gate"
	"github.com/conclave/conclave/internal/checks/plan"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/i18n"
	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/spec"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/run"
)

const (
	maxWarnings                   = 10
	reviewerServer, scannerServer = "smart-reviewer", "security-scanner"
)

// EvaluateResult evaluates the result of a built-in server or its replacement. Other servers' results have no known
// schema and are assessed as Completed.
func EvaluateResult(ctx context.Context, step plan.Step, data json.RawMessage, target *gate.Target,
	rules config.Checks, l i18n.Language) (plan.Assessment, error) {
	if !slices.Contains(spec.ListServerNames(), step.Spec.MCP) {
		return plan.Assessment{Status: run.Completed}, nil
	}
	var result map[string]json.RawMessage
	_ = json.Unmarshal(data, &result) // A non-object result leaves the map empty.
	findings, err := parseFindings(result, target.Env)
	requiresFindings := step.Headline != "" && (step.Spec.MCP == reviewerServer || step.Spec.MCP == scannerServer)
	if err != nil && requiresFindings {
		return plan.Assessment{
			Status: run.Failed,
			Reason: l.Sprintf("the server's result has no findings array, so it cannot be evaluated"),
		}, nil
	}
	review, err := reviewChange(ctx, step, result, findings, target, rules)
	if err != nil {
		return plan.Assessment{}, err
	}
	verdict, findingCount := review.Verdict, len(review.Findings)
	verdict.Findings = run.SortFindings(append(verdict.Findings, review.suppressions...))
	for i, finding := range verdict.Findings {
		verdict.Findings[i].Message = translateFinding(finding, l)
	}
	assessment := plan.Assessment{Status: run.Completed, Headline: extractHeadline(step.Headline, result, findingCount),
		Findings: verdict.Findings, Blocking: verdict.Blocking, Baselined: verdict.Baselined}
	skipped := listSkippedFiles(step.Spec, result, review.skipped)
	assessment.Warnings = collectWarnings(step.Spec, result, skipped, l)
	assessment.Preexisting, assessment.Suppressions = verdict.Preexisting, len(review.suppressions)
	if step.Spec.MCP == reviewerServer {
		assessment.NotReviewed = len(skipped)
	}
	if verdict.Excluded > 0 {
		assessment.Warnings = append(
			assessment.Warnings,
			step.Spec.Name+": "+l.Sprintf("findings excluded by checks.exclude: %d", verdict.Excluded),
		)
	}
	switch {
	case verdict.Blocking == 1:
		assessment.Status, assessment.Reason = run.Rejected, l.Sprintf("1 blocking finding")
	case verdict.Blocking > 1:
		assessment.Status, assessment.Reason = run.Rejected, l.Sprintf("%d blocking findings", verdict.Blocking)
	case step.Spec.Tool == "measure_coverage" && !step.Spec.Advisory:
		evaluateCoverage(&assessment, data, step, l)
	case string(result["success"]) == "false":
		assessment.Status, assessment.Reason = run.Failed, l.Sprintf(
			"the tool reported success: false; see the step's data",
		)
	}
	return assessment, nil
}

// translateFinding translates a finding's message. A parser's error text is not translated.
func translateFinding(finding run.Finding, l i18n.Language) string {
	if !l.IsEnglish() && finding.Rule == "syntax-error" {
		return l.Sprintf("Syntax error: %s", finding.Message)
	}
	return l.TranslateToolMessage(finding.Message)
}

func parseFindings(result map[string]json.RawMessage, project toolkit.Env) (findings []run.Finding, err error) {
	if err := json.Unmarshal(result["findings"], &findings); err != nil || findings == nil {
		return nil, errors.New("result has no findings array")
	}
	for i := range findings {
		finding := &findings[i]
		finding.File, finding.Message = project.Rel(finding.File), text.TruncateLine(finding.Message, 1000)
		finding.Severity = run.Severity(strings.ToLower(string(finding.Severity)))
		switch {
		case finding.Severity == "info":
			finding.Severity = run.Low
		case finding.Severity == "warning":
			finding.Severity = run.Medium
		case finding.Severity.Rank() == 0:
			finding.Severity = run.High
		}
	}
	return findings, nil
}

// listSkippedFiles merges the files skipped by the tool and by the gate.
func listSkippedFiles(
	step run.SequenceStep,
	result map[string]json.RawMessage,
	skippedByGate []toolkit.Skipped,
) []toolkit.Skipped {
	var skipped []toolkit.Skipped
	_ = json.Unmarshal(result["skipped"], &skipped) // The field is optional for a replacement server.
	// The gate's reason replaces the tool's.
	gateFiles := map[string]bool{}
	for _, file := range skippedByGate {
		gateFiles[file.File] = true
	}
	return append(slices.DeleteFunc(skipped, func(file toolkit.Skipped) bool {
		// The reviewer's skipped non-source files, such as a README or an image, are not reported.
		isSource := syntax.DetectLanguage(file.File) != "" || syntax.IsUnsupportedCode(file.File)
		return gateFiles[file.File] || step.MCP == reviewerServer && !isSource
	}), skippedByGate...)
}

func collectWarnings(step run.SequenceStep, result map[string]json.RawMessage, skipped []toolkit.Skipped,
	l i18n.Language) (warnings []string) {
	_ = json.Unmarshal(result["warnings"], &warnings) // The field is optional for a replacement server.
	byReason := map[string][]string{}
	for _, file := range skipped {
		byReason[file.Reason] = append(byReason[file.Reason], file.File)
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		warnings = append(
			warnings,
			l.Sprintf("not analysed (%s): %s", l.TranslateToolMessage(reason), l.FormatList(byReason[reason])),
		)
	}
	if omittedCount := len(warnings) - maxWarnings; omittedCount > 0 {
		warnings = append(warnings[:maxWarnings], l.Sprintf("%d more warnings are in the step's data", omittedCount))
	}
	for i, warning := range warnings {
		warnings[i] = step.Name + ": " + text.TruncateLine(warning, 600)
	}
	return warnings
}

// extractHeadline returns the metric called name, taken from the tool's result or from the count of findings.
func extractHeadline(name string, result map[string]json.RawMessage, findings int) (headline run.Headline) {
	var metric any
	switch name {
	case "":
		return headline
	case "issues", "findings":
		metric = findings
	case "score":
		metric = result["avgScore"]
	case "circular":
		metric = result["count"]
	default:
		metric = result[name]
	}
	const maxHeadlineBytes = 2000 // A configured server can return a value of any size.
	if encoded, err := json.Marshal(map[string]any{name: metric}); err == nil && len(encoded) <= maxHeadlineBytes {
		_ = json.Unmarshal(encoded, &headline) // Headline's fields accept any JSON value.
	}
	return headline
}
