package payload

import (
	"encoding/json"

	"github.com/conclave/conclave/internal/checks/plan"
	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/i18n"
	"github.com/conclave/conclave/run"
)

// ToolContext identifies the settings and project directory with which a run's tools execute.
type ToolContext struct {
	SettingsID string `json:"settingsId,omitempty"`
	Project    string `json:"project"`
}

// PipelinePlan is the configuration snapshot of a check or a sequence, needed because workflow code cannot do I/O.
type PipelinePlan struct {
	plan.Plan
	Project string  `json:"project"`
	MaxCost float64 `json:"maxCost"`
	// Scope is set if the request bypassed the starter, which otherwise resolves it.
	Scope *run.Scope `json:"scope,omitempty"`
}

// StepCall is one step, with every value that its params can reference.
type StepCall struct {
	ToolContext
	Step     plan.Step             `json:"step"`
	Scope    run.Scope             `json:"scope,omitzero"`
	Inputs   map[string]run.Output `json:"inputs,omitempty"`
	Language i18n.Language         `json:"language,omitempty"`
	// MaxInlineOutputBytes bounds the output stored in the history. Larger output goes to the output store.
	MaxInlineOutputBytes int `json:"room"`

	// ModelOptions holds the run's provider, model and cap, for a tool that calls a model.
	ModelOptions run.Common `json:"pin,omitzero"`
	// Attempt counts from 1. ResponseRefs maps ToolModelRequest.Key to the ref of the model's reply.
	Attempt      int               `json:"attempt,omitempty"`
	ResponseRefs map[string]string `json:"answers,omitempty"`

	// Item is the value of ${{ item }}. ItemID identifies the item in every execution of the run.
	Item   run.Output `json:"item,omitzero"`
	ItemID string     `json:"itemId,omitempty"`
	// Statuses holds the status of each dependency, for the step's expressions.
	Statuses map[string]run.Status `json:"statuses,omitempty"`
}

// ToolReply is either a tool's result or a model request that it is waiting on.
type ToolReply struct {
	plan.Assessment
	Output run.Output `json:"output,omitzero"`
	// MoreFindings counts the findings that are only in the stored output.
	MoreFindings int               `json:"moreFindings,omitempty"`
	ModelRequest *ToolModelRequest `json:"question,omitempty"`
}

// ToolModelRequest is a tool's request to a model. The workflow executes it like any other model call.
type ToolModelRequest struct {
	Key         string                   `json:"key"`
	Prompt      Text                     `json:"prompt"`
	Schema      json.RawMessage          `json:"schema,omitempty"`
	Participant participants.Participant `json:"seat"`
}

// StoredParamsKey is the JSON member of a step's params that holds the storage key of the full params.
const StoredParamsKey = "$stored"

// CutStoredParamsKey splits what FillParams returned into the params and the key of the stored ones, if any.
func CutStoredParamsKey(filled json.RawMessage) (params json.RawMessage, key string, err error) {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(filled, &members); err != nil || members[StoredParamsKey] == nil {
		return filled, "", err
	}
	if err := json.Unmarshal(members[StoredParamsKey], &key); err != nil {
		return nil, "", err
	}
	delete(members, StoredParamsKey)
	params, err = json.Marshal(members)
	return params, key, err
}
