package execution_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/snapshot"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
	"github.com/conclave/conclave/workflows/internal/workflowtest"
)

func TestToolLoopModes(t *testing.T) {
	// The model calls a tool whenever it may. Each call costs $1, which is also its worst case.
	for _, test := range []struct {
		name, expectedModes, expectedWarning string
		maxTurns                             int
		limitUSD                             float64
		isRepeat, ignoresLastTurn            bool
	}{
		{name: "turn limit", maxTurns: 3, limitUSD: 100, expectedModes: "open open last"},
		{name: "repeats", limitUSD: 100, isRepeat: true, expectedModes: "open open last"},
		{name: "no answer", maxTurns: 2, limitUSD: 100, ignoresLastTurn: true, expectedModes: "open last forced"},
		{name: "budget", limitUSD: 4.5, expectedModes: "open open open last", expectedWarning: "after 3 turns"},
	} {
		t.Run(test.name, func(t *testing.T) {
			env := workflowtest.New(t)
			var modes []string
			env.MockActivity(payload.ActivityCallModel, func(call payload.Call) (payload.Reply, error) {
				modes = append(modes, string(call.Loop.Mode))
				reply := payload.Reply{Model: call.Model.String(), Usage: run.Usage{Calls: 1, KnownCostUSD: 1}}
				if call.Loop.Mode == payload.TurnOpen {
					reply.Turn = &payload.Turn{Key: fmt.Sprint(len(modes)), IsRepeat: test.isRepeat,
						Calls: make([]payload.ToolCallRecord, 1)}
				} else if call.Loop.Mode == payload.TurnForced || !test.ignoresLastTurn {
					reply.Text = workflowtest.NewText("Yes.")
				}
				return reply, nil
			})
			request := newRequest("a", "primary")
			request.Snapshot, request.MaxTurns = &snapshot.Ref{Key: "snapshot"}, test.maxTurns
			var answer payload.Reply

			envelope := runBody(env, run.Common{}, func(ctx workflow.Context, r *execution.Run) (err error) {
				r.Budget.LimitUSD = test.limitUSD
				answer, err = r.Models.Call(ctx, request)
				return err
			})

			assert.Equal(t, test.expectedModes, strings.Join(modes, " "))
			assert.Equal(t, "Yes.", answer.Text.Body)
			assert.Len(t, answer.ToolCalls, strings.Count(test.expectedModes, "open"))
			assert.Contains(t, strings.Join(envelope.Warnings, ""), test.expectedWarning)
		})
	}
}
