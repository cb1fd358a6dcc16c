package test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/testutil/harness"
)

func TestInstallForwardsProviderVariables(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "anthropic").WithEnv("ANTHROPIC_WORKSPACE_ID=team", "CLI_TOKEN=not-for-files")
	env.WriteConfig("providers:\n  subscription: {command: [my-cli], passEnv: [CLI_TOKEN, UNSET_TOKEN]}\n")

	entry := env.Run("install", "cursor", "--print").RequireSuccess().Stdout

	assert.Contains(t, entry, "${env:ANTHROPIC_WORKSPACE_ID}")
	assert.Contains(t, entry, "${env:CLI_TOKEN}")
	assert.NotContains(t, entry, "UNSET_TOKEN")
	assert.Contains(
		t,
		env.Run("install", "continue").RequireSuccess().Stderr,
		"cannot use subscription until you set CLI_TOKEN",
	)
}

func TestInstallSuggestsLoginForKeyedProviders(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai", "ollama")

	output := env.Run("install", "continue").RequireSuccess().Stderr
	assert.Regexp(t, "providers.openai.baseUrl .*, and run `conclave login openai`", output)
	assert.Contains(t, output, "providers.ollama.baseUrl")
	assert.NotContains(t, output, "login ollama")

	env.WriteConfig(
		"providers:\n  openai: {baseUrl: " + env.Getenv(
			"OPENAI_BASE_URL",
		) + "}\n  ollama: {baseUrl: " + env.Getenv(
			"OLLAMA_HOST",
		) + "}\n",
	)
	output = env.Run("install", "continue").RequireSuccess().Stderr
	assert.Contains(t, output, "cannot use openai until you run `conclave login openai`.")
	assert.Contains(t, output, "can use ollama.")
}

// No key is typed, so that a regression cannot reach the real keychain.
func TestLoginRejectsMismatchedBaseURL(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	assert.Contains(t, env.Run("login", "openai").RequireExit(2).Stderr, "providers.openai.baseUrl")

	env.WriteConfig(
		"providers:\n  OpenAI: {baseUrl: " + env.Getenv("OPENAI_BASE_URL") + "/}\n  subscription: {command: [my-cli]}\n",
	)
	assert.Contains(t, env.Run("login", "openai").RequireExit(2).Stderr, "the key is empty")
	assert.Contains(t, env.Run("login", "subscription").RequireExit(2).Stderr, "takes no key")
}

func TestDoctorSkipsProvidersForClusterClient(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	report := env.WithEnv(getClusterVariables(t, harness.New(t, "openai"))...).Run("doctor").RequireSuccess().Stdout
	assert.Contains(t, report, "✓ **cluster**")
	assert.Contains(t, env.Run("doctor").RequireExit(3).Stdout, "✗ **providers**")
}
