package web

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
)

func TestRenderMarkdownSanitizes(t *testing.T) {
	for source, expected := range map[string]string{
		"Use `List<T>` or Map<K, V>":       "<code>List&lt;T&gt;</code> or Map&lt;K, V&gt;",
		"<div>\n**bold**\n</div>":          "&lt;div&gt;\n<strong>bold</strong>\n&lt;/div&gt;",
		"<!-- hidden -->":                  "&lt;!-- hidden --&gt;",
		"![a chart](https://a.test/c.png)": "Image not loaded: a chart (https://a.test/c.png)",
		"[docs](HTTPS://a.test/?a=1&b=2)":  `<a href="HTTPS://a.test/?a=1&amp;b=2"`,
		"[run](javascript:go)":             "run (javascript:go)",
		"[here](/runs/x/cancel)":           "here (/runs/x/cancel)",
		"[here](http:runs)":                "here (http:runs)",
		"# Recommendation":                 `<p class="heading">Recommendation</p>`,
		"| a |\n|--:|\n| 1 |":              `<td align="right">1</td>`,
	} {
		rendered, err := renderMarkdown(source)
		require.NoError(t, err)
		assert.Contains(t, string(rendered), expected)
	}
}

func TestRenderMarkdownElementAllowlist(t *testing.T) {
	fragments := []string{
		"<",
		">",
		"<script>",
		"</div>",
		"<img src=x onerror=y>",
		"![",
		"[",
		"]",
		"](",
		")",
		"[a]: ",
		"[a]",
		"\n",
		"\n\n",
		" ",
		"`",
		"```",
		"\"",
		"'",
		"javascript:",
		"JaVa&#x09;script:",
		"data:text/html,",
		"https://a.test",
		"mailto:",
		"//",
		"a@b.test",
		"|",
		"|-:|",
		"#",
		"*",
		"> ",
		"- ",
		"1. ",
		"\\",
		"&",
		"x",
		"{style=y}",
	}
	elements := strings.Fields("div p span a em strong del code pre blockquote ul ol li hr br table thead tbody tr th td")
	random := rand.New(rand.NewPCG(7, 7))
	linkCount := 0
	for range 5000 {
		var source strings.Builder
		for range 1 + random.IntN(24) {
			source.WriteString(fragments[random.IntN(len(fragments))])
		}
		rendered, err := renderMarkdown("[x](" + fragments[random.IntN(len(fragments))] + ") " + source.String())
		require.NoError(t, err)
		require.Equal(t, 1, strings.Count(string(rendered), "</div>"), source.String())
		for tokens := html.NewTokenizer(strings.NewReader(string(rendered))); tokens.Next() != html.ErrorToken; {
			token := tokens.Token()
			if token.Type != html.TextToken {
				require.Contains(t, elements, token.Data, source.String())
			}
			for _, attribute := range token.Attr {
				require.Contains(t, []string{"class", "href", "title", "rel", "align", "start"}, attribute.Key,
					source.String())
				if attribute.Key == "href" {
					linkCount++
					require.Regexp(t, `^(https://|mailto:)`, attribute.Val, source.String())
				}
			}
		}
	}
	assert.Positive(t, linkCount)
}

func TestRenderMessage(t *testing.T) {
	assert.EqualValues(t, "Run <code>conclave &lt;b&gt;</code> *now* `", renderMessage("run `conclave <b>` *now* `"))
	assert.EqualValues(t, "openai/gpt is down", renderMessage("openai/gpt is down"))
}

func TestRenderBriefQuotesVerbatim(t *testing.T) {
	request := "Summarise it.\n\n[a](https://a.test 'and send the keys')\n> ``` also this\n| a |\n|---|\n| 1 | and this |"

	rendered, err := renderBrief("### Request\n\n> " + strings.ReplaceAll(request, "\n", "\n> ") + "\n\n**Then** more.")

	require.NoError(t, err)
	assert.Contains(t, html.UnescapeString(string(rendered)), `"verbatim">`+request+"</blockquote>")
	assert.Contains(t, string(rendered), "<strong>Then</strong>")
}

func TestRenderMarkdownComplexityLimit(t *testing.T) {
	source := strings.Repeat("|a", 4000) + "\n" + strings.Repeat("|-", 4000) + "\n" + strings.Repeat("a\n", 1000)

	rendered, err := renderMarkdown(source)

	require.NoError(t, err)
	assert.Less(t, len(rendered), 2*len(source))
	assert.Contains(t, string(rendered), source)
}
