package terminal

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/render/markdown"
)

func TestTerminalRendersNodes(t *testing.T) {
	for name, test := range map[string]struct{ source, expected string }{
		"emphasis":    {"*a* **b**", "a b"},
		"code span":   {"`a\\*b &amp;`", `a\*b &amp;`},
		"escape":      {`a\*b`, "a*b"},
		"fenced code": {"```go\nx := 1\n```", "x := 1"},
		"links":       {"[a](https://a.test) <https://b.test>", "a (https://a.test) https://b.test"},
		"table":       {"| h |\n|---|\n| 1 |\n| `a\\|b` |", "h ───── 1 a|b"},
	} {
		t.Run(name, func(t *testing.T) {
			words := strings.Fields(ansi.Strip(RenderMarkdown(test.source, 80)))
			assert.Equal(t, test.expected, strings.Join(words, " "))
		})
	}
}

func TestTerminalDropsEncodedControlCharacters(t *testing.T) {
	output := RenderMarkdown(markdown.Sanitize("a&#27;[2J &#x202e;b [c](d&#7;)"), 80)

	assert.Equal(t, "a[2J b c (d)\n", output)
}

func TestQuotedTableWrapping(t *testing.T) {
	table := "> | Option | Operational burden | Notes |\n> |-|-|-|\n> | Kafka | high | needs a dedicated team |\n> | SQS | low | none |\n"

	rendered := ansi.Strip(RenderMarkdown(table, 40))

	assert.Contains(t, rendered, "burden")
	assert.Equal(t, 1, strings.Count(rendered, "│ ─"), "one rule, below the header")
	for line := range strings.Lines(rendered) {
		assert.LessOrEqual(t, ansi.StringWidth(line), 40, line)
	}
}

func TestLineWidth(t *testing.T) {
	long := strings.Repeat("a long sentence ", 30)
	source := "# " + long + "\n\n> " + long + "\n\n- " + long + "\n\n| a | b |\n|-|-|\n| 1 | " + long + " |\n"

	for line := range strings.Lines(RenderMarkdown(source, 60)) {
		assert.LessOrEqual(t, ansi.StringWidth(line), 60, line)
	}
}

func FuzzRenderMarkdown(f *testing.F) {
	for _, seed := range []string{"<div>\n`<img src=x>`", "&#27;[2J", "![a][b]\n\n[b]: u", "| `a | <b>` |\n|-|-|"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		assert.NotContains(t, ansi.Strip(RenderMarkdown(markdown.Sanitize(source), 40)), "\x1b")
	})
}
