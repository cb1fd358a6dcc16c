package assess

import (
	"cmp"
	"encoding/json"

	"github.com/conclave/conclave/internal/checks/plan"
	"github.com/conclave/conclave/internal/i18n"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// coverageResult holds the fields of measure_coverage's result that the gate reads.
type coverageResult struct {
	Coverage                  *float64
	Reason                    string
	TestsFailed, TestsSkipped int
	CommandFailed             bool
	Failures                  []struct{ Reason string }
	Unmeasured                []string
	CoverageLowerBound        float64
	Changed                   *struct {
		Coverage   *float64
		Unmeasured []string
		Uncovered  []struct{ File, Lines string }
	}
}

// evaluateCoverage sets the status, reason and counts of assessment from the result of measure_coverage.
func evaluateCoverage(assessment *plan.Assessment, data json.RawMessage, step plan.Step, l i18n.Language) {
	var result coverageResult
	_ = json.Unmarshal(data, &result) // A result with another schema leaves Coverage nil.
	assessment.TestsSkipped = result.TestsSkipped
	if result.Changed != nil {
		assessment.ChangedCoverage = result.Changed.Coverage
	}
	assessment.Status, assessment.Reason = result.compareWithMinimums(step, l)
}

func (r coverageResult) compareWithMinimums(step plan.Step, l i18n.Language) (status run.Status, reason string) {
	reason = l.TranslateToolMessage(text.TruncateLine(r.Reason, 1000))
	switch {
	case r.TestsFailed > 0 || r.CommandFailed:
		reason = cmp.Or(reason, l.Sprintf("some tests failed"))
		// A CI log is all that remains of the run, so it needs the failed test's output.
		if len(r.Failures) > 0 && r.Failures[0].Reason != "" {
			reason += ": " + text.TruncateLine(r.Failures[0].Reason, 600)
		}
		return run.Rejected, reason
	case r.Coverage == nil:
		reason = cmp.Or(reason, l.Sprintf("the result has no coverage value"))
		return run.Failed, l.Sprintf("coverage was not measured: %s", reason)
	case *r.Coverage < step.MinCoverage:
		return run.Rejected, l.Sprintf("coverage is %v%%, below the minimum of %v%%", *r.Coverage, step.MinCoverage)
	case step.RequiresAllSuites && len(r.Unmeasured) > 0 && r.CoverageLowerBound < step.MinCoverage:
		return run.Failed, formatUnmeasuredReason("minCoverage", r.Unmeasured, l)
	case step.MinChangedCoverage == 0:
	case r.Changed == nil:
		return run.Failed, l.Sprintf("the result has no coverage of changed lines")
	case r.Changed.Coverage != nil && *r.Changed.Coverage < step.MinChangedCoverage:
		var locations []string
		for _, uncovered := range r.Changed.Uncovered {
			locations = append(locations, uncovered.File+":"+uncovered.Lines)
		}
		return run.Rejected, l.Sprintf("coverage of changed lines is %v%%, below the minimum of %v%%; not covered: %s",
			*r.Changed.Coverage, step.MinChangedCoverage, l.FormatList(locations))
	case len(r.Changed.Unmeasured) > 0:
		return run.Failed, formatUnmeasuredReason("minChangedCoverage", r.Changed.Unmeasured, l)
	}
	return run.Completed, ""
}

func formatUnmeasuredReason(setting string, files []string, l i18n.Language) string {
	return l.Sprintf("%s needs the coverage of %s, which was not measured: set checks.test or checks.coverageExclude",
		setting, l.FormatList(files))
}
