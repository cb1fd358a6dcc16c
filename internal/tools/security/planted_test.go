package security_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zricethezav/gitleaks/v8/detect"

	"github.com/conclave/conclave/internal/tools/tooltest"
	"github.com/conclave/conclave/run"
)

// A leakTemplate is a file in which <P> stands for a password, <U> for a password
// with no symbols, <K> for an API key, <T> for a provider's token, and <B> for a password in base64.
type leakTemplate struct{ path, content string }

const (
	lowerLetters = "abcdefghijklmnopqrstuvwxyz"
	upperLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits       = "0123456789"
	alphanumeric = lowerLetters + upperLetters + digits
	hexDigits    = digits + "abcdef"
)

// credentialGenerator makes random credentials in the formats that generators and providers use.
type credentialGenerator struct{ *rand.Rand }

func (g credentialGenerator) generateString(alphabet string, length int) string {
	value := make([]byte, length)
	for i := range value {
		value[i] = alphabet[g.IntN(len(alphabet))]
	}
	return string(value)
}

func (g credentialGenerator) selectRandom(values ...string) string {
	return values[g.IntN(len(values))]
}

func (g credentialGenerator) generatePassword(alphabets ...string) string {
	return g.generateString(g.selectRandom(alphabets...), 12+g.IntN(21))
}

func (g credentialGenerator) generateToken() string {
	return g.selectRandom(
		"ghp_"+g.generateString(alphanumeric, 36),
		"glpat-"+g.generateString(alphanumeric, 20),
		"hf_"+g.generateString(lowerLetters+upperLetters, 34),
		"sk_"+"live_"+g.generateString(alphanumeric, 24),
		"sk-"+"proj-"+g.generateString(alphanumeric+"-_", 120),
		"npm_"+g.generateString(alphanumeric, 36),
	)
}

func (g credentialGenerator) generateKey() string {
	hex := g.generateString(hexDigits, 32)
	return g.selectRandom(
		hex, g.generateString(hexDigits, 64), g.generateString(alphanumeric, 32),
		g.generateString(alphanumeric+"-_", 43),
		g.generateString(alphanumeric+"+/", 43)+"=", g.generateString(upperLetters+digits, 20), g.generateToken(),
		strings.Join([]string{hex[:8], hex[8:12], hex[12:16], hex[16:20], hex[20:]}, "-"),
	)
}

func (g credentialGenerator) fillTemplate(content string) string {
	return strings.NewReplacer(
		"<P>", g.generatePassword(alphanumeric, alphanumeric+"!@#$%^&*", alphanumeric+"-_.~+", lowerLetters+digits),
		"<U>", g.generatePassword(alphanumeric, lowerLetters+digits),
		"<B>", base64.StdEncoding.EncodeToString([]byte(g.generatePassword(alphanumeric))),
		"<K>", g.generateKey(),
		"<T>", g.generateToken(),
	).Replace(content) + "\n"
}

// assertInjectedCredentialsBlock plants credentials in each template, and compares the scanner with gitleaks.
func assertInjectedCredentialsBlock(t *testing.T, seed uint64, templates []leakTemplate, minPercent int) {
	const samplesPerTemplate = 10
	detector, err := detect.NewDetectorDefaultConfig()
	require.NoError(t, err)
	detector.MaxDecodeDepth = 5 // The default of the gitleaks command.
	generator := credentialGenerator{rand.New(rand.NewPCG(seed, seed))}
	env := tooltest.CreateProject(t, nil)
	blockedCount, gitleaksCount, gitleaksOnlyCount := 0, 0, 0
	for _, template := range templates {
		for range samplesPerTemplate {
			content := generator.fillTemplate(template.content)
			env.Staged = func(string) ([]byte, bool, error) { return []byte(content), true, nil }
			findings := callTool(t, env, "scan_file", fmt.Sprintf(`{"filePath":%q}`, template.path)).Findings
			//nolint:staticcheck // Detect takes no other type.
			fragment := detect.Fragment{FilePath: template.path, Raw: content}
			isFoundByGitleaks := len(detector.Detect(fragment)) > 0
			if isFoundByGitleaks {
				gitleaksCount++
			}
			if len(findings) > 0 && findings[0].Severity == run.Critical {
				blockedCount++
				continue
			}
			if isFoundByGitleaks {
				gitleaksOnlyCount++
			}
			t.Logf("not blocked: %s %q (%d findings, gitleaks=%t)", template.path, content, len(findings),
				isFoundByGitleaks)
		}
	}
	total := samplesPerTemplate * len(templates)
	t.Logf("%d of %d block; gitleaks finds %d, of which %d do not block", blockedCount, total, gitleaksCount,
		gitleaksOnlyCount)
	assert.GreaterOrEqual(t, blockedCount*100, total*minPercent)
	assert.GreaterOrEqual(t, blockedCount, gitleaksCount)
}

func TestInjectedCredentialsBlock(t *testing.T) {
	t.Run("development set", func(t *testing.T) { assertInjectedCredentialsBlock(t, 1, developmentTemplates, 95) })
	t.Run("second set", func(t *testing.T) { assertInjectedCredentialsBlock(t, 2, secondTemplates, 94) })
}
