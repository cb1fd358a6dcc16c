package llm_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zalando/go-keyring"

	"github.com/conclave/conclave/internal/llm"
)

// newGetenv returns a getenv function for the NAME=value pairs. OLLAMA_HOST defaults to "off".
func newGetenv(pairs ...string) func(string) string {
	env := map[string]string{"OLLAMA_HOST": "off"}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return func(name string) string { return env[name] }
}

func detectProviders(t *testing.T, configured map[string]llm.Endpoint, env ...string) []llm.Provider {
	t.Helper()
	providers, err := llm.DetectProviders(t.Context(), newGetenv(env...), configured, "")
	require.NoError(t, err)
	return providers
}

func TestDetectOrder(t *testing.T) {
	assert.Empty(t, detectProviders(t, nil))

	s := newServer(t)
	custom := map[string]llm.Endpoint{"zeta": {BaseURL: s.URL("custom")}, "Alpha": {BaseURL: s.URL("custom")}}
	found := detectProviders(t, custom,
		s.Env("ollama", "deepseek", "google", "groq", "openrouter", "anthropic", "openai")...)
	var names []string
	for _, p := range found {
		names = append(names, p.Name)
		if p.Name != "alpha" && p.Name != "zeta" {
			assert.Equal(t, s.Provider(p.Name), p)
		}
	}
	assert.Equal(t, []string{"openai", "anthropic", "openrouter", "groq", "google", "deepseek", "alpha", "zeta",
		"ollama"}, names)

	s.Close()
	assert.Empty(t, detectProviders(t, nil, s.Env("ollama")...), "an Ollama that does not answer is off")
}

func TestDetectNormalizesVariables(t *testing.T) {
	p := detectProviders(t, nil, "GOOGLE_API_KEY= \"abc\"\r\n", "GEMINI_MODEL=gemini-2.5-pro")[0]
	assert.Equal(t, []string{"google", "abc", "GOOGLE_API_KEY", "gemini-2.5-pro"},
		[]string{p.Name, p.Key, p.KeySetting, p.Model})
	assert.Empty(t, detectProviders(t, nil, "OPENAI_API_KEY=${env:OPENAI_API_KEY}", "GROQ_API_KEY= "))
	assert.Equal(t, "http://127.0.0.1:1/v1",
		detectProviders(t, nil, "OPENAI_BASE_URL=http://127.0.0.1:1/v1/chat/completions/")[0].BaseURL)
	assert.Equal(t, "http://127.0.0.1:1",
		detectProviders(t, nil, "ANTHROPIC_BASE_URL=http://127.0.0.1:1/v1/")[0].BaseURL)
	assert.Empty(t, detectProviders(t, nil, "ANTHROPIC_BASE_URL=https://api.anthropic.com/v1"),
		"the provider's own address needs a key")
	assert.Contains(t, detectProviders(t, nil, "OPENAI_API_KEY=abc\ndef")[0].SetupError, "OPENAI_API_KEY")

	_, err := llm.DetectProviders(t.Context(), newGetenv("OPENAI_BASE_URL=me:hunter2@localhost:8080"), nil, "")
	require.ErrorContains(t, err, "OPENAI_BASE_URL")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestConfiguredProviders(t *testing.T) {
	configured := map[string]llm.Endpoint{
		"Gemini": {Model: "gemini-2.5-pro", KeyEnv: "WORK_KEY", Concurrency: 3},
		"lab":    {BaseURL: "http://127.0.0.1:1/v1", KeyEnv: "LAB_KEY", Local: true},
	}
	assert.Empty(t, detectProviders(t, configured, "GEMINI_API_KEY="+"personal"))
	found := detectProviders(t, configured, "WORK_KEY=work", "LAB_KEY=lab", "GOOGLE_MODEL=gemini-4-argon")
	require.Len(t, found, 2)
	assert.Equal(t, []any{"work", "gemini-4-argon", 3},
		[]any{found[0].Key, found[0].Model, found[0].GetMaxConcurrency()})
	assert.True(t, found[1].Local)
}

func TestLocalFlagRequiresConfiguredURL(t *testing.T) {
	localEndpoints := map[string]llm.Endpoint{"openai": {BaseURL: "http://127.0.0.1:1/v1", Local: true}}
	assert.True(t, detectProviders(t, localEndpoints)[0].Local)
	assert.False(t, detectProviders(t, localEndpoints, "OPENAI_BASE_URL=http://127.0.0.1:2/v1")[0].Local)
	assert.False(t, detectProviders(t, nil, "OPENAI_BASE_URL=http://127.0.0.1:1/v1")[0].Local)
	assert.False(t, detectProviders(t, map[string]llm.Endpoint{"openai": {Local: true}}, "OPENAI_API_KEY=k")[0].Local)
}

func TestEndpointValidation(t *testing.T) {
	const url = "http://127.0.0.1:1"
	for cause, configured := range map[string]map[string]llm.Endpoint{
		"baseUrl or command":     {"lab": {Model: "m"}},
		"providers.lab: baseUrl": {"lab": {BaseURL: "localhost"}},
		`api is "grpc"`:          {"lab": {API: "grpc", BaseURL: url}},
		"built in":               {"openai": {Command: []string{"cat"}}},
		"required with api":      {"lab": {API: llm.Command}},
		"not the key itself":     {"lab": {BaseURL: url, KeyEnv: "sk-" + "abc"}},
		"only letters":           {"a/b": {BaseURL: url}},
		"twice":                  {"google": {}, "gemini": {}},
	} {
		_, err := llm.DetectProviders(t.Context(), newGetenv(), configured, "")
		assert.ErrorContains(t, err, cause)
	}
}

func TestGetSetupInstructions(t *testing.T) {
	assert.Contains(t, llm.GetSetupInstructions("Gemini"), "GOOGLE_API_KEY")
	assert.Contains(t, llm.GetSetupInstructions("ollama"), "ollama serve")
	assert.Contains(t, llm.GetSetupInstructions("opnai"), "openai, anthropic")
	for _, name := range llm.ListKeyVariables() {
		assert.Contains(t, llm.GetSetupInstructions(""), name)
	}
}

func TestLogin(t *testing.T) {
	keyring.MockInit()
	home, otherHome := t.TempDir(), t.TempDir()
	found := func(home string, env ...string) []llm.Provider {
		providers, err := llm.DetectProviders(t.Context(), newGetenv(env...), nil, home)
		require.NoError(t, err)
		return providers
	}
	require.NoError(t, llm.Login(home, "Gemini", " stored\n"))
	assert.Equal(t, "stored", found(home)[0].Key)
	assert.Equal(t, "fresh", found(home, "GEMINI_API_KEY=fresh")[0].Key)
	assert.Empty(t, found(otherHome))
	record, err := os.ReadFile(filepath.Join(home, "logins", "google"))
	require.NoError(t, err)
	assert.Empty(t, record)

	require.NoError(t, llm.Logout(home, "google"))
	assert.Empty(t, found(home))
	assert.ErrorContains(t, llm.Logout(home, "google"), "not logged in")
	assert.ErrorContains(t, llm.Login(home, "../x", "k"), "not a provider")
	assert.ErrorContains(t, llm.Login(home, "groq", " "), "empty")

	require.NoError(t, llm.Login(home, "groq", "stored"))
	keyring.MockInitWithError(errors.New("locked"))
	locked := found(home)
	require.Len(t, locked, 1, "only the provider that is logged in asks the keychain")
	locked[0].BaseURL = newServer(t).URL("groq")
	_, err = llm.Stream(t.Context(), locked[0], llm.Request{}, nil)
	assert.Contains(t, requireFault(t, llm.Denied, err).Message, "locked")
	assert.ErrorContains(t, llm.Login(home, "openai", "k"), "environment")
}

func BenchmarkDetect(b *testing.B) {
	getenv, home := newGetenv("OPENAI_API_KEY=k"), b.TempDir()
	for b.Loop() {
		_, _ = llm.DetectProviders(b.Context(), getenv, nil, home)
	}
}
