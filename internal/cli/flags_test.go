package cli

import (
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

func TestRepeatableFlags(t *testing.T) {
	var request run.Deliberation
	command := &cobra.Command{Use: "council"}
	addModelFlags(command, &request.Common)
	addMaterialFlags(command, &request.Material)
	args := []string{"--model", "a", "--model", "b", "--model=c", "--effort", "high", "--effort", "high", "--context",
		"x", "--context", "y"}
	require.NoError(t, command.ParseFlags(args))
	occurrences, err := listFlagOccurrences(command, args)
	require.NoError(t, err)

	assert.NoError(t, checkRepeatedFlags(occurrences))
	assert.Equal(t, run.Common{Model: "a", Models: []string{"b", "c"}, Effort: run.EffortHigh}, request.Common)
	assert.Equal(t, "x\n\ny", request.Context)
}
