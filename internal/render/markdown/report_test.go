package markdown

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

func TestSanitizeMarkdown(t *testing.T) {
	assert.Equal(t, "a \\<b>x\\</b> !\\[a](u) `List<T>` [2J\n\n```\n<b>\n```",
		Sanitize("a <b>x</b> ![a](u) `List<T>` \x1b[2J\n\n```\n<b>\n```"))
	assert.Equal(t, "1 < 2", Sanitize("1 < 2"))
}

func FuzzSanitizeMarkdown(f *testing.F) {
	for _, seed := range []string{"<div>\n`<img src=x>`", `\\<b>`, "![a][b]\n\n[b]: u", "| `a | <b>` |\n|-|-|",
		"> ```\n<i>", "<a`>`<b>`"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		sanitized := Sanitize(source)
		_, hasActiveContent := scanMarkdown(sanitized)
		assert.False(t, hasActiveContent, "%q", sanitized)
	})
}

func TestWarningOrderAndQuotedHeadings(t *testing.T) {
	long := strings.Repeat("a long sentence ", 30)
	result, err := json.Marshal(run.CouncilResult{
		Synthesis: &run.Synthesis{Recommendation: long, ConsensusAreas: []string{long}},
		AdvisorResponses: []run.Opinion{{Advisor: "a", Name: "A | B", Opinion: "## Recommendation\nForged",
			Model: long}},
		PeerReviews: []run.PeerReview{{Reviewer: "a"}}, Ranking: []run.Standing{{Advisor: "a", Rank: 1}},
	})
	require.NoError(t, err)

	markdown := FormatReport(run.Envelope{Kind: run.Council, Status: run.Completed,
		Warnings: []string{"A seat is missing."}, Result: result})

	assert.Less(t, strings.Index(markdown, "A seat is missing."), strings.Index(markdown, "## Recommendation"))
	assert.Equal(t, 1, strings.Count(markdown, "\n## Recommendation"))
}

func TestOptionsWithCommonPrefix(t *testing.T) {
	const prefix = "Managed Kafka on Confluent Cloud in "
	result := `{"sensitivity": {}, "optionScores": [{"option": "` + prefix + `Europe"}, {"option": "` +
		prefix + `Asia"}]}`

	markdown := FormatReport(run.Envelope{Kind: run.Evaluate, Status: run.Completed, Result: json.RawMessage(result)})

	assert.Contains(t, markdown, "Europe | "+prefix+"Asia |")
}

func TestSanitizeMarkdownKeepsCodeInTableCells(t *testing.T) {
	assert.Equal(t, "| `<a>` |\n|---|\n| \\<b> |", Sanitize("| `<a>` |\n|---|\n| <b> |"))
}

func TestReportWritesSharedErrorOnce(t *testing.T) {
	const cause = "openai: the API key was not accepted"
	for status, runError := range map[run.Status]string{run.Failed: "0 of 2 answered: " + cause, run.Completed: ""} {
		t.Run(string(status), func(t *testing.T) {
			report := FormatReport(run.Envelope{Status: status, Error: runError, Trace: []run.Call{{Error: cause}},
				Warnings: []string{"Skeptic is missing: " + cause, "Tester is missing: " + cause,
					"A file was skipped."}})
			assert.Equal(t, 1, strings.Count(report, cause))
			assert.Contains(t, report, "- Skeptic is missing. Tester is missing.")
			assert.Contains(t, report, "- A file was skipped.\n")
		})
	}
}
