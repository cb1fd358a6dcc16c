package test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestConfiguredServerEntries(t *testing.T) {
	t.Parallel()
	r := newRepository(t)

	t.Run("editors' keys are accepted, and disabled is honoured", func(*testing.T) {
		r.WriteConfig(r.buildStubConfig("server", "stub") + "    autoApprove: [act]\n    timeout: 60\n    disabled: false\n" +
			"  security-scanner: {command: absent-program, disabled: true}\n  off: {command: absent-program, disabled: true}\n")
		r.Run("tool", "stub", "act").RequireSuccess()
		r.Run("tool", "off", "act").RequireExit(2)
		r.WriteFile("a.txt", "fine\n")
		r.Run("tool", "security-scanner", "scan_file", `{"filePath":"a.txt"}`).RequireSuccess()
	})

	t.Run("a returned environment value is masked, whatever its name", func(t *testing.T) {
		const literal, expanded = "plain ordinary words", "other ordinary words"
		r.WriteConfig(
			strings.Replace(r.buildStubConfig("server", "stub"), "env: {", "env: {COLOUR: "+literal+", TENANT: '${SHOP}', ", 1),
		)
		output := r.WithEnv("SHOP="+expanded).Run("tool", "stub", "look", `{"environ":true}`).RequireSuccess().Stdout
		assert.Contains(t, output, "COLOUR=[secret:")
		assert.Contains(t, output, "TENANT=[secret:")
		assert.Equal(t, []string{r.Home.ConfigPath()}, r.SearchHomeFiles(literal))
		assert.Empty(t, r.SearchHomeFiles(expanded))
	})

	t.Run("a malformed tool is named, and the others work", func(t *testing.T) {
		results := map[string]string{
			"initialize": `{"protocolVersion":"2025-06-18","capabilities":{},"serverInfo":{"name":"s","version":"1"}}`,
			"tools/list": `{"tools":[{"name":"bad","inputSchema":{"type":"object","properties":[]}},{"name":"good"}]}`,
			"tools/call": `{"content":[{"type":"text","text":"it worked"}]}`,
		}
		server := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, httpRequest *http.Request) {
			var request struct {
				ID     json.RawMessage
				Method string
			}
			if json.NewDecoder(httpRequest.Body).Decode(&request) == nil && request.ID != nil {
				writer.Header().Set("Content-Type", "application/json")
				fmt.Fprintf(writer, `{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID, results[request.Method])
			}
		}))
		defer server.Close()
		r.WriteConfig("mcpServers: {remote: {url: '" + server.URL + "'}}")
		assert.Contains(t, r.Run("tool", "remote", "good").RequireSuccess().Stdout, "it worked")
		rejection := r.Run("tool", "remote", "bad")
		assert.NotZero(t, rejection.ExitCode)
		assert.Regexp(t, `"bad".*inputSchema.properties`, rejection.Stderr)
	})
}
