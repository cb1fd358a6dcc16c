// Package llm detects model providers, resolves their models and prices, and streams replies. It resends only
// unbilled rejected requests that it can adapt; its errors report whether they are retryable.
package llm

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/conclave/conclave/internal/llm/catalog"
	"github.com/conclave/conclave/run"
)

// API is a wire protocol.
type API string

// Supported wire protocols.
const (
	OpenAI    API = "openai"
	Anthropic API = "anthropic"
	Ollama    API = "ollama"
	Command   API = "command"
)

// Provider is everything needed to call one provider. It holds a key, so it
// must never reach Temporal, a log or a file.
type Provider struct {
	Name    string `json:"name"`
	API     API    `json:"api"`
	BaseURL string `json:"baseUrl,omitempty"`
	Key     string `json:"key,omitempty"`
	// KeySetting names where the key came from, for error messages.
	KeySetting string `json:"keySetting,omitempty"`
	// Model is the default model; empty selects the built-in default.
	Model string `json:"model,omitempty"`
	// Models are assigned to participants round-robin when Model is empty.
	Models []string `json:"models,omitempty"`
	// ModelAliases maps a Claude family, such as "opus", to a gateway's model id.
	ModelAliases map[string]string `json:"modelAliases,omitempty"`
	// IsBearerKey sends Key to the Anthropic API as a bearer token instead of as X-Api-Key.
	IsBearerKey bool `json:"isBearerKey,omitempty"`
	// Headers are sent with every request. HeaderSecrets are their confidential parts.
	Headers       http.Header `json:"headers,omitempty"`
	HeaderSecrets []string    `json:"headerSecrets,omitempty"`
	// Command is the program and arguments of a Command provider.
	Command []string `json:"command,omitempty"`
	// Env is the whole environment of that program, as NAME=value.
	Env []string `json:"env,omitempty"`
	// Local is true if the config declares that a custom endpoint runs on the user's machine.
	Local bool `json:"local,omitempty"`
	// Concurrency caps simultaneous calls; 0 means the default for the provider.
	Concurrency int `json:"concurrency,omitempty"`
	// Workspace is the workspace id that some Anthropic keys must be sent with.
	Workspace string `json:"workspace,omitempty"`
	// SetupError describes why an enabled provider cannot be called, such as a locked keychain. It fails only model
	// calls, so other commands still work.
	SetupError string `json:"problem,omitempty"`
}

// Price is in US dollars per million tokens.
type Price = catalog.Price

// Model is one model of one provider. It holds no secret, and is stored in run histories.
type Model struct {
	Provider string `json:"provider"`
	ID       string `json:"id"`
	// Local is true only where prompts provably stay on this machine.
	Local bool `json:"local,omitempty"`
	// ContextTokens bounds input plus output; 0 means unknown.
	ContextTokens int `json:"contextTokens,omitempty"`
	// MaxOutputTokens bounds a reply; 0 means unknown.
	MaxOutputTokens int `json:"maxOutputTokens,omitempty"`
	// InitialOutputTokens is the output limit of a first attempt. It is 0 only in format 1 histories.
	InitialOutputTokens int `json:"initialOutputTokens,omitempty"`
	// HasNoReasoning is true for a model that is known to answer without reasoning.
	HasNoReasoning bool `json:"hasNoReasoning,omitempty"`
	// HasNoToolCalls is true for a model that is known to lack native tool calls.
	HasNoToolCalls bool `json:"hasNoToolCalls,omitempty"`
	// Effort is the reasoning effort that the user chose for the model's calls, if any.
	Effort run.Effort `json:"effort,omitempty"`
	// Price is all zeros for a local model. It is nil only in format 1 histories, for an unknown price.
	Price *Price `json:"price,omitempty"`
	// IsPriceEstimated is true when no price is listed, and Price is a conservative substitute.
	IsPriceEstimated bool `json:"isPriceEstimated,omitempty"`
	// Strength orders models, from 1 (small) to 5 (frontier); 0 means unknown.
	Strength int `json:"strength,omitempty"`
}

// String returns "provider/id".
func (m Model) String() string { return m.Provider + "/" + m.ID }

// Schema is a JSON Schema that the reply must follow. It must be portable: every
// property required, no additional properties, and no numeric or length bounds.
type Schema struct {
	Name string          `json:"name"`
	JSON json.RawMessage `json:"json"`
}

// Request is one call. Its parts are sent in this order, so that calls with the
// same System and Shared have a byte-identical, cacheable prefix.
type Request struct {
	Model  Model
	System string
	// Shared is the input that is common to every call of a run. It may be empty.
	Shared string
	// Prompt is the input that is specific to this call.
	Prompt          string
	Schema          *Schema
	MaxOutputTokens int
	// Effort is sent to models that accept it. Empty uses the provider's default.
	Effort run.Effort
	// IsSchemaInPrompt sends Schema only as text, after Shared, if the provider would otherwise put it before the
	// cached prefix. The reply is then not constrained, so the caller must validate it.
	IsSchemaInPrompt bool

	// Tools may be called instead of answering. With tools, a remote model's reply is not constrained by Schema.
	Tools []Tool
	// Turns are the earlier replies, with their results. They may come from another model.
	Turns []Turn
	// FinalInstruction follows the last result, and asks for the answer. A model may still call a tool, unless
	// Tools is empty.
	FinalInstruction string
}

// Usage is what one request consumed. InputTokens includes both kinds of cached tokens.
type Usage struct {
	InputTokens      int
	OutputTokens     int
	CacheReadTokens  int
	CacheWriteTokens int
	// HiddenReasoningTokens is the part of OutputTokens that was spent on reasoning that was not streamed.
	HiddenReasoningTokens int
	// ReportedCostUSD is the cost that the provider reported, if HasReportedCost.
	ReportedCostUSD float64
	HasReportedCost bool
	// RejectedRequests counts the unbilled requests that were adapted and sent again.
	RejectedRequests int
	// Estimated is true when the provider did not report the token counts.
	Estimated bool
}

// Reply is a complete answer, or a turn that calls tools.
type Reply struct {
	// Text has no reasoning.
	Text string
	// Turn is nil for an answer.
	Turn *Turn
	// TurnText is the readable text and reasoning in Turn.Message.
	TurnText string
	Usage    Usage
}

// Fault is the kind of a failed call.
type Fault string

// Fault kinds. The first three are retryable.
const (
	Transient   Fault = "transient"    // 5xx, network error, broken stream, empty reply
	RateLimited Fault = "rate_limited" // temporary 429
	Truncated   Fault = "cut_off"      // the reply reached the output limit
	Denied      Fault = "denied"       // invalid key, exhausted quota, unknown model
	TooLarge    Fault = "too_large"    // the prompt does not fit the model
	Refused     Fault = "refused"      // any other request that the provider will not serve
)

// Error is a failed call. Its message names the provider, the cause and the
// setting to change, and never contains the key.
type Error struct {
	Fault   Fault
	Message string
	// RetryAfter is the delay that the provider asked for, if any.
	RetryAfter time.Duration
	// Usage is what the failed request may still have been billed for.
	Usage Usage
}

func (e *Error) Error() string { return e.Message }

// IsRetryable reports whether sending the same request again could succeed.
func (e *Error) IsRetryable() bool {
	return e.Fault == Transient || e.Fault == RateLimited || e.Fault == Truncated
}
