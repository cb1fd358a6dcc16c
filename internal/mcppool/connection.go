package mcppool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// errSessionExpired means that the server rejected the call because the session expired.
var errSessionExpired = fmt.Errorf("%w: the MCP session expired", ErrUnreachable)

type connection struct {
	client *client.Client
	filter *toolListFilter
	// process is nil for an HTTP server.
	process *process
	// lastHTTPStatus is the last HTTP status code, which mcp-go omits from handshake errors.
	lastHTTPStatus atomic.Int32
}

// RoundTrip implements http.RoundTripper and records the response's status code.
func (c *connection) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		c.lastHTTPStatus.Store(int32(response.StatusCode))
	}
	return response, err
}

// checkSameOrigin rejects cross-origin redirects, because net/http would forward the configured headers.
func checkSameOrigin(request *http.Request, via []*http.Request) error {
	if first := via[0].URL; request.URL.Host != first.Host || request.URL.Scheme != first.Scheme || len(via) > 5 {
		return fmt.Errorf("the URL redirects to %s://%s; set url to the final address",
			request.URL.Scheme, request.URL.Host)
	}
	return nil
}

// connect tries the legacy handshake first, because some servers hang or crash on the newer protocol's probe.
func connect(lifetimeCtx context.Context, server Server) (*connection, error) {
	//nolint:staticcheck // Most servers support only the legacy protocol.
	c, err := dial(lifetimeCtx, server, client.WithLegacyProtocolOnly())
	if err != nil && lifetimeCtx.Err() == nil {
		if fallback, fallbackErr := dial(lifetimeCtx, server); fallbackErr == nil {
			return fallback, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return c, nil
}

func dial(lifetimeCtx context.Context, server Server, options ...client.ClientOption) (*connection, error) {
	c := &connection{}
	baseTransport, err := c.openTransport(server)
	if err != nil {
		return nil, err
	}
	c.filter = &toolListFilter{Interface: baseTransport, serverName: server.Name}
	c.client = client.NewClient(c.filter.wrapTransport(), options...)
	if err = c.client.Start(lifetimeCtx); err == nil {
		_, err = c.client.Initialize(lifetimeCtx, mcp.InitializeRequest{Params: mcp.InitializeParams{
			ClientInfo: mcp.Implementation{Name: "conclave", Version: datadir.Version()},
		}})
	}
	if err != nil {
		defer c.close()
		return nil, c.describeError(err)
	}
	return c, nil
}

func (c *connection) openTransport(server Server) (_ transport.Interface, err error) {
	address, headers := server.Config.URL, server.Config.Headers
	// mcp-go's logs include URLs, which can contain API keys.
	discardLogger := slog.New(slog.DiscardHandler)
	httpClient := &http.Client{Transport: c, CheckRedirect: checkSameOrigin}
	switch {
	case text.FoldName(server.Config.Type) == "sse":
		return transport.NewSSE(address, transport.WithHeaders(headers), transport.WithSSELogger(discardLogger),
			transport.WithHTTPClient(httpClient), transport.WithResponseTimeout(run.MaxStepTimeout))
	case address != "":
		return transport.NewStreamableHTTP(address, transport.WithHTTPHeaders(headers),
			transport.WithHTTPLogger(discardLogger),
			transport.WithHTTPBasicClient(httpClient))
	}
	if c.process, err = startProcess(server); err != nil {
		return nil, err
	}
	return transport.NewIO(c.process.output, c.process.input, nil), nil
}

// getExitChannel returns a channel that is closed when the server's process exits, or nil for an HTTP server.
func (c *connection) getExitChannel() <-chan struct{} {
	if c.process == nil {
		return nil
	}
	return c.process.exited
}

func (c *connection) close() {
	_ = c.client.Close() // The connection is discarded even if Close fails.
	if c.process != nil {
		c.process.stop()
	}
}

// describeError replaces a pipe error with the process's exit error, and strips the URL from an HTTP error.
func (c *connection) describeError(err error) error {
	if c.process != nil {
		return cmp.Or(c.process.getExitError(), err)
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	if errors.Is(err, transport.ErrLegacySSEServer) {
		return fmt.Errorf("unexpected HTTP status %d; check url and headers, and whether type: sse is required",
			c.lastHTTPStatus.Load())
	}
	return err
}

// classifyError wraps err in ErrUnreachable if the request was not sent, or in ErrNoResponse if it may have run.
func (c *connection) classifyError(ctx context.Context, err error) error {
	_, isTransportError := errors.AsType[*transport.Error](err)
	networkErr, _ := errors.AsType[*net.OpError](err)
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%w: %w", ErrNoResponse, ctx.Err())
	case errors.Is(err, transport.ErrSessionTerminated):
		return errSessionExpired
	case networkErr != nil && networkErr.Op == "dial":
		return fmt.Errorf("%w: %w", ErrUnreachable, networkErr)
	case isTransportError:
		return fmt.Errorf("%w: %w", ErrNoResponse, c.describeError(err))
	}
	return err
}

func (c *connection) listTools(ctx context.Context) (map[string]ToolHints, error) {
	listed, err := c.client.ListTools(ctx, mcp.ListToolsRequest{})
	if err != nil {
		return nil, c.classifyError(ctx, err)
	}
	tools, isTrue := map[string]ToolHints{}, func(hint *bool) bool { return hint != nil && *hint }
	for name, defect := range c.filter.defects.Range {
		if name != "" {
			tools[name.(string)] = ToolHints{UnavailableReason: "the tool definition is malformed: " + defect.(string)}
		}
	}
	for _, tool := range listed.Tools {
		tools[tool.Name] = ToolHints{ReadOnly: isTrue(tool.Annotations.ReadOnlyHint),
			Idempotent: isTrue(tool.Annotations.IdempotentHint)}
	}
	return tools, nil
}

func (c *connection) callTool(ctx context.Context, tool string, arguments json.RawMessage) (json.RawMessage, error) {
	if c.process != nil {
		defer c.process.killOnStalledCall(ctx)()
	}
	result, err := c.client.CallTool(ctx,
		mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: arguments}})
	if err != nil {
		return nil, c.classifyError(ctx, err)
	}
	return extractResultData(result)
}

// extractResultData returns the structured content if present, else the text if it is JSON, else {"text", "content"}.
func extractResultData(result *mcp.CallToolResult) (json.RawMessage, error) {
	var texts []string
	var textResult struct {
		Text    string        `json:"text"`
		Content []mcp.Content `json:"content,omitempty"`
	}
	for _, content := range result.Content {
		if textContent, ok := mcp.AsTextContent(content); ok {
			texts = append(texts, textContent.Text)
		} else {
			textResult.Content = append(textResult.Content, content)
		}
	}
	textResult.Text = strings.Join(texts, "\n")
	trimmed := strings.TrimSpace(textResult.Text)
	switch {
	case result.IsError:
		return nil, errors.New(cmp.Or(trimmed, string(result.RawStructuredContent),
			"the tool returned an error without a message"))
	case result.StructuredContent != nil:
		return result.RawStructuredContent, nil
	case textResult.Content == nil && strings.IndexAny(trimmed, "{[") == 0 && json.Valid([]byte(trimmed)):
		return json.RawMessage(trimmed), nil
	}
	return run.EncodeJSON(textResult)
}
