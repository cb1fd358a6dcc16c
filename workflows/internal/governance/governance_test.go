package governance

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/governance"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/privacy"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/workflowtest"
)

const onePhasePlan = `{"phases":[{"title":"Work","steps":` +
	`[{"task":"Write it","complexity":"simple","needs":"nothing"}]}],"complexity":"simple"}`

type scenario struct {
	maxCostUSD float64
	// hasPII makes the detector report an email address in the request, and adds a local model.
	hasPII bool
	// replies maps the prefix of a call's key to its reply.
	replies map[string]string
}

func (s scenario) newEnvironment(t *testing.T) *workflowtest.Environment {
	env := workflowtest.New(t)
	env.HandleCall = func(call payload.Call) (response workflowtest.Response) {
		if strings.HasPrefix(call.Key, "plan@") {
			response.Text = onePhasePlan
		}
		for prefix, reply := range s.replies {
			if strings.HasPrefix(call.Key, prefix) {
				response.Text = reply
			}
		}
		return response
	}
	env.MockActivity(payload.ActivityLoadRoutingPreferences,
		func() (run.Preferences, error) { return run.Preferences{}, nil })
	env.MockActivity(payload.ActivityPrepareGovernance, func(request run.Govern) (payload.GovernanceConfig, error) {
		var policy governance.Policy
		config := payload.GovernanceConfig{MaxCost: cmp.Or(s.maxCostUSD, 1000), Thresholds: policy.GetThresholds(),
			Prompts: policy.GetPrompts(),
			Sources: []payload.Source{{Tag: payload.TagQuestion, Text: workflowtest.NewText(request.UserRequest)}}}
		config.Models = []llm.Model{workflowtest.NewModel("remote")}
		if s.hasPII {
			config.Local = []llm.Model{{Provider: "ollama", Local: true, InitialOutputTokens: 1000,
				Price: &llm.Price{}}}
		}
		return config, nil
	})
	env.MockActivity(payload.ActivityDetectPII, func(request payload.PIIScanRequest) (payload.PIIScanResult, error) {
		var result payload.PIIScanResult
		for _, part := range request.Texts {
			scanned := payload.Text{Ref: part.Ref}
			if part.Ref == "" {
				scanned = workflowtest.NewText(part.Text)
			}
			result.Texts, result.Names = append(result.Texts, scanned), append(result.Names, part.Name)
			if s.hasPII && part.Tag == payload.TagQuestion {
				result.Types = []string{privacy.Email}
			}
		}
		return result, nil
	})
	return env
}

func runGovernance(t *testing.T, env *workflowtest.Environment,
	request run.Govern) (run.Envelope, run.GovernanceResult) {
	request.UserRequest = "Write a release note."
	envelope := env.Run(Execute, request)
	return envelope, workflowtest.DecodeResult[run.GovernanceResult](t, envelope)
}

func TestAnswerIsReleasedWithoutReview(t *testing.T) {
	env := scenario{replies: map[string]string{"work/": "The note."}}.newEnvironment(t)

	envelope, result := runGovernance(t, env, run.Govern{})

	require.Equal(t, run.Completed, envelope.Status, envelope.Error)
	assert.Equal(t, "The note.", result.Output.Content)
	assert.Equal(t, run.StepCompleted, result.CurrentStep)
	assert.True(t, result.Compliance.Passed)
	assert.True(t, result.QA.Passed)
	assert.Empty(t, envelope.Audit)
}

func TestComplianceFailsClosed(t *testing.T) {
	for name, reply := range map[string]string{
		"flagged":       `{"reason":"Harmful.","verdict":"flagged"}`,
		"invalid reply": "no JSON",
	} {
		t.Run(name, func(t *testing.T) {
			env := scenario{replies: map[string]string{"ethics": reply}}.newEnvironment(t)

			envelope, result := runGovernance(t, env, run.Govern{})

			assert.True(t, envelope.Expired)
			assert.False(t, result.Compliance.Passed)
			assert.Empty(t, env.ListCalls("plan"))
		})
	}
}

func TestPersonalDataStaysLocal(t *testing.T) {
	env := scenario{hasPII: true}.newEnvironment(t)
	env.RegisterDelayedCallback(func() { assert.Empty(t, env.ListCalls(""), "a call preceded the approval") },
		time.Second)
	env.DecideAfter(time.Minute, run.Decision{Decision: run.Approve})

	envelope, result := runGovernance(t, env, run.Govern{})

	require.Equal(t, run.Completed, envelope.Status, envelope.Error)
	assert.True(t, result.Compliance.ContainsPII)
	for _, call := range env.ListCalls("") {
		assert.True(t, call.Model.Local, call.Key)
	}
}

func TestRevisedRequestIsCheckedAgain(t *testing.T) {
	env := scenario{}.newEnvironment(t)
	env.DecideAfter(time.Minute, run.Decision{Decision: run.Revise, Text: "Write a changelog."})
	env.DecideAfter(2*time.Minute, run.Decision{Decision: run.Approve})

	envelope, _ := runGovernance(t, env, run.Govern{RequiresHumanApproval: true})

	require.Equal(t, run.Completed, envelope.Status, envelope.Error)
	assert.Equal(t, "Write a changelog.", envelope.Title)
	assert.Len(t, env.ListCalls("ethics"), 2)
}

func TestBudgetReview(t *testing.T) {
	for decision, expected := range map[run.Ruling]run.Status{run.Approve: run.Completed, run.Reject: run.Rejected} {
		t.Run(string(decision), func(t *testing.T) {
			env := scenario{maxCostUSD: 0.01}.newEnvironment(t)
			env.DecideAfter(time.Minute, run.Decision{Decision: decision})

			envelope, result := runGovernance(t, env, run.Govern{})

			assert.Equal(t, expected, envelope.Status, envelope.Error)
			assert.Contains(t, result.HumanEscalation.Reason, "over its cap")
			assert.Equal(t, decision == run.Reject, len(env.ListCalls("")) == 0)
		})
	}
}

func TestFailedQAIsRevisedThenReviewed(t *testing.T) {
	dimensions := governance.Policy{}.GetPrompts().Assessors[0].Dimensions
	lowScores := `{"feedback":"Wrong.","` + strings.Join(dimensions, `":1,"`) + `":1}`
	replies := map[string]string{}
	for attempt := range maxQAAttempts {
		replies[fmt.Sprintf("qa/%d/%s", attempt+1, dimensions[0])] = lowScores
	}
	env := scenario{replies: replies}.newEnvironment(t)
	env.DecideAfter(time.Minute, run.Decision{Decision: run.Revise, Text: "The corrected note."})

	envelope, result := runGovernance(t, env, run.Govern{})

	require.Equal(t, run.Completed, envelope.Status, envelope.Error)
	assert.Len(t, env.ListCalls("answer/"), maxQAAttempts-1)
	assert.Equal(t, "The corrected note.", result.Output.Content)
	assert.Equal(t, "reviewer", result.Output.EditedBy)
}
