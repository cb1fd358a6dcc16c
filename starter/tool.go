package starter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/conclave/conclave/run"
)

// NewToolRequest returns a sequence that makes one call. Its findings block nothing, and its arguments hold no
// references.
func NewToolRequest(server, tool string, arguments json.RawMessage) run.SequenceRequest {
	return run.SequenceRequest{Name: server + " " + tool, Scope: run.Scope{NoBaseline: true},
		Steps: []run.SequenceStep{{Name: tool, MCP: server, Tool: tool,
			Params: run.Params(strings.ReplaceAll(string(arguments), "${{", "$${{")), Timeout: "1h", Advisory: true}}}
}

// GetToolResult returns the output, if any, and the error of the tool that a request from NewToolRequest called.
func (c *Client) GetToolResult(ctx context.Context, envelope run.Envelope) (json.RawMessage, error) {
	envelope, err := c.LoadFullOutputs(ctx, envelope)
	if err != nil {
		return nil, err
	}
	result, err := run.ResultOf[run.PipelineResult](envelope)
	switch {
	case err != nil:
		return nil, err
	case len(result.Steps) != 1 || result.Steps[0].Error == "" && !result.Success:
		message := fmt.Sprintf("run %s is %s: %s", envelope.RunID, envelope.Status, envelope.Error)
		return nil, errors.New(strings.TrimSuffix(message, ": "))
	case result.Steps[0].Invalid:
		return nil, run.Invalid("%s", result.Steps[0].Error)
	case result.Success:
		return result.Steps[0].Data, nil
	case string(result.Steps[0].Data) == "null":
		return nil, errors.New(result.Steps[0].Error)
	}
	return result.Steps[0].Data, errors.New(result.Steps[0].Error)
}
