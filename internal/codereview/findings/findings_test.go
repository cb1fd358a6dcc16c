package findings

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/conclave/conclave/internal/codereview"
	"github.com/conclave/conclave/internal/codereview/change"
	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/internal/snapshot"
	"github.com/conclave/conclave/internal/testutil/gitrepo"
	"github.com/conclave/conclave/internal/testutil/property"
	"github.com/conclave/conclave/run"
)

type files = map[string]string

var fakeToken = "ghp_" + "Zq8mV3kT1xW7bN5cR2yH9dL4fJ6sA0pEuG3i"

// openChange commits oldFiles, and returns a source for the uncommitted change to newFiles.
func openChange(t *testing.T, oldFiles, newFiles files, deletedPaths ...string) (gitrepo.Repo, *Source) {
	repo := gitrepo.New(t, t.TempDir())
	repo.CommitFiles(oldFiles)
	repo.WriteFiles(newFiles)
	for _, path := range deletedPaths {
		repo.RunGit("rm", "--quiet", path)
	}
	loaded, manifest, err := change.Loader{Repo: git.Repo{Dir: repo.Dir,
		Environ: gitrepo.GetEnviron()}}.Load(t.Context())
	require.NoError(t, err)
	source, err := OpenSource(t.Context(), repo.Dir, snapshot.Open(manifest, nil), loaded, nil)
	require.NoError(t, err)
	t.Cleanup(source.Close)
	return repo, source
}

func locateCandidate(
	t *testing.T, source *Source, candidate codereview.Candidate,
) (finding run.CodeFinding, reason string) {
	located, discarded, err := source.Locate(t.Context(),
		[]codereview.Group{{Candidates: []codereview.Candidate{candidate}}}, nil)
	require.NoError(t, err)
	require.Equal(t, 1, len(located)+len(discarded))
	if len(discarded) > 0 {
		return discarded[0].CodeFinding, discarded[0].Reason
	}
	return located[0].CodeFinding, ""
}

func TestLocate(t *testing.T) {
	_, source := openChange(t,
		files{"a.txt": "return err\ncheck(user)\nsave(user)\nend\n", "caller.txt": "call(a)\n",
			"gone.txt": "one\nguard()\n"},
		files{"a.txt": "return err\nsave(user)\nend\nreturn err\n", ".gitignore": "private.txt",
			"private.txt": "hidden text"},
		"gone.txt")
	for name, c := range map[string]struct{ file, quote, expected string }{
		"prefers an added line":   {"a.txt", "return err", "a.txt:4"},
		"several lines":           {"b/a.txt", "end\n+return err", "a.txt:3-4"},
		"removed line":            {"a.txt", "-check(user)", "a.txt:2 (removed)"},
		"deleted file":            {"a/gone.txt", "guard()", "gone.txt:2 (removed)"},
		"file outside the change": {"caller.txt", "call(a)", "caller.txt:1"},
		"invented quote":          {"a.txt", "drop(user)", ReasonMissingQuote},
		"quote of another file":   {"a.txt", "call(a)", ReasonMissingQuote},
		"empty quote":             {"a.txt", "", ReasonMissingQuote},
		"ignored file":            {"private.txt", "hidden text", ReasonUnknownFile},
		"path above the project":  {"../a.txt", "return err", ReasonUnknownFile},
	} {
		t.Run(name, func(t *testing.T) {
			finding, actual := locateCandidate(t, source, codereview.Candidate{File: c.file, Quote: c.quote})
			if actual == "" {
				actual = finding.FormatLocation()
				assert.Contains(t, finding.FormatExcerpt(), "> ")
			}
			assert.Equal(t, c.expected, actual)
		})
	}
}

func TestSuggestionApplies(t *testing.T) {
	const python = "def f(n):\n    for i in range(n + 1):\n        g(i)\n"
	for name, c := range map[string]struct{ file, content, quote, suggestion, expected string }{
		"whole line":       {"a.py", python, "g(i)", "h(i)", strings.Replace(python, "g(i)", "h(i)", 1)},
		"part of a line":   {"a.py", python, "n + 1", "n", strings.Replace(python, "n + 1", "n", 1)},
		"part, whole line": {"a.py", python, "n + 1", "for i in range(n):", strings.Replace(python, "n + 1", "n", 1)},
		"dedented block": {"a.py", python, "g(i)", "```python\nif i:\n    g(i)\n```",
			strings.Replace(python, "g(i)", "if i:\n            g(i)", 1)},
		"indented block": {"a.py", python, "g(i)", "if i:\n            g(i)",
			strings.Replace(python, "g(i)", "if i:\n            g(i)", 1)},
		"BOM and CRLF":     {"a.txt", "\uFEFFone\r\ntwo\r\n", "one", "1\n2", "\uFEFF1\r\n2\r\ntwo\r\n"},
		"no final newline": {"a.txt", "one\ntwo", "two", "2", "one\n2\n"},
		"odd name":         {"é b.txt", "one\n", "one", "1", "1\n"},
		"secret nearby":    {"a.txt", "k = " + fakeToken + "\nx\none\n", "one", "1", "k = " + fakeToken + "\nx\n1\n"},

		"secret in context":    {"a.txt", "k = " + fakeToken + "\none\n", "one", "1", ""},
		"mask in the new code": {"a.txt", "one\n", "one", "[secret:github-pat]", ""},
		"secret's own line":    {"a.txt", "k = " + fakeToken + "\n", "k = [secret:github-pat]", "k = getenv()", ""},
		"syntax error":         {"a.py", python, "g(i)", "Call h (not g) here.", ""},
		"no change":            {"a.py", python, "g(i)", "g(i)", ""},
		"a diff":               {"a.txt", "one\n", "one", "-one\n+1", ""},
		"terminal escape":      {"a.txt", "one\n", "one", "\x1b[2J", ""},
		"UTF-16":               {"a.txt", "\xff\xfeo\x00n\x00e\x00\n\x00", "one", "1", ""},
	} {
		t.Run(name, func(t *testing.T) {
			repo, source := openChange(t, nil, files{c.file: c.content})
			finding, reason := locateCandidate(t, source,
				codereview.Candidate{File: c.file, Quote: c.quote, Suggestion: c.suggestion})
			require.Empty(t, reason)
			if c.expected == "" {
				assert.Empty(t, finding.Suggestion+finding.Replacement)
				return
			}
			assert.NotContains(t, finding.Suggestion, fakeToken)
			repo.ApplyPatch(finding.Suggestion)
			assert.Equal(t, c.expected, repo.ReadFile(c.file))
		})
	}
}

func TestRunStaticChecks(t *testing.T) {
	const oldContent = "def old(x=[]):\n    return x\n"
	_, source := openChange(t, files{"a.py": oldContent},
		files{"a.py": oldContent + "def new(y=[]):\n    return '" + fakeToken + "'\n", "b.rs": "fn main() {}\n"})
	static, err := source.RunStaticChecks(t.Context())
	require.NoError(t, err)
	var actual []string
	for _, finding := range static {
		actual = append(actual, fmt.Sprint(finding.Line, " ", finding.Rule))
	}
	assert.Equal(t, []string{"4 secret/github-pat", "3 mutable-default"}, actual)

	located, err := source.LocateStatic(t.Context(), static[0], nil)
	require.NoError(t, err)
	assert.Equal(t, "return '[secret:github-pat]'", located.Quote)
}

func newLocated(finder string, line int, category, title string) Located {
	return Located{Finders: []string{finder}, CodeFinding: run.CodeFinding{
		File: "a.go", Line: line, EndLine: line, Category: category, Title: title, Severity: run.Medium,
		FoundBy: []string{finder},
	}}
}

func TestMerge(t *testing.T) {
	const overflow, injection = "index exceeds the slice length", "query is built from user input"
	t.Run("one defect in different words", func(t *testing.T) {
		reworded := newLocated("b", 1, "bug", "off by one")
		reworded.Severity = run.High
		merged := Merge([]Located{newLocated("a", 1, "bug", overflow), reworded})
		require.Len(t, merged, 1)
		assert.Equal(t, run.High, merged[0].Severity)
		assert.Equal(t, []string{"b", "a"}, merged[0].FoundBy)
		assert.Equal(t, []string{overflow + "."}, merged[0].OtherDescriptions)
	})
	t.Run("two defects on one line stay apart", func(t *testing.T) {
		merged := Merge([]Located{newLocated("a", 1, "bug", overflow), newLocated("b", 1, "bug", injection),
			newLocated("b", 1, "bug", overflow)})
		require.Len(t, merged, 2)
		assert.NotEqual(t, merged[0].Fingerprint, merged[1].Fingerprint)
	})
	t.Run("a fingerprint survives a move and a rewording", func(t *testing.T) {
		assert.Equal(t, Merge([]Located{newLocated("a", 1, "bug", overflow)})[0].Fingerprint,
			Merge([]Located{newLocated("b", 9, "security", injection)})[0].Fingerprint)
	})
	t.Run("no report is lost", func(t *testing.T) {
		property.Check(t, func(t *rapid.T) {
			located := rapid.SliceOf(rapid.Custom(func(t *rapid.T) Located {
				finding := newLocated(rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "finder"),
					rapid.IntRange(1, 3).Draw(t, "line"),
					rapid.SampledFrom([]string{"bug", "rule"}).Draw(t, "category"),
					rapid.SampledFrom([]string{overflow, injection, "race"}).Draw(t, "title"))
				finding.Severity = rapid.SampledFrom(run.Severities()).Draw(t, "severity")
				return finding
			})).Draw(t, "findings")
			merged := Merge(located)
			for _, report := range located {
				assert.True(t, slices.ContainsFunc(merged, func(kept Located) bool {
					return kept.Line == report.Line && kept.Severity.Rank() >= report.Severity.Rank() &&
						slices.Contains(kept.FoundBy, report.FoundBy[0]) &&
						strings.Contains(codereview.FormatClaim(kept.CodeFinding), report.Title)
				}), "%+v", report)
			}
		})
	})
}

func TestFingerprintsOfIdenticalLines(t *testing.T) {
	const first, second = "func a() {\n\tdrop(x)\n}\n", "func b() {\n\tdrop(x)\n}\n"
	// getFingerprint reviews a change that adds one of the functions.
	getFingerprint := func(oldContent, newContent string) string {
		_, source := openChange(t, files{"a.txt": oldContent}, files{"a.txt": newContent})
		located, _, err := source.Locate(t.Context(),
			[]codereview.Group{{Candidates: []codereview.Candidate{{File: "a.txt", Quote: "drop(x)"}}}}, nil)
		require.NoError(t, err)
		return Merge(located)[0].Fingerprint
	}
	inSecond := getFingerprint(first, first+second)
	assert.NotEqual(t, inSecond, getFingerprint(second, first+second), "another function has another fingerprint")
	assert.Equal(t, inSecond, getFingerprint("\n", "\n"+second), "a move keeps the fingerprint")
}
