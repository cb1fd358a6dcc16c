package execution

import (
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/temporal/payload"
)

// RetryState is what a retry inherits from the run's earlier executions. It is empty in a first execution.
type RetryState payload.RetryState

func (s *RetryState) load(ctx workflow.Context, executionID string) error {
	return ExecuteShortActivity(ctx, "Load the retry state", payload.ActivityLoadRetryState, executionID).Get(ctx, s)
}

// HasReply reports whether a previous execution recorded a reply whose key starts with kind and a slash.
func (s *RetryState) HasReply(kind string) bool {
	return slices.ContainsFunc(s.Replies,
		func(reply payload.Reply) bool { return strings.HasPrefix(reply.Key, kind+"/") })
}

// findReply returns the latest reply that was recorded under key.
func (s *RetryState) findReply(key string) (payload.Reply, bool) {
	for _, reply := range slices.Backward(s.Replies) {
		if reply.Key == key {
			return reply, true
		}
	}
	return payload.Reply{}, false
}
