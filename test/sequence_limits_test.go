package test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"

	"github.com/conclave/conclave/run"
)

const cheapModelConfig = "hedge: false\nmodels: {openai/cheap: {price: {input: 0.001, output: 0.001}}}\n"

// requireWithinTemporalLimits checks each event, each workflow task's commands and the whole history. It returns the history's size.
func requireWithinTemporalLimits(t *testing.T, r repository, id string) (historyBytes int) {
	taskBytes := 0
	for event, err := range r.DialTemporal().IterateEvents(r.NewContext(), id, "") {
		require.NoError(t, err)
		require.NotEqual(t, enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_TERMINATED, event.GetEventType())
		require.Less(t, event.Size(), 2<<20, "event %s", event.GetEventType())
		historyBytes += event.Size()
		switch event.GetEventType() {
		case enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED:
			taskBytes = 0
		case enumspb.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED, enumspb.EVENT_TYPE_START_CHILD_WORKFLOW_EXECUTION_INITIATED,
			enumspb.EVENT_TYPE_MARKER_RECORDED:
			taskBytes += event.Size()
		}
		require.Less(t, taskBytes, 4<<20)
	}
	require.Less(t, historyBytes, 50<<20)
	return historyBytes
}

func TestLargeResultReachesParallelCouncils(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "openai")
	r.WriteConfig(cheapModelConfig + r.buildStubConfig("server", "stub"))
	const councilCount, repeatCount = 17, 240 << 10 / 11
	steps := []string{fmt.Sprintf("name: big, mcp: stub, tool: look, params: {big: %d}", repeatCount)}
	for i := range councilCount {
		steps = append(steps, fmt.Sprintf(
			"name: c%d, strategy: council, params: {question: 'Question %[1]d?', context: '${{ steps.big.data.big }}', model: openai/cheap, fastMode: true}",
			i,
		))
	}

	result := r.runSequence(0, steps...)

	assert.Equal(t, councilCount*7, result.Usage.Calls)
	for _, call := range r.GetCalls("") {
		require.Equal(t, repeatCount, strings.Count(call.Prompt, "0123456789"))
	}
	assert.Less(t, requireWithinTemporalLimits(t, r, result.RunID), 2<<20, "the councils get references")
}

func TestLargeChildResultIsStoredByRunID(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "openai")
	r.WriteConfig(cheapModelConfig + r.buildStubConfig("server", "stub"))
	opinion := strings.Repeat("A long opinion. ", 1000) + "The end."
	r.Models.Handle(responseScript{"": respondWithText(opinion)}.respond)
	steps := []string{"name: ask, strategy: council, params: {question: 'Why?', model: openai/cheap, fastMode: true}"}
	// Each reference reduces a step's share of the envelope.
	for i := range 10 {
		steps = append(
			steps,
			fmt.Sprintf(
				"name: s%d, mcp: stub, tool: look, params: {measure: '${{ steps.ask.data.advisorResponses.0.opinion }}'}",
				i,
			),
		)
	}

	result := r.runSequence(0, steps...)

	assert.Equal(t, len(opinion), result.decodeStubReply(t, 1).Length)
	assert.NotEmpty(t, decodePipelineRun(t, r.getEnvelope(result.RunID)).Steps[0].Stored)
}

// getEnvelope returns a run without its stored outputs loaded.
func (r repository) getEnvelope(id string) run.Envelope {
	envelope, err := r.NewClient().Get(r.NewContext(), id)
	require.NoError(r.T, err)
	return envelope
}

// generateText returns about byteCount bytes of random words, which compress badly or grow when JSON escapes them.
func generateText(random *rand.Rand, byteCount int) string {
	alphabet := []rune([]string{"abcdefghijklmnopqrstuvwxyz", "<>&abc", "的一是不了人我在有他这为之大来以个中上们"}[random.IntN(3)])
	var text strings.Builder
	for text.Len() < byteCount {
		for range 2 + random.IntN(8) {
			text.WriteRune(alphabet[random.IntN(len(alphabet))])
		}
		text.WriteByte(' ')
	}
	return text.String()
}

// generateSteps returns a valid graph that is biased towards the limits: many steps, wide fan-out and large values.
func generateSteps(t *testing.T, random *rand.Rand) []run.SequenceStep {
	var steps []run.SequenceStep
	addStep := func(step run.SequenceStep, params map[string]any) {
		encoded, err := run.EncodeJSON(params)
		require.NoError(t, err)
		step.Name, step.Params = fmt.Sprint("s", len(steps)), run.Params(encoded)
		steps = append(steps, step)
	}
	const sourceBudgetBytes = 900 << 10
	sourceCount := 1 + random.IntN(6)
	for range sourceCount {
		byteCount := min(sourceBudgetBytes/sourceCount, 100<<10+random.IntN(400<<10))
		addStep(run.SequenceStep{MCP: "stub", Tool: "look"}, map[string]any{"echo": generateText(random, byteCount)})
	}
	for stepCount := run.MaxSteps - random.IntN(60); len(steps) < stepCount; {
		reference := fmt.Sprintf("${{ steps.s%d.data.echo }}", random.IntN(sourceCount))
		var step run.SequenceStep
		if random.IntN(4) == 0 {
			step.DependsOn = []string{fmt.Sprint("s", random.IntN(len(steps)))}
		}
		switch kind := random.IntN(40); {
		case kind == 0:
			step.Strategy = run.Council
			addStep(step, map[string]any{"question": "Why?", "context": reference, "model": "openai/cheap", "fastMode": true})
		case kind < 4:
			step.Approval = "Go ahead?"
			addStep(step, map[string]any{"value": reference})
		case kind < 8:
			step.MCP, step.Tool = "stub", "look"
			addStep(step, map[string]any{"measure": reference})
		default:
			step.MCP, step.Tool = "stub", "look"
			addStep(step, map[string]any{"big": random.IntN(1000)})
		}
	}
	return steps
}

func TestRandomSequencesStayWithinTemporalLimits(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "openai")
	r.WriteConfig(cheapModelConfig + r.buildStubConfig("server", "stub"))
	// Every step's input repeats the names of the run's files.
	var files []string
	for i := range 600 {
		files = append(files, fmt.Sprint(strings.Repeat("long-name-", 20), i, ".txt"))
		r.WriteFile(files[i], "text\n")
	}
	client := r.NewClient()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			request := run.SequenceRequest{
				Steps: generateSteps(t, random),
				Scope: run.Scope{Files: files[:len(files)*int(seed%2)]},
			}
			envelope, err := client.Sequence(r.NewContext(), request)
			require.NoError(t, err)

			for envelope.Status.Open() {
				envelope, err = client.Wait(r.NewContext(), envelope.RunID, nil)
				require.NoError(t, err)
				if review := envelope.Review(); review != nil {
					_, err = client.Decide(r.NewContext(), envelope.RunID, run.Decision{ReviewID: review.ID, Decision: run.Approve})
					require.NoError(t, err)
				}
			}

			require.Equal(t, run.Completed, envelope.Status, envelope.Error)
			t.Logf("%d steps, history of %d bytes", len(request.Steps), requireWithinTemporalLimits(t, r, envelope.RunID))
			fullContent, err := client.LoadReviews(r.NewContext(), envelope)
			require.NoError(t, err)
			for _, entry := range filterAuditEntries(fullContent, run.EventOpened) {
				assert.Greater(t, len(getExhibitTexts(entry.Exhibits)["value"]), 100<<10-1)
			}
		})
	}
}

func TestStrategyStepInheritsModelsAndEffort(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "openai")
	client, models := r.NewClient(), []string{"openai/first", "openai/second"}
	r.WriteConfig(
		"hedge: false\nmodels: {openai/first: {price: {input: 1, output: 1}}, openai/second: {price: {input: 1, output: 1}}}",
	)
	started, err := client.Sequence(
		r.NewContext(),
		run.SequenceRequest{Common: run.Common{Models: models, Effort: "high"}, Steps: []run.SequenceStep{
			{Name: "inherits", Strategy: run.Council, Params: run.Params(`{"question":"Why?","fastMode":true}`)},
			{
				Name:     "overrides",
				Strategy: run.Council,
				Params:   run.Params(`{"question":"Why?","fastMode":true,"models":["openai/second"],"effort":"low"}`),
			},
		}},
	)
	require.NoError(t, err)

	result := decodePipelineRun(t, r.RunJSON(0, "show", started.RunID, "--wait"))

	for i, expected := range []string{`[["openai/first","openai/second"],"high"]`, `[["openai/second"],"low"]`} {
		var child run.Deliberation
		require.NoError(t, r.DialTemporal().DecodeInput(r.NewContext(), result.Steps[i].RunID, "", &child))
		actual, err := json.Marshal([]any{child.GetModels(), child.Effort})
		require.NoError(t, err)
		assert.JSONEq(t, expected, string(actual))
	}
}
