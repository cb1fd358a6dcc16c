package mcpbridge

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/run"
)

// generateText returns random text that mixes Unicode scripts with characters that JSON escapes.
func generateText(random *rand.Rand, fragmentCount int) string {
	fragments := []string{"plain words ", "微服务的风险", `"quoted" `, "\n", `\`, "\x01", "🙂", "İş "}
	dominantFragment := fragments[random.IntN(len(fragments))]
	var text strings.Builder
	for range fragmentCount {
		text.WriteString(dominantFragment + fragments[random.IntN(len(fragments))])
	}
	return text.String()
}

func generateSlice[T any](count int, newItem func() T) []T {
	items := make([]T, count)
	for i := range items {
		items[i] = newItem()
	}
	return items
}

// generateMaxSizeResults returns a result of maximum size for each run kind.
func generateMaxSizeResults(random *rand.Rand) map[run.Kind]any {
	generateLongText, generateShortText := func() string { return generateText(random, 400) }, func() string { return generateText(random, 40) }
	criteria, data := map[string]float64{}, map[string]string{}
	for range run.MaxCriteria {
		criteria[generateText(random, 100)] = 5
	}
	for i := range 500 {
		data[fmt.Sprint("file", i)] = "text"
	}
	encoded, _ := json.Marshal(data)
	pipeline := run.PipelineResult{Workflow: "pre-merge", Errors: generateSlice(50, generateShortText),
		Steps: generateSlice(50, func() run.StepResult {
			return run.StepResult{Name: "step", Error: generateShortText(), Output: run.Output{Data: encoded}}
		}),
		Findings: generateSlice(500, func() run.Finding { return run.Finding{File: "a.go", Message: generateShortText()} })}
	return map[run.Kind]any{
		run.Council: run.CouncilResult{
			Synthesis: &run.Synthesis{Recommendation: generateLongText(),
				ConsensusAreas: generateSlice(30, generateShortText)},
			AdvisorResponses: generateSlice(
				run.MaxSeats,
				func() run.Opinion { return run.Opinion{Opinion: generateLongText()} },
			),
		},
		run.Debate: run.DebateResult{
			Winner:    run.Con,
			Reasoning: generateLongText(),
			Rounds: generateSlice(
				run.MaxRounds+1,
				func() run.Round { return run.Round{Pro: generateLongText(), Con: generateLongText()} },
			),
		},
		run.Brainstorm: run.BrainstormResult{AllIdeas: generateSlice(200,
			func() run.Idea { return run.Idea{Content: generateShortText()} })},
		run.Evaluate: run.EvaluateResult{Winner: "A", OptionScores: generateSlice(run.MaxOptions, func() run.OptionScore {
			return run.OptionScore{
				Option:         generateShortText(),
				CriteriaScores: criteria,
				Pros:           generateSlice(20, generateShortText),
			}
		})},
		run.SpecReview: run.SpecReviewResult{RiskMatrix: generateSlice(200,
			func() run.Risk {
				return run.Risk{Description: generateShortText(), Mitigation: generateShortText(), Quote: generateShortText()}
			})},
		run.Governance: run.GovernanceResult{Output: run.Deliverable{Content: generateLongText()},
			Audit: generateSlice(100, func() run.AuditEntry { return run.AuditEntry{Detail: generateShortText()} }),
			Execution: run.Execution{Results: generateSlice(20,
				func() run.StepOutput { return run.StepOutput{Content: generateLongText()} })}},
		run.Check:    pipeline,
		run.Sequence: pipeline,
	}
}

func TestRunResultTokenLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for kind, result := range generateMaxSizeResults(random) {
		envelope := run.Envelope{RunID: strings.Repeat("r", 200), Kind: kind, Status: run.Completed,
			Warnings: generateSlice(40, func() string { return generateText(random, 20) })}
		envelope.Result, _ = json.Marshal(result)

		reply, err := buildRunResult(envelope, nil)

		require.NoError(t, err)
		text := mcp.GetTextFromContent(reply.Content[0])
		assert.Less(t, 2*llm.EstimateTokens(text), 8000, kind)
		assert.Equal(t, envelope.RunID, gjson.Get(text, "runId").Str)
		assert.Contains(t, gjson.Get(text, "next").Str, "get_run", kind)
		assert.Equal(t, gjson.GetBytes(envelope.Result, "winner").Str, gjson.Get(text, "result.winner").Str)
		assert.Equal(t, 40, len(gjson.Get(text, "warnings").Array())+int(gjson.Get(text, "warningsNotShown").Int()),
			"nothing is dropped silently")
		for name, member := range gjson.Get(text, "result").Map() {
			if items := member.Array(); member.IsArray() && len(items) > 0 {
				assert.Equal(t, items[0].Type, items[len(items)-1].Type, "%s: %s", kind, name)
			}
		}
	}
}

func TestSplitIntoPages(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 50 {
		fullText := generateText(random, random.IntN(8000))
		pages := splitIntoPages(fullText)
		require.Equal(t, fullText, strings.Join(pages, ""))
		for _, page := range pages {
			assert.LessOrEqual(t, estimateJSONTokens(page), maxReplyTokens)
			assert.Equal(t, page, strings.ToValidUTF8(page, ""))
		}
	}
}
