package test

import (
	"cmp"
	"net/http"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/harness"
)

func TestMCPOverHTTPChecksTokenHostAndOrigin(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	url, token := env.ServeMCP()
	bearer := "Bearer " + token

	mcpClient, err := client.NewStreamableHttpClient(
		url,
		transport.WithHTTPHeaders(map[string]string{"Authorization": bearer}),
	)
	require.NoError(t, err)
	defer mcpClient.Close()
	require.NoError(t, mcpClient.Start(env.NewContext()))
	_, err = mcpClient.Initialize(
		env.NewContext(),
		mcp.InitializeRequest{Params: mcp.InitializeParams{ClientInfo: mcp.Implementation{Name: "test", Version: "1"}}},
	)
	require.NoError(t, err)
	result, err := mcpClient.CallTool(
		env.NewContext(),
		mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "orchestrate", Arguments: toolArgs{"question": question}}},
	)
	require.NoError(t, err)
	assert.Contains(t, mcp.GetTextFromContent(result.Content[0]), `"recommendation"`)

	for name, c := range map[string]struct {
		authorization, host, origin string
		status                      int
	}{
		"the token":          {authorization: bearer, status: http.StatusOK},
		"its own origin":     {authorization: bearer, origin: strings.TrimSuffix(url, "/mcp"), status: http.StatusOK},
		"no token":           {status: http.StatusUnauthorized},
		"an empty token":     {authorization: "Bearer ", status: http.StatusUnauthorized},
		"a longer token":     {authorization: bearer + "x", status: http.StatusUnauthorized},
		"the engine's token": {authorization: "Bearer " + env.Home.ReadEngineRecord().Token, status: http.StatusUnauthorized},
		"another host":       {authorization: bearer, host: "example.com", status: http.StatusForbidden},
		"another site":       {authorization: bearer, origin: "https://example.com", status: http.StatusForbidden},
		"another local port": {authorization: bearer, origin: "http://127.0.0.1:1", status: http.StatusForbidden},
		"null origin":        {authorization: bearer, origin: "null", status: http.StatusForbidden},
	} {
		request, err := http.NewRequestWithContext(env.NewContext(), http.MethodPost, url, strings.NewReader(
			`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`,
		))
		require.NoError(t, err)
		request.Host = cmp.Or(c.host, request.Host)
		request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
			"Authorization": {c.authorization}, "Origin": {c.origin}}
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, c.status, response.StatusCode, name)
	}

	_, repeated := env.ServeMCP()
	assert.Equal(t, token, repeated, "the token persists across restarts")
	assert.Contains(t, env.Run("mcp", "--http", "0.0.0.0:0").RequireExit(2).Stderr, "loopback")
}
