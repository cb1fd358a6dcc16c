package execution_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
	"github.com/conclave/conclave/workflows/internal/workflowtest"
)

func TestStageQuorum(t *testing.T) {
	for name, c := range map[string]struct {
		failedProviders []string
		expectedIndexes []int
		expectedError   string
	}{
		"all answer":   {nil, []int{0, 1, 2}, ""},
		"at quorum":    {[]string{"b"}, []int{0, 2}, ""},
		"below quorum": {[]string{"a", "b"}, []int{2}, "Opinions: 1 of 3 answered, below the quorum of 2"},
	} {
		t.Run(name, func(t *testing.T) {
			env := workflowtest.New(t)
			env.HandleCall = failProviders(llm.Transient, c.failedProviders...)
			var indexes []int

			envelope := runBody(env, run.Common{}, func(ctx workflow.Context, r *execution.Run) error {
				responses, _, err := r.Stages.Run(ctx, execution.Stage{Name: "Opinions", Quorum: 2,
					Requests: []execution.ModelRequest{newRequest("a", "a"), newRequest("b", "b"),
						newRequest("c", "c")}})
				for _, response := range responses {
					indexes = append(indexes, response.Index)
				}
				return err
			})

			assert.Equal(t, c.expectedIndexes, indexes)
			assert.Len(t, envelope.Warnings, len(c.failedProviders))
			assert.Equal(t, c.expectedError == "", envelope.Status == run.Completed)
			assert.Contains(t, envelope.Error, c.expectedError)
		})
	}
}

func TestRetrySkipsFailedParticipantOfFinalizedStage(t *testing.T) {
	body := func(ctx workflow.Context, r *execution.Run) error {
		_, _, err := r.Stages.Run(ctx, execution.Stage{Name: "Opinions", Quorum: 1, NextRequestKind: "ballot",
			Requests: []execution.ModelRequest{newRequest("a", "a"), newRequest("b", "b")}})
		if err == nil {
			_, err = r.Stages.RunRequired(ctx, "Ballots",
				execution.ModelRequest{Key: "ballot/a", Participant: workflowtest.NewParticipant("a", "a")})
		}
		return err
	}
	first := workflowtest.New(t)
	first.HandleCall = failProviders(llm.Transient, "b")
	retry := first.NewRetry(runBody(first, run.Common{}, body))

	envelope := runBody(retry, run.Common{Resumes: "first"}, body)

	assert.Equal(t, run.Completed, envelope.Status)
	assert.Empty(t, retry.ListCalls(""))
}
