package security

import (
	"cmp"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// TestPrefilterOnCorpus reads CONCLAVE_TEST_CORPUS, or else the tools' own source. checkRules makes the same
// comparison for every rule case.
func TestPrefilterOnCorpus(t *testing.T) {
	corpus, fileCount := os.DirFS(cmp.Or(os.Getenv("CONCLAVE_TEST_CORPUS"), "..")), 0
	require.NoError(t, fs.WalkDir(corpus, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || syntax.DetectLanguage(path) == "" {
			return err
		}
		content, err := fs.ReadFile(corpus, path)
		document := toolkit.Document{Path: path, Content: string(content)}
		assert.Equal(t, RunEachRule(document, false), RunEachRule(document, true), path)
		fileCount++
		return err
	}))
	assert.Positive(t, fileCount)
}

func TestKeywordsAreLowerCase(t *testing.T) {
	for _, r := range codeRules {
		for _, keywords := range r.Keywords {
			joined := strings.Join(keywords.AnyOf, " ")
			assert.Equal(t, strings.ToLower(joined), joined, r.ID)
		}
	}
}

func TestRuleSelection(t *testing.T) {
	reportCall := func(s *site) {
		if s.calleeName == "load" {
			s.addMatch(s.node, false, "message")
		}
	}
	for name, c := range map[string]struct {
		rule          codeRule
		expectedCount int
	}{
		"no keywords":     {codeRule{}, 1},
		"present keyword": {codeRule{Keywords: []toolkit.Keywords{{AnyOf: []string{"absent", "load("}}}}, 1},
		"absent keyword":  {codeRule{Keywords: []toolkit.Keywords{{AnyOf: []string{"absent"}}}}, 0},
		"same language":   {codeRule{Languages: []syntax.Language{syntax.Python}}, 1},
		"other language":  {codeRule{Languages: []syntax.Language{syntax.Go}}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			c.rule.ID, c.rule.Check = "new-rule", reportCall
			matches, _ := findCodeMatches(toolkit.Document{Path: "a.py", Content: "load(data)\n"}, []codeRule{c.rule})
			assert.Len(t, matches, c.expectedCount)
		})
	}
}
