package plan

import (
	"cmp"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/run"
)

// setCoverageMinimums sets the minimums of the coverage step, and reports whether the tests must run.
func (p *Plan) setCoverageMinimums(step *Step, request *run.CheckRequest, checks config.Checks) (isNeeded bool) {
	step.MinCoverage = *cmp.Or(request.MinCoverage, new(checks.GetMinCoverage()))
	step.RequiresAllSuites = step.MinCoverage > 0 && cmp.Or(request.MinCoverage, checks.MinCoverage) != nil
	minChanged := *cmp.Or(request.MinChangedCoverage, new(checks.GetMinChangedCoverage()))
	if request.BaseRef != "" {
		step.MinChangedCoverage = minChanged
	} else if minChanged > 0 {
		p.Warnings = append(p.Warnings,
			p.Language.Sprintf("The minimum coverage of changed lines was not applied: the check has no base."))
	}
	// With checks.test or checks.minChangedCoverage, a failed test must block even if no minimum applies.
	requiresTests := request.MinCoverage == nil && (checks.Test != nil || minChanged > 0)
	if step.MinCoverage == 0 && step.MinChangedCoverage == 0 && !requiresTests {
		p.Warnings = append(p.Warnings, p.Language.Sprintf("The tests were not run: the minimum coverage is 0."))
		return false
	}
	return true
}
