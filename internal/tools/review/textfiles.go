package review

import (
	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/run"
)

// addConflicts adds a finding to r for each unresolved merge conflict in d.
func addConflicts(r fileReview, d toolkit.Document) fileReview {
	var matches []toolkit.Match
	for _, conflict := range syntax.FindConflicts(d.Path, d.Content) {
		match := toolkit.Match{Line: conflict.Line, EndLine: conflict.EndLine, Rule: "conflict-marker",
			Severity: run.High,
			Message:  "A merge conflict marker was left in; resolve the conflict."}
		if conflict.IsQuoted {
			match.Severity = run.Medium
		}
		matches = append(matches, match)
	}
	r.Findings = append(r.Findings, d.BuildFindings(matches)...)
	if r.Score != nil {
		r.Score = new(computeScore(r.Findings))
	}
	return r
}

// reviewData checks the syntax of JSON or YAML. Such a file has no score.
func reviewData(d toolkit.Document) fileReview {
	r := addConflicts(fileReview{FileResult: FileResult{Summary: Summary{File: d.Path}}}, d)
	// Markers would be reported again as a syntax error.
	for _, conflict := range r.Findings {
		if conflict.Severity == run.High {
			return r
		}
	}
	switch file := syntax.CheckData(d.Path, d.Content); {
	case file.Skipped != "":
		r.Skipped = toolkit.NewSkipReport(d.Path, file.Skipped).Skipped
	case file.Error != nil:
		match := toolkit.Match{Line: file.Error.Line, Rule: "syntax-error", Severity: run.Critical,
			Message: maskQuotedSecrets(file.Error.Message, d)}
		if syntax.IsDataSample(d.Path) {
			match.Severity = run.Medium
		}
		r.Findings = append(r.Findings, d.BuildFindings([]toolkit.Match{match})...)
	}
	return r
}
