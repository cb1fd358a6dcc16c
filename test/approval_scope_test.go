package test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

func TestRetryOnAnotherProviderNeedsNewApproval(t *testing.T) {
	env := newScriptedEnv(t, responseScript{"routing": respondWithStatus(404)}, "openai", "anthropic")
	id := env.RunJSON(4, "govern", "Write to ana@example.com", "--provider", "openai").RunID
	env.RunJSON(3, "approve", id, "--yes", "--wait")
	env.RunJSON(3, "retry", id)
	env.Models.Reset()
	env.Models.Handle(responseScript{}.respond)

	review := env.RunJSON(4, "retry", id, "--provider", "anthropic").Review()

	assert.Contains(t, review.OnApprove, "goes to anthropic")
	assert.Empty(t, env.GetCalls())
	env.RunJSON(0, "approve", id, "--yes", "--wait")
}

func TestCriticalRetryWithHigherEstimateNeedsNewApproval(t *testing.T) {
	env := newScriptedEnv(t, responseScript{"": respondWithStatus(404)}, "openai")
	env.WriteConfig("hedge: false\ngovernance: {criticalCost: 0.001}\n" +
		"models: {openai/low: {price: {input: 1, output: 10}}, openai/high: {price: {input: 1, output: 100}}}")
	id := env.RunJSON(
		4,
		"govern",
		benignRequest,
		"--priority",
		"critical",
		"--model",
		"openai/low",
		"--max-cost",
		"50",
	).RunID
	env.RunJSON(3, "approve", id, "--yes", "--wait")
	env.RunJSON(3, "retry", id)

	assert.Equal(t, "critical priority", env.RunJSON(4, "retry", id, "--model", "openai/high").Review().Type)

	env.RunJSON(3, "approve", id, "--yes", "--wait")
	env.RunJSON(3, "retry", id)
}

func TestContextualPIIIsMaskedInTitleAndAudit(t *testing.T) {
	const table, values = "name,phone,ssn\nPriya Raman,4155550132,536228841\n", "Priya|Raman|4155550132|536228841"
	env := newScriptedEnv(t, nil, "openai")
	assert.NotRegexp(t, values, (&run.Govern{UserRequest: table}).Title())
	env.WriteFile("Priya Raman.csv", table)

	waiting := env.RunJSON(4, "govern", "Write to Priya Raman about 536228841", "--file", "Priya Raman.csv")
	id := waiting.RunID
	assert.NotRegexp(t, values, fmt.Sprint(waiting.Title, *waiting.Review()))
	revised := env.RunJSON(
		4,
		"revise",
		id,
		"--text",
		"Thank [PERSON_1] for 536228841",
		"--comment",
		"Ask Priya Raman",
		"--wait",
	)
	assert.Equal(t, "Thank [person] for [ssn]", revised.Title)
	env.RunJSON(1, "reject", id, "--comment", "Priya Raman objects", "--wait")

	record := env.RunJSON(1, "show", id)
	assert.NotRegexp(t, values, fmt.Sprint(record.Title, record.Error, record.Audit, env.Run("runs").Stdout))
}

func TestReviewedAnswerIsReleasedWithoutStepOutputs(t *testing.T) {
	env := newScriptedEnv(t, responseScript{
		"routing": respondWithText(
			`{"S1":{"rationale":"a choice","agent":"strategy:evaluate","options":["weekly","monthly"]}}`,
		),
	}, "openai")
	id := env.RunJSON(4, "govern", benignRequest, "--approve-answer").RunID

	result := decodeGovernance(t, env.RunJSON(0, "revise", id, "--text", "We ship on Tuesdays.", "--wait"))

	assert.Equal(t, "We ship on Tuesdays.", result.Output.Content)
	step := result.Execution.Results[0]
	assert.Empty(t, step.Content)
	assert.Contains(
		t,
		fmt.Sprint(env.NewMCPClient().Call("get_run", toolArgs{"runId": step.RunID})),
		"released only the answer",
	)
}

func TestCancellationRecordsActor(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	id := env.RunJSON(4, "govern", "Write to ana@example.com").RunID

	env.Run("cancel", id).RequireSuccess()
	env.RunJSON(4, "retry", id)
	env.NewMCPClient().Call("cancel_run", toolArgs{"runId": id})
	env.RunJSON(4, "retry", id)
	require.NoError(t, env.DialTemporal().Client.CancelWorkflow(env.NewContext(), id, ""))

	var actors []string
	env.WaitUntil("three cancellations", func() bool {
		actors = nil
		for _, entry := range filterAuditEntries(env.Run("show", id, "--json").DecodeEnvelope(), run.EventCancelled) {
			actors = append(actors, entry.Actor)
		}
		return len(actors) == 3
	})
	assert.Equal(t, []string{starter.UserName(), "an MCP client", "a Temporal client"}, actors)
}

func TestRetryKeepsBlockingFindingsAndRenewsApproval(t *testing.T) {
	t.Parallel()
	r := newRepositoryWithStub(t)
	r.WriteFile("a.ts", buggyScript)
	id := r.runSequence(4,
		"name: review, mcp: smart-reviewer, tool: review_file, params: {filePath: a.ts}",
		"name: first, approval: First, dependsOn: [review]",
		"name: deploy, mcp: stub, tool: act, dependsOn: [first]",
		"name: second, approval: Second, dependsOn: [first], params: {result: '${{ steps.review.data }}'}",
		"name: third, approval: Third, dependsOn: [second]").RunID
	r.RunJSON(4, "approve", id, "--yes", "--wait")
	r.RunJSON(4, "approve", id, "--yes", "--wait")
	r.Run("cancel", id).RequireSuccess()
	assert.Contains(t, r.RunJSON(4, "retry", id).Review().Reason, "third", "an unchanged result keeps its approval")
	r.Run("cancel", id).RequireSuccess()
	r.WriteFile("a.ts", "\n\n"+buggyScript)

	assert.Contains(t, r.RunJSON(4, "retry", id).Review().Reason, "second")

	assert.Equal(t, []string{"review rejected", "first completed", "deploy skipped", "second rejected", "third skipped"},
		decodePipelineRun(t, r.RunJSON(1, "reject", id, "--wait")).listStatuses())
}

func TestPlannerEffort(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	getPlannerEffort := func(args ...string) string {
		env.Models.Reset()
		env.Models.Handle(responseScript{}.respond)
		env.RunJSON(0, append([]string{"govern", benignRequest}, args...)...)
		return env.GetCalls("plan")[0].Effort
	}
	env.WriteConfig("effort: {planner: low}")

	assert.Equal(t, "low", getPlannerEffort())
	assert.Equal(t, "high", getPlannerEffort("--effort", "high"))
}

func TestToolStepInheritsModelsAndEffort(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "openai")
	r.WriteFile("a.ts", buggyScript)
	started, err := r.NewClient().Sequence(r.NewContext(), run.SequenceRequest{
		Common: run.Common{Models: []string{"openai/gpt-6-luna"}, Effort: run.EffortLow},
		Steps: []run.SequenceStep{
			{Name: "document", MCP: "doc-generator", Tool: "generate_jsdoc", Params: run.Params(`{"filePath":"a.ts"}`)},
		}})
	require.NoError(t, err)

	r.Run("show", started.RunID, "--wait")

	require.NotEmpty(t, r.GetCalls())
	for _, call := range r.GetCalls() {
		assert.Equal(t, []string{"gpt-6-luna", "low"}, []string{call.Model, call.Effort})
	}
}

func TestStrategyStepAttachesDiff(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "openai")
	r.commitFiles("notes.txt", "first\n")
	r.runGit("checkout", "-q", "-b", "topic")
	r.commitFiles("notes.txt", "first\ncommitted\n")
	r.WriteFile("notes.txt", "first\ncommitted\nuncommitted\n")
	getFirstCall := func(param string) fakeprovider.Call {
		r.Models.Reset()
		r.runSequence(0, "name: ask, strategy: council, params: {question: 'Safe?', fastMode: true, "+param+"}")
		return r.GetCalls()[0]
	}

	prompt := getFirstCall("diff: true").Prompt
	assert.Contains(t, prompt, "+uncommitted")
	assert.NotContains(t, prompt, "+committed")
	assert.Contains(t, getFirstCall("diffBase: main").Prompt, "+committed")
}
