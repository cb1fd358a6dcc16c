package llm

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// chatReasoning collects the reasoning that Chat Completions endpoints require in later requests.
type chatReasoning struct {
	// field is the delta field that carried the reasoning text.
	field   string
	details []*reasoningDetail
}

// reasoningDetail is one of OpenRouter's reasoning_details.
type reasoningDetail struct {
	fields map[string]json.RawMessage
	// textField is "text" or "summary" for a detail that arrives in pieces.
	textField string
	text      strings.Builder
}

// readToolDeltas reads the tool calls and the reasoning blocks of one chunk.
func (c *call) readToolDeltas(delta gjson.Result) {
	for _, field := range []string{"reasoning_content", "reasoning"} {
		if delta.Get(field).Str != "" {
			c.chatReasoning.field = cmp.Or(c.chatReasoning.field, field)
		}
	}
	for _, detail := range delta.Get("reasoning_details").Array() {
		if detail.IsObject() && c.countStreamedBytes(detail.Get("data").Str) {
			c.chatReasoning.addDetail(detail)
		}
	}
	for _, callDelta := range delta.Get("tool_calls").Array() {
		arguments := callDelta.Get("function.arguments").String() // Some servers send an object.
		if !c.countStreamedBytes(arguments) {
			return
		}
		streamed := c.findStreamedCall(callDelta)
		streamed.name = cmp.Or(streamed.name, callDelta.Get("function.name").Str)
		streamed.arguments.WriteString(arguments)
		if extra := callDelta.Get("extra_content"); extra.IsObject() {
			streamed.extraContent = json.RawMessage(extra.Raw)
		}
	}
}

// findStreamedCall returns the call that delta continues, or a new one. Gemini omits the index or repeats it, so
// another id, or a name after complete arguments, also starts a call.
func (c *call) findStreamedCall(delta gjson.Result) *streamedToolCall {
	index, id := delta.Get("index"), delta.Get("id").Str
	for _, streamed := range slices.Backward(c.toolCalls) {
		if index.Type == gjson.Number && index.Int() != streamed.index {
			continue
		}
		hasName := delta.Get("function.name").Str != ""
		if hasName && (id != "" && id != streamed.id ||
			delta.Get("function.arguments").String() != "" && gjson.Valid(streamed.arguments.String())) {
			break
		}
		return streamed
	}
	if id == "" || slices.ContainsFunc(c.toolCalls, func(other *streamedToolCall) bool { return other.id == id }) {
		id = c.generateCallID()
	}
	c.toolCalls = append(c.toolCalls, &streamedToolCall{index: index.Int(), id: id})
	return c.toolCalls[len(c.toolCalls)-1]
}

// addDetail merges consecutive pieces of one text, since its signature covers the whole.
func (r *chatReasoning) addDetail(fragment gjson.Result) {
	textField := map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}[fragment.Get("type").Str]
	lastIndex := len(r.details) - 1
	if lastIndex < 0 || textField == "" || r.details[lastIndex].textField != textField ||
		r.details[lastIndex].fields["signature"] != nil && fragment.Get(textField).Str != "" {
		r.details = append(r.details, &reasoningDetail{fields: map[string]json.RawMessage{}, textField: textField})
	}
	detail := r.details[len(r.details)-1]
	for name, value := range fragment.Map() {
		if name == textField {
			detail.text.WriteString(value.Str)
		} else if value.String() != "" {
			detail.fields[name] = json.RawMessage(value.Raw)
		}
	}
}

// buildChatAssistantMessage returns the reply as later requests must resend it.
func (c *call) buildChatAssistantMessage() jsonObject {
	var calls []jsonObject
	for _, streamed := range c.toolCalls {
		call := jsonObject{"id": streamed.id, "type": "function", "function": jsonObject{"name": streamed.name,
			"arguments": string(getValidArguments(streamed.arguments.String()))}}
		if streamed.extraContent != nil {
			call["extra_content"] = streamed.extraContent // Gemini's thought signature
		}
		calls = append(calls, call)
	}
	message := jsonObject{"role": "assistant", "content": nil, "tool_calls": calls}
	if content := c.text.String(); strings.TrimSpace(content) != "" {
		message["content"] = content
	}
	var details []map[string]json.RawMessage
	for _, detail := range c.chatReasoning.details {
		if detail.textField != "" {
			detail.fields[detail.textField], _ = json.Marshal(detail.text.String())
		}
		details = append(details, detail.fields)
	}
	switch {
	case len(details) > 0:
		message["reasoning_details"] = details
	case c.provider.getDialect(c.Model.ID).requiresReasoningContent:
		message["reasoning_content"] = c.reasoningText.String()
	case c.chatReasoning.field != "":
		message[c.chatReasoning.field] = c.reasoningText.String()
	}
	return message
}

// buildChatMessages returns the messages of a request. Content is a string unless it can have a marker.
func (c *call) buildChatMessages(marker cacheMarker, prompt string) (messages []any) {
	if c.System != "" {
		messages = append(messages, jsonObject{"role": "system", "content": c.System})
	}
	var content any = joinParagraphs(c.Shared, prompt)
	if marker.field != "" {
		content = c.buildUserParts("text", marker, prompt)
	}
	messages = append(messages, jsonObject{"role": "user", "content": content})
	for turnIndex, turn := range c.nativeTurns {
		messages = append(messages, turn.Message)
		for callIndex, call := range turn.Calls {
			if content = call.Result; marker.field != "" {
				content = []jsonObject{marker.markIf(c.endsCachedPrefix(turnIndex, callIndex),
					jsonObject{"type": "text", "text": call.Result})}
			}
			result := jsonObject{"role": "tool", "tool_call_id": call.ID, "content": content}
			if c.provider.API == Ollama {
				result["tool_name"] = call.Name
			}
			messages = append(messages, result)
		}
	}
	if closing := c.getClosingMessage(); closing != "" {
		messages = append(messages, jsonObject{"role": "user", "content": closing})
	}
	return messages
}
