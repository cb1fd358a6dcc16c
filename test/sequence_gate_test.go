package test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestConditionWithTypeMismatchFailsStep(t *testing.T) {
	t.Parallel()
	r := newRepository(t)

	result := r.runSequence(3,
		`name: lint, run: [git, version]`,
		`name: ask, approval: "Deploy?", if: '${{ steps.lint.data.exitCode == "0" }}'`,
		`name: deploy, dependsOn: [ask], run: [git, version]`)

	assert.Equal(t, []string{"lint completed", "ask failed", "deploy skipped"}, result.listStatuses())
	assert.Contains(t, result.Error, "ask: if: cannot compare number with string")
}

func TestUndecidedGateSkipsDependents(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "openai")

	result := r.runSequence(0,
		`name: scan, if: false, run: [git, version]`,
		`name: govern, strategy: govern, params: {userRequest: "Assess ${{ steps.scan.data.stdout }}"}`,
		`name: deploy, dependsOn: [govern], run: [git, version]`,
		`name: announce, dependsOn: [deploy], run: [git, version]`,
		`name: ask, approval: "Merge?", if: "${{ steps.scan.data.exitCode != 0 }}"`,
		`name: merge, dependsOn: [ask], run: [git, version]`,
		`name: waived, approval: "Tag?", `+
			`if: '${{ steps.scan.status != "skipped" && steps.scan.data.exitCode != 0 }}'`,
		`name: tag, dependsOn: [waived], run: [git, version]`)

	assert.Equal(t, []string{"scan skipped", "govern skipped", "deploy skipped", "announce skipped", "ask skipped",
		"merge skipped", "waived skipped", "tag completed"}, result.listStatuses())
	assert.Empty(t, r.GetCalls())
}

func TestRetryRepeatsGovernStepWhoseInputChanged(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "openai")
	r.WriteFile("a.ts", buggyScript)
	id := r.runSequence(4,
		`name: review, mcp: smart-reviewer, tool: review_file, params: {filePath: a.ts}`,
		`name: govern, strategy: govern, `+
			`params: {requiresHumanApproval: true, userRequest: "Assess ${{ steps.review.data.findings }}"}`,
		`name: last, approval: "Merge?", dependsOn: [govern]`).RunID
	require.Contains(t, r.RunJSON(4, "approve", id, "--yes", "--wait").Review().Reason, "last")
	r.Run("cancel", id).RequireSuccess()
	callCount := len(r.GetCalls())

	assert.Contains(t, r.RunJSON(4, "retry", id).Review().Reason, "last", "an unchanged request keeps its approval")
	assert.Len(t, r.GetCalls(), callCount)
	r.Run("cancel", id).RequireSuccess()
	r.WriteFile("a.ts", "\n\n"+buggyScript)

	assert.NotEmpty(t, r.RunJSON(4, "retry", id).Review().RunID, "the open review is the governed child run's")
	assert.Equal(t, []string{"review rejected", "govern rejected", "last skipped"},
		decodePipelineRun(t, r.RunJSON(1, "reject", id, "--wait")).listStatuses())
}
