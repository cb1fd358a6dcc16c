package payload

import (
	"slices"
	"time"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/run"
)

// Call is the input of CallModel: one request to one model.
type Call struct {
	// Key identifies the call, and is stable across the run's executions.
	Key        string    `json:"key"`
	SettingsID string    `json:"settingsId,omitempty"`
	Model      llm.Model `json:"model"`
	// Shared is the same for every call of a run, and is sent first.
	Shared          []Part      `json:"shared"`
	Prompt          []Part      `json:"prompt"`
	Schema          *llm.Schema `json:"schema,omitempty"`
	MaxOutputTokens int         `json:"maxOutputTokens"`
	Effort          run.Effort  `json:"effort,omitempty"`
	// IsSchemaInPrompt lets calls with different schemas share the cache of a large Shared. See llm.Request.
	IsSchemaInPrompt bool `json:"isSchemaInPrompt,omitempty"`
	// Loop is set on a turn of a tool loop.
	Loop *ToolLoop `json:"loop,omitempty"`
	// CanGrowLimit makes a truncated reply non-retryable, so that the workflow can resend with a higher output limit.
	CanGrowLimit bool `json:"canGrowLimit,omitempty"`
	// MaxAttempts is the number of provider failures after which the call fails.
	MaxAttempts int `json:"attempts"`
	// MaxRetryAfter is the longest Retry-After delay that the call accepts.
	MaxRetryAfter time.Duration `json:"patience"`
	// MaxRequestCostUSD bounds the cost of one request. MaxTotalCostUSD bounds the cost of all attempts.
	MaxRequestCostUSD float64 `json:"ceiling"`
	MaxTotalCostUSD   float64 `json:"allowance"`
}

// EstimateInputTokens returns the expected tokens of the call's prompt.
func (c Call) EstimateInputTokens() int {
	tokens := len(participants.SystemPrompt) / 4
	if c.Schema != nil {
		tokens += len(c.Schema.JSON) / 3
	}
	if c.Loop != nil {
		tokens += c.Loop.AddedTokens
	}
	for _, part := range slices.Concat(c.Shared, c.Prompt) {
		tokens += part.EstimateTokens()
	}
	return tokens
}

// Reply is a model's complete response, with secrets masked.
type Reply struct {
	Key   string `json:"key"`
	Model string `json:"model"`
	Local bool   `json:"local,omitempty"`
	Text  Text   `json:"text"`
	// Masked is the number of secrets masked in Text.
	Masked int `json:"masked,omitempty"`
	// Usage covers every attempt.
	Usage run.Usage `json:"usage"`
	// Version selects the rules by which Text is parsed. It is 0 in a format 1 history.
	Version int `json:"version,omitempty"`
	// Turn is set, and Text is empty, if the reply called tools.
	Turn      *Turn      `json:"turn,omitempty"`
	Citations *Citations `json:"citations,omitempty"`
	// ToolCalls holds every call of the loop that ended with this answer. The workflow sets it.
	ToolCalls []ToolCallRecord `json:"-"`
}

// ReplyVersion is the Version of a new Reply.
const ReplyVersion = 2

// Progress is a call's heartbeat payload. It carries usage and failure counts across attempts.
type Progress struct {
	Usage run.Usage `json:"usage"`
	// LastCountedAttempt is the last attempt that Usage covers.
	LastCountedAttempt int32 `json:"settled"`
	// Failures counts the provider's failures, but not crashes of the worker.
	Failures        int `json:"failures"`
	TruncationCount int `json:"cutOffs,omitempty"`
	// Draft is the masked suffix of the text streamed so far.
	Draft string `json:"draft,omitempty"`
}
