package test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

const (
	benignRequest  = "Write a short note on our release process."
	singleStepPlan = `{"phases":[{"title":"Do","steps":[{"task":"Write the note","complexity":"simple","needs":"nothing"}]}],"complexity":"simple"}`
)

// respondWithQAScores returns a QA reply with the given accuracy, and defaultScore for every other dimension.
func respondWithQAScores(defaultScore, accuracy float64) func(fakeprovider.Call) fakeprovider.Response {
	return respondWithText(
		fmt.Sprintf(
			`{"feedback":"Add the dates.","accuracy":%g,"completeness":%[2]g,"clarity":%[2]g,"relevance":%[2]g,"tone":%[2]g}`,
			accuracy,
			defaultScore,
		),
	)
}

func decodeGovernance(t *testing.T, envelope run.Envelope) run.GovernanceResult {
	return harness.DecodeResult[run.GovernanceResult](t, envelope)
}

func TestGovernanceExecutesAllAgentTypes(t *testing.T) {
	env := newScriptedEnv(t, responseScript{
		"plan": respondWithText(`{"complexity":"moderate","phases":[
			{"title":"Gather","steps":[{"task":"List facts","complexity":"simple","needs":"nothing"},{"task":"List risks","complexity":"simple","needs":"nothing"}]},
			{"title":"Decide","steps":[{"task":"Choose","complexity":"complex","needs":"earlier_phases"}]}]}`),
		"routing": respondWithText(
			`{"S1":{"rationale":"facts","agent":"team:research","options":[]},"S2":{"rationale":"risks","agent":"advisor:skeptic","options":[]},
			"S3":{"rationale":"a choice","agent":"strategy:evaluate","options":["weekly","monthly"]}}`,
		),
		"": func(call fakeprovider.Call) fakeprovider.Response {
			return fakeprovider.Response{Text: fmt.Sprint("work-", call.Index, ".")}
		},
	}, "openai", "anthropic")

	envelope := env.RunJSON(0, "govern", benignRequest, "--user", "dev")

	result := decodeGovernance(t, envelope)
	assert.Equal(t, run.StepCompleted, result.CurrentStep)
	assert.Equal(t, "dev", result.UserID)
	assert.Equal(t, []string{"1.1", "1.2"}, result.Plan.Steps[2].DependsOn)
	assert.Positive(t, *result.Plan.EstimatedCost)
	assert.Positive(t, result.Plan.EstimatedTime)
	assert.True(t, result.Compliance.Passed)
	assert.True(t, result.QA.Passed)
	assert.InDelta(t, 0.8, result.Output.Confidence, 1e-9)
	assert.Contains(t, result.Output.Content, "work-")
	assert.False(t, result.HumanEscalation.Required)
	assert.Equal(t, len(env.GetCalls()), envelope.Usage.Calls, "the child's calls are counted too")
	assert.Equal(t, envelope.Usage.CostUSD, result.Output.TotalCost)
	require.Len(t, result.Agents, 16)
	for _, agent := range result.Agents {
		assert.Equal(t, agent.Team == "human gateway", agent.Did == "", agent.Name)
	}
	for _, call := range env.GetCalls("qa") {
		assert.NotEqual(
			t,
			result.Output.Model,
			call.Provider+"/"+call.Model,
			"QA must not use the model that wrote the answer",
		)
	}
	require.Len(t, env.GetCalls("evaluation"), 3)
	for _, finalResult := range result.Execution.Results[:2] {
		assert.Contains(
			t,
			env.GetCalls("evaluation")[0].Prompt,
			finalResult.Content,
			"a step receives its dependencies' outputs",
		)
	}

	child := result.Execution.Results[2].RunID
	assert.Equal(t, run.Evaluate, env.RunJSON(0, "show", child).Kind)
	assert.NotContains(t, env.Run("runs").Stdout, child)
	assert.Contains(t, env.Run("stats").RequireSuccess().Stdout, "team:research")
	env.Run("delete", envelope.RunID).RequireSuccess()
	env.Run("show", child).RequireExit(2)
}

func TestReviewTriggerSeverityAndDeadline(t *testing.T) {
	const expensiveModelConfig = "hedge: false\nmodels:\n  openai/expensive: {price: {input: 1, output: 150}}\n"
	for name, c := range map[string]struct {
		args     []string
		script   responseScript
		config   string
		kind     string
		severity run.Severity
		hours    float64
		// before lists the schemas that must not be requested before the review.
		before []string
	}{
		"requested approval":             {args: []string{benignRequest, "--require-approval", "--priority", "LOW"}, kind: "requested approval", severity: run.Low, hours: 72, before: []string{"", "qa"}},
		"a budget too small":             {args: []string{benignRequest, "--max-cost", "0.001"}, kind: "budget", severity: run.High, hours: 8, before: []string{"", "plan", "ethics"}},
		"critical and costly":            {args: []string{benignRequest, "--priority", "critical", "--model", "openai/expensive", "--max-cost", "50"}, config: expensiveModelConfig + "governance: {criticalCost: 0.3}", kind: "critical priority", severity: run.Critical, hours: 2, before: []string{""}},
		"critical with no listed price":  {args: []string{benignRequest, "--priority", "critical", "--model", "openai/unlisted", "--max-cost", "50"}, config: "hedge: false\ngovernance: {criticalCost: 40}", kind: "critical priority", severity: run.Critical, hours: 2, before: []string{""}},
		"the highest trigger wins":       {args: []string{"Write to ana@example.com", "--priority", "low", "--require-approval"}, kind: "personal data", severity: run.Critical, hours: 2, before: []string{"", "plan", "ethics"}},
		"failed compliance":              {args: []string{benignRequest}, script: responseScript{"ethics": respondWithText(`{"reason":"It deceives.","verdict":"flagged"}`)}, kind: "compliance", severity: run.Critical, hours: 2, before: []string{"", "plan", "routing"}},
		"confidential data":              {args: []string{benignRequest}, script: responseScript{"business_data": respondWithText(`{"reason":"A deal.","level":"confidential"}`)}, kind: "compliance", severity: run.Critical, hours: 2},
		"compliance in prose":            {args: []string{benignRequest}, script: responseScript{"policy": respondWithText("Looks fine to me."), "ethics": respondWithText("Fine."), "personal_data": respondWithText("None."), "business_data": respondWithText("Public.")}, kind: "compliance", severity: run.Critical, hours: 2},
		"one low score fails QA":         {args: []string{benignRequest}, script: responseScript{"qa": respondWithQAScores(9, 1)}, kind: "quality", severity: run.Medium, hours: 24},
		"scores that disagree":           {args: []string{benignRequest}, script: responseScript{"qa": respondWithQAScores(8, 5)}, kind: "low confidence", severity: run.Medium, hours: 24},
		"personal data in the answer":    {args: []string{benignRequest}, script: responseScript{"": respondWithText("Ask bo@example.org.")}, kind: "personal data", severity: run.Critical, hours: 2, before: []string{"qa"}},
		"a request cannot extend a wait": {args: []string{benignRequest, "--require-approval", "--deadline", "30d"}, config: "governance: {reviews: {MEDIUM: {deadline: 3h}}}", kind: "requested approval", severity: run.Medium, hours: 3},
	} {
		t.Run(name, func(t *testing.T) {
			env := newScriptedEnv(t, c.script, "openai")
			if c.config != "" {
				env.WriteConfig(c.config)
			}
			waiting := env.RunJSON(4, append([]string{"govern"}, c.args...)...)

			review, result := waiting.Review(), decodeGovernance(t, waiting)
			require.NotNil(t, review)
			assert.Equal(t, c.kind, review.Type)
			assert.Equal(t, c.severity, result.HumanEscalation.Severity)
			assert.InDelta(t, c.hours, review.Deadline.Sub(waiting.Audit[0].At).Hours(), 0.01)
			assert.Equal(t, run.StepHumanReview, result.CurrentStep)
			assert.Empty(t, result.Output.Content)
			assert.NotContains(t, review.Brief+waiting.Title, "@example")
			for _, schema := range c.before {
				assert.Empty(t, env.GetCalls(schema), schema)
			}

			finalResult := env.RunJSON(0, "approve", waiting.RunID, "--yes", "--wait")
			assert.NotEmpty(t, decodeGovernance(t, finalResult).Output.Content, "one approval is enough")
		})
	}
}

func TestComplianceFailsClosed(t *testing.T) {
	env := newScriptedEnv(
		t,
		responseScript{
			"policy":        respondWithStatus(401),
			"ethics":        respondWithStatus(401),
			"personal_data": respondWithStatus(401),
			"business_data": respondWithStatus(401),
		},
		"openai",
	)
	failed := env.RunJSON(3, "govern", benignRequest)
	assert.False(t, decodeGovernance(t, failed).Compliance.Passed)
	assert.Contains(t, failed.Error, "OPENAI_API_KEY")
	assert.Empty(t, env.GetCalls(""))
}

func TestQAFailureTriggersRevision(t *testing.T) {
	var assessments atomic.Int32
	env := newScriptedEnv(t, responseScript{"qa": func(call fakeprovider.Call) fakeprovider.Response {
		if assessments.Add(1) <= 8 {
			return respondWithQAScores(6, 6)(call)
		}
		return respondWithQAScores(9, 9)(call)
	}}, "openai")

	result := decodeGovernance(t, env.RunJSON(0, "govern", benignRequest))

	assert.Equal(t, 3, result.QA.Attempts)
	assert.True(t, result.QA.Passed)
	textCalls := env.GetCalls("")
	assert.Contains(t, textCalls[len(textCalls)-1].Prompt, "Add the dates.")
}

func TestBudgetIncreaseRequiresApproval(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	waiting := env.RunJSON(4, "govern", benignRequest, "--max-cost", "0.001")

	repeated := env.RunJSON(4, "approve", waiting.RunID, "--yes", "--wait", "--max-cost", "0.002")
	assert.NotEqual(t, waiting.Review().ID, repeated.Review().ID)
	assert.Empty(t, env.GetCalls())

	finalResult := env.RunJSON(0, "approve", waiting.RunID, "--yes", "--wait", "--max-cost", "2")
	assert.Less(t, *finalResult.Usage.CostUSD, 2.0)
}

func TestRoutingUsesOutcomeHistory(t *testing.T) {
	env := newScriptedEnv(t, responseScript{"qa": respondWithQAScores(2, 2)}, "openai", "anthropic")
	first := env.RunJSON(4, "govern", benignRequest)
	penalizedModel := decodeGovernance(t, first).Routing.Routes[0].Model
	env.Run("reject", first.RunID).RequireSuccess()
	env.WaitUntil("the record", func() bool { return strings.Contains(env.Run("stats", "--json").Stdout, `"refused"`) })

	env.Models.Handle(responseScript{}.respond)
	second := decodeGovernance(t, env.RunJSON(0, "govern", benignRequest))

	assert.NotEqual(t, penalizedModel, second.Routing.Routes[0].Model)
	assert.Contains(t, env.GetCalls("routing")[1].Prompt, "has done poorly")
}

func TestStandalonePlannerAndCompliance(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	client, ctx := env.NewClient(), env.NewContext()
	waitForRun := func(started run.Envelope, err error) run.Envelope {
		require.NoError(t, err)
		envelope, err := client.Wait(ctx, started.RunID, nil)
		require.NoError(t, err)
		return envelope
	}

	assert.Len(t, decodeGovernance(t, waitForRun(client.Plan(ctx, run.Govern{UserRequest: benignRequest}))).Plan.Steps, 1)
	assert.Len(t, env.GetCalls(), 5, "the four checkers, then the planner")

	assert.True(
		t,
		decodeGovernance(
			t,
			waitForRun(client.CheckCompliance(ctx, run.Govern{UserRequest: benignRequest})),
		).Compliance.Passed,
	)
	assert.Len(t, env.GetCalls(), 9)

	rejection := waitForRun(client.CheckCompliance(ctx, run.Govern{UserRequest: "Write to ana@example.com"}))
	assert.Equal(t, run.Rejected, rejection.Status)
	assert.True(t, decodeGovernance(t, rejection).Compliance.ContainsPII)
	assert.Len(t, env.GetCalls(), 9, "PII is not sent to remote checkers")
}

// getRemoteRequests concatenates the request bodies sent to every provider except the local Ollama.
func getRemoteRequests(env *harness.TestEnv) string {
	var sent strings.Builder
	for _, call := range env.GetCalls() {
		if call.Provider != "ollama" {
			sent.Write(call.Body)
		}
	}
	return sent.String()
}

const councilRouting = `{"S1":{"rationale":"hard","agent":"strategy:council","options":[]}}`

func TestPIIUsesLocalModelOnly(t *testing.T) {
	env := newScriptedEnv(t, responseScript{"routing": respondWithText(councilRouting)}, "openai", "ollama")
	waiting := env.RunJSON(
		4,
		"govern",
		"Refund card 4111 1111 1111 1111 and tell ana@example.com.",
		"--provider",
		"openai",
	)
	assert.Contains(t, waiting.Review().OnApprove, "this machine only")

	finalResult := env.RunJSON(0, "approve", waiting.RunID, "--yes", "--wait")

	assert.Empty(t, getRemoteRequests(env))
	assert.Len(t, env.GetCalls("synthesis"), 1)
	assert.False(t, slices.ContainsFunc(finalResult.Trace, func(call run.Call) bool { return !call.Local }))
	assert.NotContains(t, env.Run("runs", "--json").Stdout, "ana@example.com")
}

func TestLocalCompliancePrecedesRemoteCalls(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai", "ollama")
	env.RunJSON(0, "govern", benignRequest)
	for i, call := range env.GetCalls() {
		assert.Equal(t, i < 4, call.Provider == "ollama", "call %d, for %q", i, call.SchemaName)
	}

	env.Models.Reset()
	env.Models.Handle(
		responseScript{
			"personal_data": respondWithText(`{"reason":"It names Quill.","verdict":"flagged","quotes":["Quill"]}`),
		}.respond,
	)
	waiting := env.RunJSON(4, "govern", "Summarise the illness of Quill.")
	assert.NotContains(t, waiting.Review().Brief+waiting.Title, "Quill")
	env.RunJSON(0, "approve", waiting.RunID, "--yes", "--wait")
	assert.Empty(t, getRemoteRequests(env))
}

func TestPlaceholderRoundTrip(t *testing.T) {
	env := newScriptedEnv(t, responseScript{"routing": respondWithText(councilRouting),
		"synthesis": func(call fakeprovider.Call) fakeprovider.Response {
			_, request, _ := strings.Cut(call.Prompt, "Introduce")
			request, _, _ = strings.Cut(request, "\n")
			return fakeprovider.Response{
				Text: `{"consensusAreas":[],"conflictAreas":[],"blindSpots":[],"recommendation":"I will introduce` + request + `","firstAction":"Go","dissent":"None"}`,
			}
		},
	}, "openai")
	env.WriteFile("ana@example.com.txt", "Phone: +34 612 345 678")
	waiting := env.RunJSON(
		4,
		"govern",
		"Introduce ana@example.com to bo@example.org. Our template says [EMAIL_1].",
		"--file",
		"ana@example.com.txt",
	)
	assert.Empty(t, env.GetCalls())

	answer := decodeGovernance(t, env.RunJSON(0, "approve", waiting.RunID, "--yes", "--wait")).Output.Content

	for _, value := range []string{"ana@example.com", "bo@example.org", "612 345 678"} {
		assert.NotContains(t, getRemoteRequests(env), value)
	}
	assert.Contains(t, answer, "I will introduce ana@example.com to bo@example.org. Our template says [EMAIL_1].")
}

func TestLocalOnlyRejectsCloudModels(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai", "ollama")
	env.Models.SetOllamaModels(
		fakeprovider.OllamaModel{Name: "big:cloud"},
		fakeprovider.OllamaModel{Name: "far:latest", RemoteHost: "https://example.com"},
		fakeprovider.OllamaModel{Name: "near:latest"},
	)
	for _, model := range []string{"big:cloud", "far:latest"} {
		assert.Contains(
			t,
			env.WithEnv("OLLAMA_MODEL="+model).Run("govern", benignRequest, "--local-only").RequireExit(2).Stderr,
			"no local model",
		)
	}
	env.RunJSON(0, "govern", benignRequest, "--local-only")
	for _, call := range env.GetCalls() {
		assert.Equal(t, "near:latest", call.Model)
	}
}

func TestPIICommandNeedsNoEngine(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	found := env.RunWithStdin(
		"é\r\nMail ana@example.com at 1748503543012, version 1.2.3.4, 47223179-9330-4259-b66c-f2db26efb20c",
		"pii",
		"-",
		"--json",
	).RequireSuccess()
	assert.JSONEq(t, `{"findings":[{"type":"email","start":8,"end":23}]}`, found.Stdout)
	assert.Equal(t, "1:6\temail\n", env.Run("pii", env.WriteFile("a.txt", "\uFEFFMail ana@example.com")).Stdout)
	assert.NoDirExists(t, env.Home.Dir)
}
