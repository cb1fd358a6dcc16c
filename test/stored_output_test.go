package test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLargeStrategyResultIsStoredOutsideTheHistory(t *testing.T) {
	env := newScriptedEnv(t, responseScript{"": respondWithText(strings.Repeat("A long opinion. ", 3000))}, "openai")
	env.WriteConfig("hedge: false\nmodels: {openai/cheap: {price: {input: 0.01, output: 0.01}}}")
	sequence := env.WriteFile("sequence.yaml", `steps:
  - {name: first, strategy: council, params: {question: "Ship it?", model: openai/cheap}}
  - {name: second, strategy: council, params: {question: "${{ steps.first.data.synthesis.firstAction }}", model: openai/cheap, fastMode: true}}
`)

	envelope := env.RunJSON(0, "sequence", sequence)

	assert.Equal(t, 13+7, envelope.Usage.Calls)
	assert.GreaterOrEqual(t, strings.Count(env.Run("show", envelope.RunID, "--json").Stdout, "A long opinion."), 9*3000)
}
