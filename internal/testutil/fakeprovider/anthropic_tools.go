package fakeprovider

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"
)

func (anthropicProtocol) readTools(body gjson.Result, req *request) *apiError {
	apiErr := req.readToolDefinitions(body.Get("tools"), "name", "input_schema")
	choice := body.Get("tool_choice.type").Str
	req.CanCallTools = req.HasNativeTools && choice != "none"
	switch {
	case choice == "any" || choice == "tool":
		return newBadRequestError("tool_choice: forced tool use is not supported by this model")
	case slices.Contains([]string{"enabled", "disabled"}, body.Get("thinking.type").Str):
		return newBadRequestError(`thinking.type: this model supports only "adaptive"`)
	case !req.HasNativeTools && body.Get(`messages.1.content.#(type=="tool_use")`).Exists():
		return newBadRequestError("requests that include tool_use blocks must define tools")
	}
	return apiErr
}

func (w anthropicProtocol) readMessages(body gjson.Result, req *request) (apiErr *apiError) {
	const marker = "cache_control"
	for _, message := range body.Get("messages").Array() {
		content := message.Get("content")
		if !content.Get(`#(type%"tool_*")`).Exists() {
			apiErr = cmp.Or(apiErr, req.newMissingResultError(), req.readContent(content, marker))
			continue
		}
		if message.Get("role").Str == "assistant" {
			apiErr = cmp.Or(apiErr, req.newMissingResultError(), w.validateThinking(content, req))
		}
		for _, block := range content.Array() {
			switch block.Get("type").Str {
			case "tool_use":
				if !block.Get("input").IsObject() {
					apiErr = newBadRequestError("tool_use.input: Input should be a valid dictionary")
				}
				apiErr = cmp.Or(apiErr,
					req.addToolCall(block.Get("id").Str, block.Get("name").Str, block.Get("input").Raw))
			case "tool_result":
				apiErr = cmp.Or(apiErr, req.addToolResult(block.Get("tool_use_id").Str, block.Get("content"), marker))
				req.readMarker(block, marker)
			case "text":
				apiErr = cmp.Or(apiErr, req.newMissingResultError(),
					req.readContent(gjson.Parse("["+block.Raw+"]"), marker))
			}
		}
	}
	return apiErr
}

// validateThinking checks that both thinking blocks are unchanged, and that so is everything before them.
func (anthropicProtocol) validateThinking(content gjson.Result, req *request) *apiError {
	thinking := content.Get("0.thinking")
	if !thinking.Exists() || content.Get("0.signature").Str != computeSignature(req.Model, req.Prompt, thinking.Str) ||
		content.Get("1.data").Str != computeSignature(req.Model) {
		return newBadRequestError("Invalid `signature` in `thinking` block: the block or the history was modified")
	}
	return nil
}

// writeSignedThinking writes a thinking block, which is empty unless the response has Reasoning, and a redacted one.
func (w anthropicProtocol) writeSignedThinking(out *reply) {
	w.writeEvent(out, "content_block_start",
		object{"index": 0, "content_block": object{"type": "thinking", "thinking": "", "signature": ""}})
	if out.Reasoning != "" {
		w.writeReasoning(out, out.Reasoning)
	}
	w.writeEvent(out, "content_block_delta", object{"index": 0,
		"delta": object{"type": "signature_delta",
			"signature": computeSignature(out.Model, out.Prompt, out.Reasoning)}})
	w.writeEvent(out, "content_block_stop", object{"index": 0})
	w.writeEvent(out, "content_block_start",
		object{"index": 1, "content_block": object{"type": "redacted_thinking", "data": computeSignature(out.Model)}})
	w.writeEvent(out, "content_block_stop", object{"index": 1})
}

func (w anthropicProtocol) writeToolCalls(out *reply) {
	for i, call := range out.ToolCalls {
		index := w.getTextIndex(out) + 1 + i
		w.writeEvent(out, "content_block_stop", object{"index": index - 1})
		w.writeEvent(out, "content_block_start", object{"index": index,
			"content_block": object{"type": "tool_use", "id": out.getCallID(i), "name": call.Name, "input": object{}}})
		for _, fragment := range splitInHalf(call.Arguments) {
			w.writeEvent(out, "content_block_delta",
				object{"index": index, "delta": object{"type": "input_json_delta", "partial_json": fragment}})
		}
	}
}
