package llm

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// contentBlock collects one block of an Anthropic reply. The SDK's accumulator fails on invalid tool arguments.
type contentBlock struct {
	start gjson.Result
	// deltas holds the streamed text of each delta field.
	deltas map[string]*strings.Builder
}

func (b *contentBlock) addDelta(delta gjson.Result) {
	for field, value := range delta.Map() {
		if b.deltas[field] == nil {
			b.deltas[field] = new(strings.Builder)
		}
		b.deltas[field].WriteString(value.Str)
	}
}

func (b *contentBlock) getText(field string) string {
	if streamed := b.deltas[field]; streamed != nil {
		return b.start.Get(field).Str + streamed.String()
	}
	return b.start.Get(field).Str
}

// readBlockEvent records the start or a delta of a content block.
func (c *call) readBlockEvent(event gjson.Result) {
	if start := event.Get("content_block"); start.IsObject() && c.countStreamedBytes(start.Raw) {
		c.contentBlocks = append(c.contentBlocks, &contentBlock{start: start, deltas: map[string]*strings.Builder{}})
	}
	index, delta := event.Get("index").Int(), event.Get("delta")
	if event.Get("type").Str == "content_block_delta" && index >= 0 && index < int64(len(c.contentBlocks)) &&
		c.countStreamedBytes(delta.Get("partial_json").Str) {
		c.contentBlocks[index].addDelta(delta)
	}
}

// finishBlocks records the tool calls, and the message to resend. That keeps every thinking block, even an empty
// one, with its signature and in order.
func (c *call) finishBlocks() {
	var content []any
	for _, block := range c.contentBlocks {
		switch blockType := block.start.Get("type").Str; blockType {
		case "text":
			if text := block.getText("text"); strings.TrimSpace(text) != "" { // A blank one is refused.
				content = append(content, jsonObject{"type": blockType, "text": text})
			}
		case "thinking":
			content = append(content, jsonObject{"type": blockType, "thinking": block.getText("thinking"),
				"signature": block.getText("signature")})
		case "tool_use":
			id, name := cmp.Or(block.getText("id"), c.generateCallID()), block.getText("name")
			arguments := cmp.Or(block.getText("partial_json"), block.start.Get("input").Raw)
			c.addToolCall(id, name, arguments)
			content = append(content,
				jsonObject{"type": blockType, "id": id, "name": name, "input": getValidArguments(arguments)})
		default:
			content = append(content, json.RawMessage(block.start.Raw))
		}
	}
	c.nativeMessage = jsonObject{"role": "assistant", "content": content}
}

func (c *call) listAnthropicTools() (tools []jsonObject) {
	for _, tool := range c.Tools {
		tools = append(tools,
			jsonObject{"name": tool.Name, "description": tool.Description, "input_schema": tool.Parameters})
	}
	return tools
}

func (c *call) buildAnthropicMessages(prompt string) []any {
	var marker cacheMarker
	if c.needsCacheMarkers() && c.useFeature("cache_control") {
		marker = cacheControlMarker
	}
	messages := []any{jsonObject{"role": "user", "content": c.buildUserParts("text", marker, prompt)}}
	for turnIndex, turn := range c.nativeTurns {
		var results []jsonObject
		for callIndex, call := range turn.Calls {
			results = append(results, marker.markIf(c.endsCachedPrefix(turnIndex, callIndex), jsonObject{
				"type": "tool_result", "tool_use_id": call.ID, "content": call.Result, "is_error": call.IsError}))
		}
		if closing := c.getClosingMessage(); closing != "" && turnIndex == len(c.nativeTurns)-1 {
			results = append(results, jsonObject{"type": "text", "text": closing})
		}
		messages = append(messages, turn.Message, jsonObject{"role": "user", "content": results})
	}
	return messages
}
