//go:build live

package live

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/render/markdown"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/gitrepo"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

// newDefectiveChange returns an environment with Ollama, whose uncommitted change divides by zero.
func newDefectiveChange(t *testing.T, fakeProviders ...string) *harness.TestEnv {
	host, model := StartOllama(t)
	env := harness.New(t, fakeProviders...).WithEnv("OLLAMA_HOST="+host, "OLLAMA_MODEL="+model)
	env.Timeout = time.Hour
	repo := gitrepo.New(t, env.Dir)
	repo.CommitFiles(map[string]string{"stats.py": "def mean(values):\n    return sum(values) / len(values)\n"})
	repo.WriteFiles(map[string]string{"stats.py": "def mean(values):\n    return sum(values) / 0\n"})
	return env
}

func runCodeReview(t *testing.T, env *harness.TestEnv, args ...string) run.CodeReviewResult {
	envelope := env.Run(append([]string{"code-review", "--json"}, args...)...).DecodeEnvelope()
	t.Log(markdown.FormatReport(envelope))
	return harness.DecodeResult[run.CodeReviewResult](t, envelope)
}

func TestCodeReview(t *testing.T) {
	result := runCodeReview(t, newDefectiveChange(t))

	require.Len(t, result.Files, 1)
	assert.Equal(t, run.FileReviewed, result.Files[0].Status)
}

// The finders are scripted, because a small model rarely quotes the code well enough to reach the verifier.
func TestCodeReviewVerifier(t *testing.T) {
	env := newDefectiveChange(t, "openai")
	env.Models.Handle(func(fakeprovider.Call) fakeprovider.Response {
		return fakeprovider.Response{Text: `{"findings":[{"file":"stats.py","quote":"return sum(values) / 0",` +
			`"severity":"high","title":"Division by zero","description":"Every call raises ZeroDivisionError."}]}`}
	})

	result := runCodeReview(t, env, "--provider", "openai", "--advisor", "verifier=ollama")

	findings := result.Findings
	for _, discarded := range result.Discarded {
		findings = append(findings, discarded.CodeFinding)
	}
	require.Len(t, findings, 1)
	assert.NotEqual(t, run.FindingUnverified, findings[0].Verdict)
	assert.Contains(t, findings[0].VerifiedBy, "ollama/")
}
