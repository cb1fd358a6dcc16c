package secrets

import (
	"encoding/base64"
	"encoding/hex"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"os"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zricethezav/gitleaks/v8/detect"
	"github.com/zricethezav/gitleaks/v8/detect/codec"
	"github.com/zricethezav/gitleaks/v8/report"
)

// maxDecodeDepth is the default of the gitleaks command.
const maxDecodeDepth = 5

func newGitleaksScanner(t testing.TB) func(path, content string) []report.Finding {
	detector, err := detect.NewDetectorDefaultConfig()
	require.NoError(t, err)
	detector.MaxDecodeDepth = maxDecodeDepth
	return func(path, content string) []report.Finding {
		//nolint:staticcheck // Detect takes no other type.
		return detector.Detect(detect.Fragment{FilePath: path, Raw: content})
	}
}

// assertCovers checks that each gitleaks finding is contained in a secret that Find returned.
func assertCovers(t testing.TB, path, content string, actualSecrets []Secret, gitleaksReference []report.Finding) {
	for _, finding := range gitleaksReference {
		assert.True(t, slices.ContainsFunc(actualSecrets, func(s Secret) bool {
			text := content[s.Start:s.End]
			for range maxDecodeDepth + 1 {
				if strings.Contains(text, strings.TrimSpace(finding.Secret)) {
					return true
				}
				text, _ = codec.NewDecoder().Decode(text, nil)
			}
			return false
		}), "%s:%d: missed %s %v in %.300q", path, finding.StartLine+1, finding.RuleID, finding.Tags, finding.Match)
	}
}

// generateMatch returns a random string that re is likely to match.
func generateMatch(rng *rand.Rand, re *syntax.Regexp) string {
	var out strings.Builder
	minCount, maxCount := 1, 1
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return string(" aZ4-"[rng.IntN(5)])
	case syntax.OpCharClass:
		var members []rune
		for i := 0; i < len(re.Rune); i += 2 {
			for c := max(re.Rune[i], '\t'); c <= min(re.Rune[i+1], '~'); c++ {
				members = append(members, c)
			}
		}
		return string(members[rng.IntN(len(members))])
	case syntax.OpAlternate:
		return generateMatch(rng, re.Sub[rng.IntN(len(re.Sub))])
	case syntax.OpQuest, syntax.OpStar:
		minCount = 0
	case syntax.OpPlus:
		maxCount = 12
	case syntax.OpRepeat:
		if minCount, maxCount = re.Min, re.Min+12; re.Max >= 0 {
			maxCount = min(maxCount, re.Max)
		}
	}
	for range minCount + rng.IntN(maxCount-minCount+1) {
		for _, sub := range re.Sub {
			out.WriteString(generateMatch(rng, sub))
		}
	}
	return out.String()
}

func TestRulesMatchGitleaks(t *testing.T) {
	gitleaksReference := newGitleaksScanner(t)
	rng := rand.New(rand.NewPCG(1, 2))
	paths := map[string]string{"freemius-secret-key": "a.php", "hashicorp-tf-password": "a.tf",
		"kubernetes-secret-yaml": "a.yaml", "nuget-config-password": "nuget.config"}
	encodings := []func(string) string{
		func(s string) string { return s },
		func(s string) string { return s + "\n" + s + " x" + s },
		func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
		func(s string) string { return hex.EncodeToString([]byte(url.PathEscape(s))) },
		func(s string) string { return url.QueryEscape(base64.StdEncoding.EncodeToString([]byte(s))) },
		func(s string) string { return strings.ReplaceAll(s, "A", `\u0041`) },
	}
	exercised := map[string]bool{}
	for _, r := range getRuleSet().rules {
		if r.Regex == "" {
			continue
		}
		tree := mustParseRegexp(r.Regex)
		plain := regexp.MustCompile(r.getPattern())
		path := "src/" + paths[r.ID]
		for i := range 2 * len(encodings) {
			content := "é " + r.Keywords[0] + "\n" + encodings[i%len(encodings)](generateMatch(rng, tree)) + "\n"
			findings := gitleaksReference(path, content)
			assertCovers(t, path, content, Find(path, content), findings)
			for _, finding := range findings {
				exercised[finding.RuleID] = true
			}
			expected, actual := plain.FindAllStringSubmatchIndex(content, -1),
				r.matcher().findAll(content, toLowerASCII(content))
			if assert.Len(t, actual, len(expected), "%s in %q", r.ID, content) {
				for i := range expected {
					assert.Equal(t, expected[i][1:], actual[i][1:], "%s in %q", r.ID, content)
				}
			}
		}
	}
	assert.Greater(t, len(exercised), 215, "rules for which gitleaks found an example")
}

func TestAllowlistsMatchGitleaks(t *testing.T) {
	gitleaksReference := newGitleaksScanner(t)
	value := generateRandomString(alphanumeric, 30)
	for _, c := range []struct{ path, content string }{
		{"a.go", "public_key = " + value},
		{"a.go", "token = " + value + "swagger"},
		{"a.go", "token = ${SOME_LONG_VARIABLE}"},
		{"a.go", "token = aaaaaaaaaaaa1"},
		{"Dockerfile", "RUN --mount=type=secret,id=a token=" + value},
		{"a.bb", `SRCREV_api = "` + value + `"`},
		{"yarn.lock", githubToken},
	} {
		require.Empty(t, gitleaksReference(c.path, c.content), c.content)
		assert.Empty(t, slices.DeleteFunc(Find(c.path, c.content), Secret.IsFallback), c.content)
	}
}

// TestCorpusMatchesGitleaks compares Find with gitleaks on every text file in a directory.
func TestCorpusMatchesGitleaks(t *testing.T) {
	root := os.Getenv("CONCLAVE_SECRETS_CORPUS")
	if root == "" {
		t.Skip("set CONCLAVE_SECRETS_CORPUS to a directory of source code")
	}
	gitleaksReference := newGitleaksScanner(t)
	var files, size, secretCount, gitleaksCount int
	var scanDuration, gitleaksDuration time.Duration
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(os.DirFS(root), path)
		if err != nil || slices.Contains(data, 0) {
			return err
		}
		content, start := string(data), time.Now()
		actualSecrets := Find(path, content)
		middle := time.Now()
		findings := gitleaksReference(path, content)
		scanDuration, gitleaksDuration = scanDuration+middle.Sub(start), gitleaksDuration+time.Since(middle)
		files, size, secretCount, gitleaksCount = files+1, size+len(data), secretCount+len(actualSecrets),
			gitleaksCount+len(findings)
		assertCovers(t, path, content, actualSecrets, findings)
		return nil
	}))
	t.Logf("%d files, %d bytes: %d secrets in %v; gitleaks %d in %v", files, size, secretCount, scanDuration,
		gitleaksCount, gitleaksDuration)
}
