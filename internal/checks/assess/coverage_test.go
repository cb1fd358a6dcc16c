package assess

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/checks/plan"
	"github.com/conclave/conclave/internal/i18n"
	"github.com/conclave/conclave/run"
)

func TestEvaluateCoverage(t *testing.T) {
	for name, c := range map[string]struct {
		result         string
		expectedStatus run.Status
		expectedReason string
	}{
		"both minimums met":          {`{"coverage": 70, "changed": {"coverage": 80}}`, run.Completed, ""},
		"no executable line changed": {`{"coverage": 70, "changed": {"coverage": null}}`, run.Completed, ""},
		"total too low":              {`{"coverage": 69.99, "changed": {}}`, run.Rejected, "coverage is 69.99%"},
		"changed lines too low": {
			`{"coverage": 90, "changed": {"coverage": 79, "uncovered": [{"file": "a.go", "lines": "3-5"}]}}`,
			run.Rejected, "not covered: a.go:3-5",
		},
		"failed test": {
			`{"testsFailed": 1, "reason": "1 failed", "failures": [{"reason": "expected 2"}]}`,
			run.Rejected, "1 failed: expected 2",
		},
		"unmeasured suite": {`{"coverage": 100, "unmeasured": ["A.java"], "changed": {}}`, run.Failed,
			"minCoverage needs the coverage of A.java"},
		"lower bound below the minimum": {
			`{"coverage": 100, "unmeasured": ["A.java"], "coverageLowerBound": 69.99, "changed": {}}`, run.Failed,
			"minCoverage needs the coverage of A.java"},
		"lower bound meets the minimum": {
			`{"coverage": 100, "unmeasured": ["A.java"], "coverageLowerBound": 70, "changed": {}}`, run.Completed, ""},
		"unmeasured changed file": {`{"coverage": 100, "changed": {"unmeasured": ["A.java"]}}`, run.Failed,
			"minChangedCoverage needs the coverage of A.java"},
		"failed command":             {`{"commandFailed": true, "reason": "code 2"}`, run.Rejected, "code 2"},
		"not measured":               {`{"coverage": null, "reason": "stale"}`, run.Failed, "not measured: stale"},
		"changed lines not reported": {`{"coverage": 100}`, run.Failed, "no coverage of changed lines"},
	} {
		t.Run(name, func(t *testing.T) {
			var assessment plan.Assessment
			step := plan.Step{MinCoverage: 70, MinChangedCoverage: 80, RequiresAllSuites: true}
			evaluateCoverage(&assessment, json.RawMessage(c.result), step, i18n.English)
			assert.Equal(t, c.expectedStatus, assessment.Status)
			assert.Contains(t, assessment.Reason, c.expectedReason)
		})
	}
}
