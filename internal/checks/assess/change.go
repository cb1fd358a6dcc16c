package assess

import (
	"context"
	"encoding/json"

	"github.com/conclave/conclave/internal/checks/gate"
	"github.com/conclave/conclave/internal/checks/plan"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/tools/registry"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/run"
)

// changeReview is a step's findings, evaluated against the git changes.
type changeReview struct {
	gate.Verdict
	suppressions []run.Finding
	skipped      []toolkit.Skipped
}

func reviewChange(ctx context.Context, step plan.Step, result map[string]json.RawMessage, findings []run.Finding,
	target *gate.Target, rules config.Checks) (review changeReview, err error) {
	isPrebuiltScan := step.Headline != "" && step.Spec.MCP == scannerServer
	if isPrebuiltScan {
		if review.suppressions, err = target.ListNewSuppressions(); err != nil {
			return review, err
		}
	}
	if isPrebuiltScan && step.Spec.Tool == "scan_project" && !step.Configured {
		removed, err := target.FindRemovedSecrets(ctx, scanFiles, findings)
		if err != nil {
			return review, err
		}
		findings = append(findings, removed...)
		unscanned, err := target.ListUnscannedFiles(ctx)
		if err != nil {
			return review, err
		}
		review.addSkipped(unscanned, "outside the sparse checkout")
	}
	findings, filtered, err := target.DropFilteredFindings(ctx, findings)
	if err != nil {
		return review, err
	}
	review.addSkipped(filtered, "output of a git filter")
	policy := gate.Policy{Checks: rules, Advisory: step.Spec.Advisory, Cycles: listCycles(result)}
	review.Verdict, err = target.EvaluateFindings(findings, policy)
	if rules.BlocksSuppressions() {
		for i := range review.suppressions {
			review.suppressions[i].Blocking = true
		}
		review.Blocking += len(review.suppressions)
	}
	return review, err
}

func (r *changeReview) addSkipped(files []string, reason string) {
	for _, file := range files {
		r.skipped = append(r.skipped, toolkit.Skipped{File: file, Reason: reason})
	}
}

func listCycles(result map[string]json.RawMessage) (cycles [][]string) {
	var groups []struct{ Members []string }
	_ = json.Unmarshal(result["circularDependencies"], &groups) // Only the architecture analysis has the field.
	for _, group := range groups {
		cycles = append(cycles, group.Members)
	}
	return cycles
}

// scanFiles is a gate.ScanFunc that calls the built-in scanner.
func scanFiles(ctx context.Context, env toolkit.Env, paths []string) ([]run.Finding, error) {
	arguments, err := json.Marshal(map[string]any{"filePaths": paths})
	if err != nil {
		return nil, err
	}
	data, err := registry.CallTool(ctx, scannerServer, "scan_files", env, arguments)
	if err != nil {
		return nil, err
	}
	var report toolkit.Report
	err = json.Unmarshal(data, &report)
	return report.Findings, err
}
