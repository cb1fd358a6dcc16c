package test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

// A decision that is redelivered after a crash takes the same path as a late one.
func TestLateDecisionOnGovernStepReachesItsChild(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "openai")
	r.WriteFile("steps.yaml", buildSequenceYAML(
		`name: note, strategy: govern, params: {requiresHumanApproval: true, userRequest: Write a note.}`))
	review := r.RunJSON(4, "sequence", "steps.yaml", "--id", "note").Review()
	client := r.NewClient()
	first, err := client.Decide(r.NewContext(), "note",
		run.Decision{ReviewID: review.ID, Decision: run.Approve, Reviewer: "first"})
	require.NoError(t, err)
	require.True(t, first.Stood)

	late, err := client.Decide(r.NewContext(), "note",
		run.Decision{ReviewID: review.ID, Decision: run.Reject, Reviewer: "second"})

	require.NoError(t, err)
	assert.False(t, late.Stood)
	assert.Contains(t, late.Message, "already approved by first")
	assert.Equal(t, "note", late.Run.RunID)
	r.RunJSON(0, "show", "note", "--wait")
	assert.Contains(t, listAuditEvents(r.RunJSON(0, "show", review.RunID)), run.EventIgnored)
}
