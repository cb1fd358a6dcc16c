package render

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/run"
)

func TestSelectFindings(t *testing.T) {
	blocking := run.Finding{File: "last.go", Blocking: true}
	findings := append(make([]run.Finding, maxAdvisoryFindings+2), blocking)
	t.Run("truncates only advisory findings", func(t *testing.T) {
		shown, note := SelectFindings("id", run.PipelineResult{Findings: findings}, false)
		assert.Len(t, shown, maxAdvisoryFindings+1)
		assert.Contains(t, shown, blocking)
		assert.Contains(t, note, "2 more; `conclave show id`")
	})
	t.Run("counts stored findings", func(t *testing.T) {
		shown, note := SelectFindings("id", run.PipelineResult{Findings: findings, MoreFindings: 5}, true)
		assert.Equal(t, findings, shown)
		assert.Contains(t, note, "5 more findings are stored")
	})
}

func TestFormatFinding(t *testing.T) {
	finding := run.Finding{File: "a.go", Severity: run.Low, Rule: "secret", Message: "one\ntwo", Classifier: "test"}
	assert.Equal(t, "a.go:1: low secret: one two (test)", FormatFinding(finding))
}
