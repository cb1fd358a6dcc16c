package execution_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/llm/replyschema"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
	"github.com/conclave/conclave/workflows/internal/workflowtest"
)

func newRequest(id string, providers ...string) execution.ModelRequest {
	return execution.ModelRequest{Key: "opinion/" + id, Participant: workflowtest.NewParticipant(id, providers...)}
}

func callInOrder(requests ...execution.ModelRequest) workflowBody {
	return func(ctx workflow.Context, r *execution.Run) error {
		for _, request := range requests {
			if _, err := r.Models.Call(ctx, request); err != nil {
				return err
			}
		}
		return nil
	}
}

func failProviders(fault llm.Fault, providers ...string) func(payload.Call) workflowtest.Response {
	return func(call payload.Call) (response workflowtest.Response) {
		if slices.Contains(providers, call.Model.Provider) {
			response.ErrorType = string(fault)
		}
		return response
	}
}

func listCalledProviders(env *workflowtest.Environment) (providers []string) {
	for _, call := range env.ListCalls("") {
		providers = append(providers, call.Model.Provider)
	}
	return providers
}

func TestFailover(t *testing.T) {
	body := callInOrder(newRequest("a", "primary", "backup"), newRequest("b", "primary", "backup"))
	t.Run("an unavailable model is not called again", func(t *testing.T) {
		env := workflowtest.New(t)
		env.HandleCall = failProviders(llm.Transient, "primary")

		envelope := runBody(env, run.Common{}, body)

		assert.Equal(t, []string{"primary", "backup", "backup"}, listCalledProviders(env))
		assert.Contains(t, envelope.Warnings[0], "a failed over from primary/model to backup/model")
		assert.Equal(t, 3, envelope.Usage.Calls)
		assert.Less(t, env.ListCalls("")[0].MaxAttempts, env.ListCalls("")[1].MaxAttempts)
	})
	t.Run("the error names both failures", func(t *testing.T) {
		env := workflowtest.New(t)
		env.HandleCall = failProviders(llm.Denied, "primary", "backup")

		envelope := runBody(env, run.Common{}, body)

		assert.Equal(t, run.Failed, envelope.Status)
		assert.Regexp(t, `^primary: .* \| backup: `, envelope.Error)
	})
	t.Run("a local-only run calls no remote model", func(t *testing.T) {
		env := workflowtest.New(t)

		runBody(env, run.Common{}, func(ctx workflow.Context, r *execution.Run) error {
			r.Models.RestrictToLocal(llm.Model{Provider: "ollama", Local: true, InitialOutputTokens: 1,
				Price: &llm.Price{}})
			return body(ctx, r)
		})

		assert.Equal(t, []string{"ollama", "ollama"}, listCalledProviders(env))
	})
}

func TestInvalidReplyRetry(t *testing.T) {
	for name, c := range map[string]struct {
		replies        []string
		expectedAnswer string
		expectedError  string
	}{
		"valid reply": {replies: []string{`{"answer":"yes"}`}, expectedAnswer: "yes"},
		"schema violation once": {replies: []string{`{"answer":"maybe"}`, `{"answer":"yes"}`},
			expectedAnswer: "yes"},
		"custom validation once":    {replies: []string{`{"answer":"no"}`, `{"answer":"yes"}`}, expectedAnswer: "yes"},
		"invalid twice is an error": {replies: []string{"prose", "prose"}, expectedError: "failed validation twice"},
	} {
		t.Run(name, func(t *testing.T) {
			env := workflowtest.New(t)
			env.HandleCall = func(payload.Call) workflowtest.Response {
				return workflowtest.Response{Text: c.replies[len(env.ListCalls(""))-1]}
			}
			var decoded struct{ Answer string }
			request := newRequest("a", "primary")
			request.ReplySchema = new(replyschema.Object(replyschema.NewField("answer", replyschema.Enum("yes", "no"))))
			request.DecodeTarget = &decoded
			request.Validate = func() error {
				if decoded.Answer == "no" {
					return errors.New("answer must be yes")
				}
				return nil
			}

			envelope := runBody(env, run.Common{}, callInOrder(request))

			assert.Len(t, env.ListCalls(""), len(c.replies))
			assert.Len(t, env.ListCalls("opinion/a/again"), len(c.replies)-1)
			assert.Equal(t, c.expectedAnswer, decoded.Answer)
			assert.Contains(t, envelope.Error, c.expectedError)
		})
	}
}

func TestTruncatedReplyGrowsOutputLimit(t *testing.T) {
	env := workflowtest.New(t)
	env.HandleCall = func(payload.Call) (response workflowtest.Response) {
		if len(env.ListCalls("")) == 1 {
			response.ErrorType = string(llm.Truncated)
		}
		return response
	}

	envelope := runBody(env, run.Common{}, callInOrder(newRequest("a", "primary")))

	require.Equal(t, run.Completed, envelope.Status, envelope.Error)
	calls := env.ListCalls("")
	assert.Greater(t, calls[1].MaxOutputTokens, calls[0].MaxOutputTokens)
}

func TestRetryReusesRecordedReplies(t *testing.T) {
	first := workflowtest.New(t)
	first.HandleCall = failProviders(llm.Transient, "backup")
	requests := []execution.ModelRequest{newRequest("a", "primary"), newRequest("b", "backup")}
	failed := runBody(first, run.Common{}, callInOrder(requests...))

	t.Run("same input", func(t *testing.T) {
		retry := first.NewRetry(failed)

		envelope := runBody(retry, run.Common{Resumes: "first"}, callInOrder(requests...))

		assert.Equal(t, []string{"backup"}, listCalledProviders(retry))
		assert.Equal(t, 3, envelope.Usage.Calls)
	})
	t.Run("changed input", func(t *testing.T) {
		retry, changed := first.NewRetry(failed), requests[0]
		changed.InputParts = []payload.Part{{Text: "new input"}}

		runBody(retry, run.Common{Resumes: "first"}, callInOrder(changed))

		assert.Equal(t, []string{"primary"}, listCalledProviders(retry))
	})
}
