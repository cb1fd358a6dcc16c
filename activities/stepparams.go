package activities

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"go.temporal.io/sdk/activity"

	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

const (
	// maxInlineParamBytes bounds the params of a strategy or an approval in the
	// history, which would otherwise take 1 MiB twice for each of 100 steps.
	maxInlineParamBytes = 16 << 10
	// storedParamsPrefix distinguishes a storage key from the ref of a text in the history.
	storedParamsPrefix = "params-"
	// maxParamExhibits is the maximum number of params that are shown as separate exhibits.
	maxParamExhibits = 20
)

// storeLargeParams moves large params to the output store. It returns them without the members that hold long text.
func (a *Activities) storeLargeParams(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
	if len(params) <= maxInlineParamBytes {
		return params, nil
	}
	// The key depends only on the content, so that a retry resumes the same child run.
	key := storedParamsPrefix + run.Digest(string(params))
	if err := a.getOutputStore().PutKeyed(activity.GetInfo(ctx).WorkflowExecution.ID, key, params); err != nil {
		return nil, err
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(params, &members); err != nil {
		return nil, err
	}
	reduced := map[string]any{payload.StoredParamsKey: key}
	for name, value := range members {
		switch strings.ToLower(name) {
		case "context", "params":
		case "question":
			const maxTitleLength = 1000
			reduced[name] = text.TruncateLine(formatParam(value), maxTitleLength)
		default:
			reduced[name] = value
		}
	}
	return json.Marshal(reduced)
}

// loadStrategyParams loads the question and context that the parent stored into request.
func (a *Activities) loadStrategyParams(parentID, key string, request *run.Deliberation) error {
	var params struct{ Question, Context string }
	if err := a.getOutputStore().GetKeyed(parentID, key, &params); err != nil {
		return err
	}
	request.Question, request.Context = params.Question, params.Context
	return request.CheckSize(request.Question)
}

// loadApprovalExhibits returns an approval step's question, then its params.
func (a *Activities) loadApprovalExhibits(ctx context.Context, filled json.RawMessage) ([]payload.Part, error) {
	params, key, err := payload.CutStoredParamsKey(filled)
	if err == nil && key != "" {
		err = a.getOutputStore().GetKeyed(activity.GetInfo(ctx).WorkflowExecution.ID, key, &params)
	}
	if err != nil {
		return nil, err
	}
	var approval struct{ Question, Params json.RawMessage }
	if err := json.Unmarshal(params, &approval); err != nil {
		return nil, err
	}
	var values map[string]json.RawMessage
	if err := json.Unmarshal(approval.Params, &values); err != nil {
		return nil, err
	}
	exhibits := []payload.Part{{Name: "Question", Text: formatParam(approval.Question)}}
	if len(values) > maxParamExhibits {
		return append(exhibits, payload.Part{Name: "Params", Text: formatParam(approval.Params)}), nil
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		exhibits = append(exhibits, payload.Part{Name: name, Text: formatParam(values[name])})
	}
	return exhibits, nil
}

// formatParam returns a string as it is, and any other value as JSON.
func formatParam(value json.RawMessage) string {
	var plain string
	if bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &plain) == nil {
		return plain
	}
	value = run.UnescapeJSON(value)
	var indented bytes.Buffer
	// Indentation grows with nesting, so a large value stays compact.
	if len(value) > maxInlineParamBytes || json.Indent(&indented, value, "", "  ") != nil {
		return string(value)
	}
	return indented.String()
}
