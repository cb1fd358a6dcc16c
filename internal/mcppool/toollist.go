package mcppool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
)

// toolListFilter removes malformed tools from tools/list responses, because mcp-go fails the whole list on one.
type toolListFilter struct {
	transport.Interface
	serverName string
	// defects maps the name of each malformed tool to a description of its defect.
	defects sync.Map
}

// wrapTransport returns the filter with the optional interfaces of its transport, for which mcp-go's client tests.
func (f *toolListFilter) wrapTransport() transport.Interface {
	if _, isHTTP := f.Interface.(transport.HTTPConnection); isHTTP {
		return httpToolListFilter{f}
	}
	return f
}

type httpToolListFilter struct{ *toolListFilter }

func (f httpToolListFilter) SetProtocolVersion(version string) {
	f.Interface.(transport.HTTPConnection).SetProtocolVersion(version)
}

func (f *toolListFilter) SetRequestHandler(handler transport.RequestHandler) {
	if bidirectional, ok := f.Interface.(transport.BidirectionalInterface); ok {
		bidirectional.SetRequestHandler(handler)
	}
}

func (f *toolListFilter) SendRequest(
	ctx context.Context, request transport.JSONRPCRequest,
) (*transport.JSONRPCResponse, error) {
	response, err := f.Interface.SendRequest(ctx, request)
	if err != nil || request.Method != string(mcp.MethodToolsList) {
		return response, err
	}
	var result map[string]json.RawMessage
	var tools []json.RawMessage
	// The client reports a response of any other shape.
	if json.Unmarshal(response.Result, &result) == nil && json.Unmarshal(result["tools"], &tools) == nil {
		if result["tools"], err = json.Marshal(slices.DeleteFunc(tools, f.recordIfMalformed)); err == nil {
			response.Result, err = json.Marshal(result)
		}
	}
	return response, err
}

func (f *toolListFilter) recordIfMalformed(definition json.RawMessage) (isMalformed bool) {
	var header struct{ Name string }
	_ = json.Unmarshal(definition, &header) // A definition without a readable name is recorded under "".
	err := json.Unmarshal(definition, new(mcp.Tool))
	if err == nil {
		f.defects.Delete(header.Name)
		return false
	}
	defect := describeDefect(definition, err)
	if _, isKnown := f.defects.Swap(header.Name, defect); !isKnown {
		slog.Warn("an MCP server lists a malformed tool", "server", f.serverName, "tool", header.Name,
			"problem", defect)
	}
	return true
}

// describeDefect names the field itself where it can, because mcp-go's decoders drop the path from their errors.
func describeDefect(definition json.RawMessage, err error) string {
	for _, path := range []string{"inputSchema", "inputSchema.properties", "outputSchema", "outputSchema.properties"} {
		if value := gjson.GetBytes(definition, path); value.Type != gjson.Null && !value.IsObject() {
			return path + " is not a JSON object"
		}
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Sprintf("%s cannot be a JSON %s", cmp.Or(mismatch.Field, "a member of its schema"), mismatch.Value)
	}
	return err.Error()
}
