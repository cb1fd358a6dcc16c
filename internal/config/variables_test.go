package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestServerVariableExpansion(t *testing.T) {
	t.Setenv("HOST", "this-process")
	h, dir := writeConfigFiles(t, "mcpServers: {mine: {url: 'http://${HOST}/${PART:-mcp}${env:ABSENT}'}}",
		"mcpServers: {theirs: {command: x, args: ['${PRIVATE}']}}")
	var readNames []string
	settings, err := ReadWithEnv(h, dir, func(name string) string {
		readNames = append(readNames, name)
		return map[string]string{"HOST": "caller"}[name]
	})
	require.NoError(t, err)
	assert.Equal(t, "http://caller/mcp", settings.Config.MCPServers["mine"].URL)
	assert.Equal(t, []string{"ABSENT"}, settings.Config.MCPServers["mine"].ListUnsetVariables())
	assert.NotContains(t, readNames, "PRIVATE")
	assert.Len(t, settings.Config.MCPServers, 1)
}

func TestVariableMasking(t *testing.T) {
	shell := map[string]string{"GITHUB_PAT": `quoted"and&more`, "DATABASE": "db://ann:plain-words@host/shop",
		"PWD": "/a/long/folder", "FEED": "http://host/?api_key=other-words"}
	h, dir := writeConfigFiles(t,
		"mcpServers: {a: {command: x, args: ['${GITHUB_PAT}', '${DATABASE}', '${PWD}', '${FEED}']}}", "")
	settings, err := ReadWithEnv(h, dir, func(name string) string { return shell[name] })
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{`quoted"and&more`, `quoted\"and&more`, `quoted\"and\u0026more`,
		"quoted%22and%26more", "plain-words", "other-words"}, settings.ListAllSecrets())
	assert.Equal(t, "no ${DATABASE} in ${PWD}", settings.RedactVariables("no "+shell["DATABASE"]+" in "+shell["PWD"]))
}
