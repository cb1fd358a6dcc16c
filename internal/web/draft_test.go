package web

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func formatDraftNodes(nodes []draftNode) string {
	var parts []string
	for _, node := range nodes {
		part := node.Text
		if node.Children != nil {
			part = "(" + formatDraftNodes(node.Children) + ")"
		}
		if node.Label != "" {
			part = node.Label + "=" + part
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

func TestBuildDraftView(t *testing.T) {
	for name, test := range map[string]struct{ draft, expected string }{
		"ballot": {`{"ranking":["B","A"],"blindSpot":"Nobody priced `,
			"Ranking=(B; A); Blind spot=Nobody priced "},
		"array of objects":  {`{"scores":[{"id":"a","impact":7.5},{"id":"b`, "Scores=((Id=a; Impact=7.5); (Id=b))"},
		"top-level array":   {`[{"is_safe":true,"note":null}]`, "(Is safe=true)"},
		"code fence":        {"```json\n{\"rationale\": \"a\\nb \\\"c\\\"\"}\n```", "Rationale=a\nb \"c\""},
		"incomplete escape": {`{"rationale":"caf\u00`, "Rationale=caf"},
		"truncated head": {`of a \"long\" text","impact":3},{"id":"b"}],"summary":"So `,
			"Impact=3; (Id=b); Summary=So "},
		"opening brace": {"{\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			view, err := buildDraftView(test.draft)

			require.NoError(t, err)
			assert.Empty(t, view.Prose)
			assert.Equal(t, test.expected, formatDraftNodes(view.Fields))
		})
	}
}

func TestBuildDraftViewKeepsProse(t *testing.T) {
	for _, draft := range []string{
		"[Docs](https://a.test) say so", "{name} is a placeholder", `Send {"a": 1} first`, "Use:\n```json\n{\"a\": 1, ",
	} {
		view, err := buildDraftView(draft)

		require.NoError(t, err)
		assert.NotEmpty(t, view.Prose, draft)
		assert.Empty(t, view.Fields, draft)
	}
}

func TestBuildDraftViewAcceptsEveryWordBoundary(t *testing.T) {
	reply := `{"scores": [{"id": "a b", "impact": -1.5e2, "ok": false}, {"id": "c \"d\" e"}], "rationale": "f g"}`
	for end := range len(reply) {
		if reply[end] == ' ' {
			view, err := buildDraftView(reply[:end+1])

			require.NoError(t, err)
			assert.Empty(t, view.Prose, reply[:end+1])
		}
	}
}
