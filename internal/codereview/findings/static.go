package findings

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/conclave/conclave/internal/codereview"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/tools/registry"
	"github.com/conclave/conclave/internal/tools/spec"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/run"
)

// RunStaticChecks returns what the security scanner and the reviewer report on the added lines, without the rules on
// style, most severe first.
func (s *Source) RunStaticChecks(ctx context.Context) (findings []run.Finding, err error) {
	addedLines := map[string]map[int]bool{}
	for path, hunks := range s.hunksByPath {
		if lines := codereview.ListAddedLines(hunks); len(lines) > 0 {
			addedLines[path] = lines
		}
	}
	if len(addedLines) == 0 {
		return nil, nil
	}
	env := toolkit.Env{Workspace: s.project}
	env.Staged = func(path string) ([]byte, bool, error) {
		data, err := s.readUnmasked(path)
		return data, true, err
	}
	arguments, err := json.Marshal(map[string]any{"filePaths": slices.Sorted(maps.Keys(addedLines))})
	if err != nil {
		return nil, err
	}
	styleRules := []string{"complexity", "nesting", "long-function"}
	tools := [][2]string{{spec.SecurityScanner.Name, "scan_files"}, {spec.SmartReviewer.Name, "batch_review"}}
	for _, tool := range tools {
		var report toolkit.Report
		output, err := registry.CallTool(ctx, tool[0], tool[1], env, arguments)
		if err == nil {
			err = json.Unmarshal(output, &report)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", tool[0], err)
		}
		for _, finding := range report.Findings {
			if !slices.Contains(styleRules, finding.Rule) &&
				hasLineIn(addedLines[finding.File], finding.Line, finding.EndLine) {
				finding.Message, _ = secrets.Mask(finding.Message, s.keys...)
				findings = append(findings, finding)
			}
		}
	}
	slices.SortStableFunc(findings, func(a, b run.Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
	return findings, nil
}

func hasLineIn(lines map[int]bool, startLine, endLine int) bool {
	for line := startLine; line <= max(startLine, endLine); line++ {
		if lines[line] {
			return true
		}
	}
	return false
}
