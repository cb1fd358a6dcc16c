package mcppool

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/secrets"
)

// startServer serves fixed results by method, or by method and cursor, over streamable HTTP.
func startServer(t *testing.T, results map[string]string) (*Pool, Server) {
	results["initialize"] = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			ID     json.RawMessage
			Method string
			Params struct{ Cursor string }
		}
		if json.NewDecoder(r.Body).Decode(&request) != nil || request.ID == nil {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID,
			results[request.Method+request.Params.Cursor])
	}))
	t.Cleanup(server.Close)
	pool := &Pool{}
	t.Cleanup(pool.Close)
	return pool, Server{Name: "stub", Config: config.ToolServer{URL: server.URL}}
}

func TestMalformedAndExcludedTools(t *testing.T) {
	pool, server := startServer(t, map[string]string{
		"tools/list": `{"nextCursor":"2","tools":[{"name":"bad","inputSchema":{"type":"object","properties":[]}}, 7,
			{"name":"good","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]}`,
		"tools/list2": `{"tools":[{"name":"worse","annotations":{"readOnlyHint":"yes"}},{"name":"later"},{"name":"drop"}]}`,
		"tools/call":  `{"content":[{"type":"text","text":"{\"count\":12345678901234567890}"}]}`,
	})
	server.Config.ExcludeTools = []string{"drop"}

	tools, err := pool.ListTools(t.Context(), server)
	require.NoError(t, err)
	assert.Len(t, tools, 5)
	assert.Equal(t, ToolHints{ReadOnly: true}, tools["good"])
	assert.Equal(t, ToolHints{}, tools["later"])
	assert.Regexp(t, "malformed: inputSchema.properties is not", tools["bad"].UnavailableReason)
	assert.Contains(t, tools["worse"].UnavailableReason, "readOnlyHint")
	assert.Equal(t, excludedByConfig, tools["drop"].UnavailableReason)

	data, err := pool.CallTool(t.Context(), server, "good", json.RawMessage("{}"))
	require.NoError(t, err)
	assert.Equal(t, `{"count":12345678901234567890}`, string(data))
	_, err = pool.CallTool(t.Context(), server, "drop", json.RawMessage("{}"))
	assert.ErrorContains(t, err, excludedByConfig)
}

func TestRedactor(t *testing.T) {
	directory := t.TempDir()
	redactor := newRedactor(Server{Environ: []string{"HTTPS_PROXY=http://ann:" + "proxy-words@127.0.0.1:1"},
		Config: config.ToolServer{
			Env: map[string]string{"TENANT": "blue/héron \"9\"", "ACCOUNT": "481516234299", "PIN": "x7k2",
				"ROOT":     directory,
				"NODE_ENV": "production", "PROJECT": "acme-shop", "SHOP_TOKEN": "acme-shop-" + "suffix"},
			Headers: map[string]string{"X-Org": "org-of-ours"},
		}})
	require.Len(t, secrets.FindMasks(valueMask), 1)
	unrelated := `[` + strconv.Quote(directory) + `,"production","PIN","x7k2",1.50,12345678901234567890,null]`

	for name, test := range map[string]struct{ input, expected string }{
		"any name":        {`{"a":"in org-of-ours."}`, `{"a":"in @."}`},
		"JSON escapes":    {`["blue\/h\u00E9ron \"9\""]`, `["@"]`},
		"JSON in a text":  {`["{\"t\":\"blue/h\\u00e9ron \\\"9\\\"\"}"]`, `["{\"t\":\"@\"}"]`},
		"URL encoding":    {`["?t=blue%2Fh%C3%A9ron+%229%22"]`, `["?t=@"]`},
		"key and number":  {`{"org-of-ours":481516234299}`, `{"@":"@"}`},
		"short value":     {`[{"PIN":"x7k2"},"PIN=x7k2"]`, `[{"PIN":"@"},"PIN=@"]`},
		"proxy password":  {`["ann:proxy-words"]`, `["ann:@"]`},
		"whole token":     {`["acme-shop-suffix","acme-shop"]`, `["acme-shop-suffix","@"]`},
		"unrelated value": {unrelated, unrelated},
	} {
		t.Run(name, func(t *testing.T) {
			actual, err := redactor.redactResult(json.RawMessage(test.input))
			require.NoError(t, err)
			assert.Equal(t, test.expected, strings.ReplaceAll(string(actual), valueMask, "@"))
		})
	}

	t.Run("error", func(t *testing.T) {
		err := redactor.redactError(errors.Join(ErrNoResponse, errors.New("no org-of-ours for PIN=x7k2")))
		require.ErrorIs(t, err, ErrNoResponse)
		assert.ErrorContains(t, err, "no ${X-Org} for PIN=${PIN}")
	})
}
