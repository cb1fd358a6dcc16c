package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

func TestUsageErrorsStartNoEngine(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai", "ollama")
	env.Models.SetOllamaModels(fakeprovider.OllamaModel{Name: "tiny:latest", ContextTokens: 4096})
	env.WriteFile("huge.txt", strings.Repeat("x", 2*run.MaxInputBytes))
	env.WriteFile("long.txt", strings.Repeat("many words ", 10_000))
	env.WriteFile("image.png", "\x89PNG\x00")
	env.WriteFile("empty.md", " \n")
	for expectedError, args := range map[string][]string{
		"the question is empty":   {"council", " "},
		"executive_board":         {"council", question, "--council", "nobody"},
		"growth_hacker":           {"council", question, "--advisor", "nobody"},
		"GROQ_API_KEY":            {"council", question, "--provider", "groq"},
		"1 MiB":                   {"council", question, "--file", "huge.txt"},
		"too large for ollama":    {"council", question, "--file", "long.txt", "--provider", "ollama"},
		"no such file":            {"council", question, "--file", "missing.txt"},
		"binary":                  {"spec-review", "image.png"},
		"specification is empty":  {"spec-review", "empty.md"},
		"zero or more":            {"council", question, "--max-cost", "-1"},
		"invalid run id":          {"council", question, "--id", "a b"},
		"from 0 to 10":            {"debate", question, "--rounds", "11"},
		"at least two options":    {"evaluate", question, "--option", "a"},
		"duplicate option":        {"evaluate", question, "--option", "a", "--option", "A"},
		"not a weight":            {"evaluate", question, "--option", "a", "--option", "b", "--criterion", "x=lots"},
		"low, medium, high":       {"govern", benignRequest, "--priority", "urgent"},
		"not a duration":          {"govern", benignRequest, "--deadline", "soon"},
		"were all set":            {"show", "some-run", "--json", "--format", "md"},
		"unknown flag":            {"council", question, "--nope"},
		`unknown command "cuncl"`: {"cuncl"},
	} {
		assert.Contains(t, env.Run(args...).RequireExit(2).Stderr, expectedError)
	}
	assert.Contains(
		t,
		env.RunWithStdin(strings.Repeat("x", 5*run.MaxInputBytes), "council", "-").RequireExit(2).Stderr,
		"1 MiB",
	)
	for _, command := range []string{"council", "govern"} {
		assert.Contains(
			t,
			env.WithEnv("OPENAI_API_KEY=", "OPENAI_BASE_URL=", "OLLAMA_HOST=off").Run(command, question).RequireExit(2).Stderr,
			"OPENAI_API_KEY",
		)
	}
	assert.NoDirExists(t, env.Home.Dir)
	assert.Empty(t, env.GetCalls())
}

func TestProjectProviderConfigRequiresTrust(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	config := "\uFEFFpersonas:\r\n  - {id: lawyer, prompt: Read the small print.}\r\ncouncils:\r\n  - {id: legal, seats: [Lawyer, skeptic]}\r\n" +
		"providers:\r\n  openai: {model: chosen-by-project}\r\n"
	env.WriteFile(".conclave.yaml", config)
	runAndGetModel := func() (string, []string) {
		env.Models.Reset()
		envelope := env.RunJSON(0, "council", question, "--council", "legal")
		assert.Contains(t, getRemoteRequests(env), "Read the small print.")
		return env.GetCalls()[0].Model, envelope.Warnings
	}

	model, warnings := runAndGetModel()
	assert.NotEqual(t, "chosen-by-project", model)
	assert.Contains(t, warnings[0], "conclave trust")

	env.Run("trust").RequireSuccess()
	model, _ = runAndGetModel()
	assert.Equal(t, "chosen-by-project", model)

	env.WriteFile(".conclave.yaml", config+"# changed\n")
	model, _ = runAndGetModel()
	assert.NotEqual(t, "chosen-by-project", model)
}

func TestStatusAndDoctor(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai", "groq")
	var status struct {
		Engine    *struct{ PID int }
		Providers []struct{ Name string }
	}
	env.Run("status", "--json").RequireSuccess().Decode(&status)
	assert.Nil(t, status.Engine)
	assert.Len(t, status.Providers, 2)

	report := env.WithEnv("GROQ_API_KEY=wrong-key-entirely").Run("doctor").RequireExit(3).Stdout
	assert.Contains(t, report, "✗ **groq**: the API key is missing")
	assert.Contains(t, report, "✓ **openai**")
	assert.Regexp(t, `✗ \*\*groq\*\*.*GROQ_API_KEY`, report)

	env.WriteConfig(
		"providers:\n  gateway: {baseUrl: " + env.Models.URL("openai") + ", keyEnv: GATEWAY_KEY, model: large}\n",
	)
	assert.Contains(t, env.Run("doctor").RequireSuccess().Stderr, "gateway is disabled until you set GATEWAY_KEY")

	env.Run("status", "--json").RequireSuccess().Decode(&status)
	assert.Positive(t, status.Engine.PID)
	env.Run("stop").RequireSuccess()
	assert.Contains(t, env.Run("status").Stdout, "not running")
}

func TestInstallOmitsAPIKey(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")

	output := env.Run("install", "cursor", "--project").RequireSuccess().Stderr

	assert.Contains(t, output, "can use openai")
	entry, err := os.ReadFile(filepath.Join(env.Dir, ".cursor", "mcp.json"))
	require.NoError(t, err)
	assert.Contains(t, string(entry), "OPENAI_API_KEY")
	assert.NotContains(t, string(entry), env.Models.Key("openai"))
	assert.Contains(t, env.Run("install", "VS", "Code", "--print").RequireSuccess().Stdout, `"servers"`)
	assert.Contains(t, env.Run("install", "ed").RequireExit(2).Stderr, "codex")
}
