package payload

import (
	"fmt"

	"github.com/conclave/conclave/internal/snapshot"
	"github.com/conclave/conclave/run"
)

// ActivityCaptureSnapshot takes a SnapshotRequest, and returns a snapshot.Ref.
const ActivityCaptureSnapshot = "CaptureSnapshot"

// SnapshotRequest asks for a snapshot of a project's working tree.
type SnapshotRequest struct {
	SettingsID  string `json:"settingsId,omitempty"`
	ProjectPath string `json:"projectPath,omitempty"`
	// OwnerID is the run whose deletion deletes the snapshot: this run, or its parent.
	OwnerID string `json:"ownerId"`
	// IsRetry reuses the snapshot of the run's earlier execution, if it took one.
	IsRetry bool `json:"isRetry,omitempty"`
}

// TurnMode says whether a turn may call tools.
type TurnMode string

// Turn modes.
const (
	// TurnOpen allows tool calls.
	TurnOpen TurnMode = "open"
	// TurnLast asks for the answer, and keeps the tools in the request so that its cached prefix stays valid.
	TurnLast TurnMode = "last"
	// TurnForced sends no tools, and the earlier turns as text, so the model can only answer.
	TurnForced TurnMode = "forced"
)

// ToolLoop is the part of a Call that makes it a turn of a tool loop.
type ToolLoop struct {
	Snapshot snapshot.Ref `json:"snapshot"`
	Mode     TurnMode     `json:"mode"`
	MaxTurns int          `json:"maxTurns"`
	// TurnKeys names the finished turns in the output store. Their results are not in the history.
	TurnKeys []string `json:"turnKeys,omitempty"`
	// AddedTokens estimates what the tools and the finished turns add to the prompt.
	AddedTokens int `json:"addedTokens"`
	// HasCitations asks the answer for citations.
	HasCitations bool `json:"hasCitations,omitempty"`
}

// Turn describes a reply that called tools.
type Turn struct {
	// Key names the turn and its results in the output store.
	Key string `json:"key"`
	// Tokens estimates what the turn adds to later prompts.
	Tokens int              `json:"tokens"`
	Calls  []ToolCallRecord `json:"calls"`
	// IsRepeat is true if every call repeated an earlier one.
	IsRepeat bool `json:"isRepeat,omitempty"`
}

// ToolCallRecord is a tool call, with what is needed to check that another snapshot gives the same result.
type ToolCallRecord struct {
	run.ToolCall
	// Arguments and MaxBytes are for snapshot.ParseCall and RunTool. ResultDigest is the run.Digest of the result's
	// text. All are empty for a call that was not run.
	Arguments    string `json:"arguments,omitempty"`
	MaxBytes     int    `json:"maxBytes,omitempty"`
	ResultDigest string `json:"resultDigest,omitempty"`
}

// FormatTurnKey returns the Reply.Key of a turn. The loop's answer has callKey itself.
func FormatTurnKey(callKey string, turnIndex int) string {
	return fmt.Sprintf("turn/%d/%s", turnIndex, callKey)
}

// Citations are an answer's checked citations.
type Citations struct {
	List []run.Citation `json:"list"`
	// Report gives them to other models.
	Report Text `json:"report"`
	// OmittedCount is the number of citations past the limit.
	OmittedCount int `json:"omittedCount,omitempty"`
}
