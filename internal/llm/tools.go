package llm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/run"
)

// Tool is a function that a model may call.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Parameters is a JSON Schema.
	Parameters json.RawMessage `json:"parameters"`
}

// ToolCall is a model's request to run a tool. The caller fills in Result and IsError.
type ToolCall struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is JSON as the model wrote it, and may be invalid.
	Arguments string `json:"arguments"`
	Result    string `json:"result"`
	IsError   bool   `json:"isError,omitempty"`
}

// Turn is a reply that calls tools.
type Turn struct {
	Calls []ToolCall `json:"calls"`
	// Message is the reply in the provider's format, with its reasoning blocks and their signatures.
	// A turn that has none is resent as text.
	Message json.RawMessage `json:"message,omitempty"`
	// Origin is a digest of the endpoint, model and prompt that Message is valid for.
	Origin string `json:"origin,omitempty"`
}

// maxToolCalls bounds the calls in one reply.
const maxToolCalls = 128

// toolState is the tool-calling state of one request.
type toolState struct {
	usesNativeTools, usesResponsesAPI bool
	origin                            string
	// nativeTurns is the suffix of Turns that is resent in the provider's format.
	nativeTurns []Turn

	toolCalls []*streamedToolCall
	// nativeMessage becomes Turn.Message.
	nativeMessage any
	reasoningText strings.Builder
	streamedBytes int
}

// streamedToolCall collects the deltas of one call.
type streamedToolCall struct {
	index        int64
	id, name     string
	arguments    strings.Builder
	extraContent json.RawMessage
}

// selectToolProtocol chooses between native tool calls and JSON replies, and finds the turns to resend natively.
func (c *call) selectToolProtocol() {
	p := c.provider
	if len(c.Tools) == 0 || p.API == Command || c.Model.HasNoToolCalls || c.isRejected(featureTools) {
		return
	}
	usesResponsesAPI := p.API == OpenAI && p.Name == "openai" && (c.isListed || p.hasDefaultBaseURL()) &&
		!c.isRejected(featureResponsesAPI)
	c.usesNativeTools, c.usesResponsesAPI = true, usesResponsesAPI
	if c.FinalInstruction != "" {
		// It is recorded first, since a rejection of tool_choice also contains "tool".
		c.useFeature(featureToolChoice)
	}
	c.useFeature(featureTools, "tool", "function")
	definitions, _ := json.Marshal([]any{c.Tools, c.Schema, usesResponsesAPI})
	// Providers sign reasoning for one model and account, and Anthropic also for the preceding messages.
	c.origin = run.Digest(p.BaseURL, p.Key, c.Model.String(), c.System, c.Shared, c.Prompt, string(definitions))[:32]
	start := len(c.Turns)
	for start > 0 && c.Turns[start-1].Origin == c.origin && c.Turns[start-1].Message != nil {
		start--
	}
	c.nativeTurns = c.Turns[start:]
}

// Keys of the features that tool calls use.
const (
	featureTools        = "tools"
	featureToolChoice   = "tool_choice"
	featureResponsesAPI = "responses"
)

// forbidsToolCalls reports whether to send tool_choice "none". Claude does not get it, because a change of
// tool_choice invalidates its cache of the messages.
func (c *call) forbidsToolCalls() bool {
	return c.FinalInstruction != "" && !c.isRejected(featureToolChoice) && !strings.Contains(c.Model.ID, "claude")
}

// countStreamedBytes applies maxReplyBytes to what is kept besides the answer. It reports whether delta fits.
func (c *call) countStreamedBytes(delta string) bool {
	c.recordFirstToken()
	c.onText("")
	c.streamedBytes += len(delta)
	if c.streamedBytes > 4*maxReplyBytes || len(c.toolCalls) > maxToolCalls {
		c.abort(c.provider.newError(Refused, "the tool calls and reasoning of %s exceed %d calls or %d KiB",
			c.Model.ID, maxToolCalls, 4*maxReplyBytes>>10))
		return false
	}
	return true
}

// addToolCall records a call whose arguments are complete.
func (c *call) addToolCall(id, name, arguments string) {
	if c.countStreamedBytes(arguments) {
		streamed := &streamedToolCall{id: cmp.Or(id, c.generateCallID()), name: name}
		streamed.arguments.WriteString(arguments)
		c.toolCalls = append(c.toolCalls, streamed)
	}
}

// generateCallID returns an id for a call that has none. Mistral requires nine letters or digits.
func (c *call) generateCallID() string {
	return fmt.Sprintf("call%02d%03d", len(c.Turns), len(c.toolCalls))
}

// getTurn returns the reply's tool calls, or nil if it is an answer.
func (c *call) getTurn(answer string) *Turn {
	if len(c.toolCalls) == 0 {
		return parseJSONToolCalls(answer, c.Tools)
	}
	turn := &Turn{Origin: c.origin}
	for _, streamed := range c.toolCalls {
		turn.Calls = append(turn.Calls,
			ToolCall{ID: streamed.id, Name: streamed.name, Arguments: streamed.arguments.String()})
	}
	if message, err := json.Marshal(c.nativeMessage); err == nil && c.usesNativeTools {
		turn.Message = message
	}
	return turn
}

// parseJSONToolCalls reads a reply that ends with {"name":TOOL,"arguments":{...}}, or a list of such objects. It
// also applies to native tool calls, which some local models write as text.
func parseJSONToolCalls(answer string, tools []Tool) *Turn {
	if len(tools) == 0 {
		return nil
	}
	var calls []ToolCall
	for _, candidate := range FindAllJSON(answer) {
		for _, object := range gjson.Parse(candidate).Array() {
			name, arguments := object.Get("name").Str, object.Get("arguments")
			if !arguments.Exists() {
				arguments = object.Get("parameters")
			}
			isKnown := slices.ContainsFunc(tools, func(tool Tool) bool { return tool.Name == name })
			if !isKnown && (name == "" || !arguments.IsObject()) {
				calls = nil // The calls so far were quoted by an answer.
			} else if len(calls) < maxToolCalls {
				calls = append(calls, ToolCall{Name: name, Arguments: arguments.String()})
			}
		}
	}
	if len(calls) == 0 {
		return nil
	}
	return &Turn{Calls: calls}
}

// getValidArguments replaces arguments that are not a JSON object, which providers refuse in a later request.
func getValidArguments(arguments string) json.RawMessage {
	if !gjson.Valid(arguments) || !gjson.Parse(arguments).IsObject() {
		return json.RawMessage("{}")
	}
	return json.RawMessage(arguments)
}

type jsonObject = map[string]any

// listFunctionTools returns the tools in the format of Chat Completions, which Ollama also takes.
func (c *call) listFunctionTools() (tools []jsonObject) {
	for _, tool := range c.Tools {
		tools = append(tools, jsonObject{"type": "function", "function": tool})
	}
	return tools
}

// cacheMarker is the field that ends a cached prefix. The zero value marks nothing.
type cacheMarker struct{ field, json string }

var (
	breakpointMarker   = cacheMarker{"prompt_cache_breakpoint", `{"mode":"explicit"}`}
	cacheControlMarker = cacheMarker{"cache_control", `{"type":"ephemeral"}`}
)

func (m cacheMarker) markIf(isMarked bool, part jsonObject) jsonObject {
	if isMarked && m.field != "" {
		part[m.field] = json.RawMessage(m.json)
	}
	return part
}

// needsCacheMarkers reports whether a later request could read a prefix of this one.
func (c *call) needsCacheMarkers() bool { return c.hasCacheablePrefix() || c.usesNativeTools }

// endsCachedPrefix reports whether to mark a result of nativeTurns, or the prompt for a turnIndex of -1. One marker
// reads what the previous turn cached, and another caches this turn, unless it is the last.
func (c *call) endsCachedPrefix(turnIndex, callIndex int) bool {
	if !c.usesNativeTools || turnIndex >= 0 && callIndex < len(c.nativeTurns[turnIndex].Calls)-1 {
		return false
	}
	lastIndex := len(c.nativeTurns) - 1
	return turnIndex == lastIndex-1 || turnIndex == lastIndex && c.FinalInstruction == ""
}

// buildUserParts returns the content of the first user message, as text parts of partType.
func (c *call) buildUserParts(partType string, marker cacheMarker, prompt string) []jsonObject {
	var parts []jsonObject
	if marker.field != "" && c.hasCacheablePrefix() {
		parts = append(parts, marker.markIf(true, jsonObject{"type": partType, "text": c.Shared}))
		prompt = "\n\n" + prompt
	} else {
		prompt = joinParagraphs(c.Shared, prompt)
	}
	return append(parts, marker.markIf(c.endsCachedPrefix(-1, 0), jsonObject{"type": partType, "text": prompt}))
}

// getClosingMessage returns the text that follows the last result of nativeTurns, if any.
func (c *call) getClosingMessage() string {
	if len(c.nativeTurns) == 0 {
		return "" // The prompt has it.
	}
	return c.FinalInstruction
}
