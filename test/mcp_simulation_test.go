package test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

// answerSimulationPrompts answers a simulated run's prompts until it ends. The answer callback may replace each valid answer.
func answerSimulationPrompts(
	t *testing.T,
	mcpClient *harness.MCPClient,
	reply gjson.Result,
	answer func(reply, prompt gjson.Result, validAnswer string) string,
) gjson.Result {
	t.Helper()
	for reply.Get("status").Str == "waiting" {
		assert.Less(t, llm.EstimateTokens(reply.Raw), 8000)
		prompts := reply.Get("prompts").Array()
		answers := harness.BuildAnswers(prompts)
		for i, prompt := range prompts {
			answers[i].Text = answer(reply, prompt, answers[i].Text)
		}
		reply = callToolAndWait(t, mcpClient, "submit_answers", toolArgs{"runId": reply.Get("runId").Str, "answers": answers})
	}
	return reply
}

func TestMCPSimulationRepromptsInvalidAnswer(t *testing.T) {
	t.Parallel()
	mcpClient := harness.New(t).NewMCPClient()
	for strategy, verdict := range map[run.Kind]string{
		run.Council: "synthesis.recommendation", run.Debate: "winner", run.Brainstorm: "topPick.content", run.Evaluate: "winner", run.SpecReview: "overallScore",
	} {
		arguments := toolArgs{"question": question, "strategy": strategy}
		if strategy == run.Evaluate {
			arguments["options"] = []string{"Yes", "No"}
		}
		invalidPromptID, repromptCount := "", 0

		reply := answerSimulationPrompts(
			t,
			mcpClient,
			callToolAndWait(t, mcpClient, "orchestrate", arguments),
			func(_, prompt gjson.Result, validAnswer string) string {
				id := prompt.Get("id").Str
				if invalidPromptID == "" && prompt.Get("schema").Exists() {
					invalidPromptID = id
					return "I would rather not say."
				}
				if invalidPromptID != "" && strings.HasPrefix(id, invalidPromptID) {
					repromptCount++
					assert.Contains(t, prompt.Get("prompt").Str, "JSON")
				}
				return validAnswer
			},
		)

		require.Equal(t, "completed", reply.Get("status").Str, reply.Raw)
		assert.Equal(t, 1, repromptCount, strategy)
		assert.NotEmpty(t, reply.Get("result."+verdict).String(), strategy)
		assert.Contains(t, reply.Get("warnings").Raw, "every seat")
		assertToolError(
			t,
			mcpClient,
			"submit_answers",
			toolArgs{"runId": reply.Get("runId").Str, "answers": []run.Answer{{ID: invalidPromptID, Text: "late"}}},
			"not waiting",
		)
	}
}

func TestMCPSimulationListsTruncatedTexts(t *testing.T) {
	t.Parallel()
	mcpClient := harness.New(t).NewMCPClient()
	opinion, isVerified := repeatToTokenCount(5000, chineseSentence), false
	started := callToolAndWait(t, mcpClient, "orchestrate", toolArgs{"question": question})
	id := started.Get("runId").Str
	assertToolError(
		t,
		mcpClient,
		"submit_answers",
		toolArgs{"runId": id, "answers": []run.Answer{{ID: "nobody", Text: "Yes."}}},
		"opinion/skeptic",
	)
	assertToolError(
		t,
		mcpClient,
		"submit_answers",
		toolArgs{"runId": id, "answers": []run.Answer{{ID: "opinion/skeptic", Text: " "}}},
		"non-empty text",
	)

	reply := answerSimulationPrompts(t, mcpClient, started, func(reply, prompt gjson.Result, validAnswer string) string {
		if !prompt.Get("schema").Exists() {
			return validAnswer + opinion
		}
		if !isVerified {
			isVerified = true
			require.Len(t, reply.Get("shortened").Array(), 6)
			assert.Contains(t, readSection(t, mcpClient, id, "texts/"+reply.Get("shortened.0").Str), opinion)
		}
		return validAnswer
	})

	assert.Equal(t, "completed", reply.Get("status").Str)
	assertReplyFits(t, reply)
}

func TestMCPNeverSimulatesGovernance(t *testing.T) {
	t.Parallel()
	mcpClient := harness.New(t).NewMCPClient()
	assertToolError(t, mcpClient, "govern", toolArgs{"userRequest": benignRequest}, "API_KEY")
	assertToolError(t, mcpClient, "govern", toolArgs{"userRequest": benignRequest, "simulate": true}, "unknown argument")
	assert.Empty(t, callTool(t, mcpClient, "list_runs", nil).Get("runs").Array())
}
