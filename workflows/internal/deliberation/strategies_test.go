package deliberation

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/workflowtest"
)

func TestCouncil(t *testing.T) {
	t.Run("ranks the opinions and synthesizes them", func(t *testing.T) {
		env := workflowtest.New(t)

		envelope := env.Run(Council, run.Deliberation{Question: "Ship it?", FastMode: true})

		require.Equal(t, run.Completed, envelope.Status, envelope.Error)
		result := workflowtest.DecodeResult[run.CouncilResult](t, envelope)
		assert.Len(t, result.AdvisorResponses, 3)
		assert.Len(t, result.Ranking, 3)
		assert.NotEmpty(t, result.Synthesis.Recommendation)
		assert.Equal(t, 7, envelope.Usage.Calls)
	})
	t.Run("an invalid ballot abstains", func(t *testing.T) {
		env := workflowtest.New(t)
		env.HandleCall = func(call payload.Call) (response workflowtest.Response) {
			if strings.HasPrefix(call.Key, "ballot/") {
				response.Text = "no JSON"
			}
			return response
		}

		envelope := env.Run(Council, run.Deliberation{Question: "Ship it?", FastMode: true})

		require.Equal(t, run.Completed, envelope.Status, envelope.Error)
		result := workflowtest.DecodeResult[run.CouncilResult](t, envelope)
		assert.Empty(t, result.Ranking)
		assert.Contains(t, result.PeerReviews[0].Abstained, "failed validation twice")
	})
}

func TestDebate(t *testing.T) {
	for name, c := range map[string]struct{ conFirstWinner, expected string }{
		"both orders agree":   {run.Pro, run.Pro},
		"the orders disagree": {run.Con, run.Undecided},
	} {
		t.Run(name, func(t *testing.T) {
			env := workflowtest.New(t)
			env.HandleCall = func(call payload.Call) (response workflowtest.Response) {
				if strings.HasPrefix(call.Key, "verdict/con-first") {
					response.Text = `{"rationale":"Because.","winner":"` + c.conFirstWinner + `"}`
				}
				return response
			}

			envelope := env.Run(Debate, run.Deliberation{Question: "Ship it?", Rounds: new(1)})

			result := workflowtest.DecodeResult[run.DebateResult](t, envelope)
			assert.Len(t, result.Rounds, 2)
			assert.Equal(t, c.expected, result.Winner)
		})
	}
}

func TestBrainstormMergesDuplicateIdeas(t *testing.T) {
	env := workflowtest.New(t)
	env.HandleCall = func(call payload.Call) (response workflowtest.Response) {
		if strings.HasPrefix(call.Key, "ideas/") {
			response.Text = `{"ideas":["Cache the search index","Hire support staff"]}`
		}
		return response
	}

	envelope := env.Run(Brainstorm, run.Deliberation{Question: "What next?"})

	result := workflowtest.DecodeResult[run.BrainstormResult](t, envelope)
	require.Len(t, result.AllIdeas, 2)
	assert.Len(t, result.TopPick.Merged, len(env.ListCalls("ideas/"))-1)
	assert.Equal(t, 8.0, *result.TopPick.Score)
	assert.Len(t, result.TiedWith, 1)
}

func TestEvaluateRotatesOptions(t *testing.T) {
	env := workflowtest.New(t)

	envelope := env.Run(Evaluate,
		run.Deliberation{Question: "Which database?", Options: []string{"SQLite", "Postgres"}})

	require.Equal(t, run.Completed, envelope.Status, envelope.Error)
	assert.Len(t, workflowtest.DecodeResult[run.EvaluateResult](t, envelope).OptionScores, 2)
	firstOptions := map[string]bool{}
	for _, call := range env.ListCalls("evaluation/") {
		firstOptions[call.Prompt[1].Text] = true
	}
	assert.Equal(t, map[string]bool{"SQLite": true, "Postgres": true}, firstOptions)
}

func TestSpecReviewGate(t *testing.T) {
	for failOn, expected := range map[run.Severity]run.Status{run.High: run.Rejected, run.Critical: run.Completed} {
		t.Run(string(failOn), func(t *testing.T) {
			env := workflowtest.New(t)
			env.HandleCall = func(payload.Call) workflowtest.Response {
				return workflowtest.Response{Text: `{"summary":"Risky.","risks":[{"quote":"stored in plain text",` +
					`"description":"Passwords leak.","severity":"high","mitigation":"Hash them."}]}`}
			}

			envelope := env.Run(SpecReview,
				run.Deliberation{Question: "Users log in.\nPasswords are stored in plain text.", FailOn: failOn})

			assert.Equal(t, expected, envelope.Status)
			risk := workflowtest.DecodeResult[run.SpecReviewResult](t, envelope).RiskMatrix[0]
			assert.True(t, risk.Verified)
			assert.Equal(t, 2, risk.Line)
		})
	}
}
