package vote

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/deliberation/voting"
	"github.com/conclave/conclave/internal/llm"
)

func TestBallot(t *testing.T) {
	for _, test := range []struct {
		name                    string
		isLocal                 bool
		options, expectedLabels []string
	}{
		{"cloud model gets letters", false, []string{"yes", "no"}, []string{"A", "B"}},
		{"options that are letters get numbers", false, []string{"A", "B"}, []string{"N1", "N2"}},
		{"options with a letter prefix get numbers", false, []string{"(a) Quito", "B. Lima"}, []string{"N1", "N2"}},
		{"options named by a letter get numbers", false, []string{"Response A", "Response B"}, []string{"N1", "N2"}},
		{"option that starts with an article gets letters", false, []string{"A cat", "A dog"}, []string{"A", "B"}},
		{"local model gets the text", true, []string{"C++", "C", "C#"}, []string{"C++", "C", "C#"}},
		{"options that differ only in case get letters", true, []string{"Aa", "AA"}, []string{"A", "B"}},
		{"quoted option gets letters", true, []string{`say "hi"`, "wave"}, []string{"A", "B"}},
		{"long option gets letters", true, []string{strings.Repeat("x", 81), "wave"}, []string{"A", "B"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			voter := routing.NewVoter(llm.Model{Provider: "p", ID: "m", Local: test.isLocal})
			ballot, request := newBallot("key", voter, "Which?", test.options, true)
			assert.ElementsMatch(t, test.expectedLabels, ballot.labels)
			assert.Equal(t, voting.Abstention, ballot.getVote())
			for i, part := range request.InputParts {
				reply := fmt.Sprintf(`{"explanation":"x","option":%q}`, strings.ToLower(ballot.labels[i]))
				require.NoError(t, request.ReplySchema.Read(reply, request.DecodeTarget))
				assert.Equal(t, part.Text, test.options[ballot.getVote()])
			}
		})
	}
}
