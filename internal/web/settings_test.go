package web

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/datadir"
)

func TestSettingsResolverIsolatesProjects(t *testing.T) {
	resolver := settingsResolver{datadir.Home{Dir: t.TempDir()}, &config.SettingsStore{}}
	require.NoError(t, os.WriteFile(resolver.home.ConfigPath(),
		[]byte("governance: {webhook: $MINE}\nmcpServers: {tool: {command: '${TOOL:-fallback}'}}"), 0o600))
	createTrustedProject := func(yaml string) config.Project {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, config.ProjectFile), []byte(yaml), 0o600))
		settings, err := config.Read(resolver.home, dir)
		require.NoError(t, err)
		require.NoError(t, settings.Project.Trust(resolver.home))
		return settings.Project
	}
	publishSettings := func(project config.Project) {
		environment := map[string]string{"OLLAMA_HOST": "off", "OPENAI_API_KEY": "shell" + "-key",
			"MINE": "https://mine.test", "THEIRS": "https://theirs.test", "TOOL": "the-shells-tool"}
		settings, err := config.Load(t.Context(), resolver.home, project.Root,
			func(name string) string { return environment[name] })
		require.NoError(t, err)
		resolver.store.Put(config.PutSettingsRequest{Settings: settings, Default: true})
	}
	assertRejected := func(dir string) {
		t.Helper()
		_, err := resolver.loadSettings(t.Context(), dir)
		assert.ErrorContains(t, err, "Run `conclave ui` again")
	}
	costLimitedProject, webhookProject, unconfiguredDir := createTrustedProject(
		"maxCost: 1",
	), createTrustedProject(
		"governance: {webhook: $THEIRS}",
	), t.TempDir()

	publishSettings(costLimitedProject)
	resolved, err := resolver.loadSettings(t.Context(), unconfiguredDir)
	require.NoError(t, err)
	assert.Equal(t, []string{"shell" + "-key"}, resolved.ListSecrets())
	assert.Equal(t, "https://mine.test", resolved.Config.Governance.Webhook)
	assert.Equal(t, "the-shells-tool", resolved.Config.MCPServers["tool"].Command)
	assert.Nil(t, resolved.Config.MaxCost)
	assert.False(t, resolved.Project.Trusted)
	assertRejected(webhookProject.Root)

	publishSettings(webhookProject)
	projectSettings, err := resolver.loadSettings(t.Context(), webhookProject.Root)
	require.NoError(t, err)
	assert.Equal(t, "https://theirs.test", projectSettings.Config.Governance.Webhook)
	assertRejected(unconfiguredDir)
	require.NoError(t, webhookProject.RevokeTrust(resolver.home))
	assertRejected(webhookProject.Root)
}
