package snapshot

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLiteralFilterSelectsLongestLiterals(t *testing.T) {
	for pattern, expected := range map[string][]string{
		`\bParseInt\(`:           {"ParseInt("},
		`func \w+Handler`:        {"Handler"},
		`(?i)(Token|secret)\s*=`: {"token", "secret"},
		`TODO|\d+`:               nil,
		`(?:optional)?[a-z]`:     nil,
	} {
		assert.Equal(t, expected, newLiteralFilter(regexp.MustCompile(pattern)).literals, pattern)
	}
}

func TestLiteralFilterKeepsCaseVariantsOfASCII(t *testing.T) {
	for letter := range rune(utf8.RuneSelf) {
		filter := newLiteralFilter(regexp.MustCompile("(?i)" + regexp.QuoteMeta(string(letter))))
		for variant := unicode.SimpleFold(letter); variant != letter; variant = unicode.SimpleFold(variant) {
			assert.True(t, filter.mayMatch(string(variant)), "%q", variant)
		}
	}
}

func TestLiteralFilterKeepsEveryMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	generate := func(maxLength int, tokens ...string) string {
		var result strings.Builder
		for range 1 + random.IntN(maxLength) {
			result.WriteString(tokens[random.IntN(len(tokens))])
		}
		return result.String()
	}
	rejectedCount := 0
	for range 20_000 {
		pattern, err := regexp.Compile(generate(8, "a", "B", "ab", "σ", "Σ", "|", "(", ")", "(?i)", "(?i:a)", "+", "*",
			"?", "{0,2}", ".", "[aA]", `\b`))
		if err != nil {
			continue
		}
		content := generate(6, "a", "A", "b", "B", "σ", "ς", "Σ", " ")
		if !newLiteralFilter(pattern).mayMatch(content) {
			rejectedCount++
			require.NotRegexp(t, pattern, content)
		}
	}
	assert.Greater(t, rejectedCount, 1000)
}
