package pipeline

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"
)

func TestReserveBytesHistoryLimits(t *testing.T) {
	for name, c := range map[string]struct {
		historyBytes, eventCount int
		isFull                   bool
	}{
		"at both limits":  {maxHistoryBytes, maxHistoryEvents, false},
		"too many bytes":  {maxHistoryBytes + 1, 10, true},
		"too many events": {10, maxHistoryEvents + 1, true},
	} {
		t.Run(name, func(t *testing.T) {
			var suite testsuite.WorkflowTestSuite
			env := suite.NewTestWorkflowEnvironment()
			env.SetCurrentHistorySize(c.historyBytes)
			env.SetCurrentHistoryLength(c.eventCount)

			env.ExecuteWorkflow(func(ctx workflow.Context) error { return new(historyLimiter).reserveBytes(ctx, 1) })

			if c.isFull {
				assert.ErrorContains(t, env.GetWorkflowError(), errHistoryFull.Error())
			} else {
				assert.NoError(t, env.GetWorkflowError())
			}
		})
	}
}
