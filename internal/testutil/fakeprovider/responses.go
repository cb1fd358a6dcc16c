package fakeprovider

import (
	"cmp"
	"net/http"

	"github.com/tidwall/gjson"
)

// responsesProtocol is OpenAI's Responses API, without stored responses.
type responsesProtocol struct{ openAIProtocol }

func (w responsesProtocol) parseRequest(_ http.Header, body gjson.Result, req *request) *apiError {
	req.MaxOutputTokens, req.Effort = int(body.Get("max_output_tokens").Int()), body.Get("reasoning.effort").Str
	marker := w.selectCacheMode(body, req)
	apiErr := cmp.Or(req.readToolDefinitions(body.Get("tools"), "name", "parameters"),
		req.readContent(body.Get("instructions"), ""), w.readInput(body, marker, req),
		validateFields(body, "model", "instructions", "input", "tools", "tool_choice", "stream", "store", "include",
			"reasoning", "max_output_tokens", "prompt_cache_options"))
	req.CanCallTools = req.HasNativeTools && body.Get("tool_choice").Str != "none"
	switch {
	case !body.Get("stream").Bool():
		return newBadRequestError("the fake provider serves only streamed calls")
	case body.Get("store").Type != gjson.False:
		return newBadRequestError("the fake provider stores no responses, so store must be false")
	}
	return apiErr
}

func (w responsesProtocol) readInput(body gjson.Result, marker string, req *request) (apiErr *apiError) {
	hasReasoning := false
	for _, item := range body.Get("input").Array() {
		switch item.Get("type").Str {
		case "reasoning":
			hasReasoning = true
			if item.Get("encrypted_content").Str != computeSignature(req.Model) || !item.Get("summary").IsArray() {
				apiErr = newBadRequestError("Item %q not found. Items are not persisted when store is false",
					item.Get("id").Str)
			}
		case "function_call":
			if !hasReasoning {
				apiErr = newBadRequestError("Item %q was provided without its required 'reasoning' item",
					item.Get("id").Str)
			}
			apiErr = cmp.Or(apiErr,
				req.addToolCall(item.Get("call_id").Str, item.Get("name").Str, item.Get("arguments").Str))
		case "function_call_output":
			hasReasoning = false
			apiErr = cmp.Or(apiErr, req.addToolResult(item.Get("call_id").Str, item.Get("output"), marker))
		default:
			if item.Get("role").Str == "user" && item.Get(`content.#(type!="input_text")`).IsObject() {
				apiErr = newBadRequestError("Invalid value for the type of a content part. Supported: 'input_text'")
			}
			apiErr = cmp.Or(apiErr, req.newMissingResultError(), req.readContent(item.Get("content"), marker))
		}
	}
	return apiErr
}

func (responsesProtocol) writeEvent(out *reply, kind string, fields object) {
	fields["type"] = kind
	out.writeEvent(kind, fields)
}

func (w responsesProtocol) writeStart(out *reply) {
	out.beginEvents()
	w.writeEvent(out, "response.created", object{"response": object{"status": "in_progress", "error": nil}})
	if out.Reasoning != "" {
		w.writeReasoning(out, out.Reasoning)
	}
	item := object{"type": "reasoning", "id": "rs_1", "summary": []object{}}
	if gjson.GetBytes(out.request.Body, `include.#(=="reasoning.encrypted_content")`).Exists() {
		item["encrypted_content"] = computeSignature(out.Model)
	}
	w.writeEvent(out, "response.output_item.done", object{"item": item})
}

func (w responsesProtocol) writeReasoning(out *reply, delta string) {
	w.writeEvent(out, "response.reasoning_summary_text.delta", object{"delta": delta})
}

func (w responsesProtocol) writeText(out *reply, delta string) {
	w.writeEvent(out, "response.output_text.delta", object{"delta": delta})
}

func (w responsesProtocol) writeToolCalls(out *reply) {
	if out.Text != "" {
		w.writeEvent(out, "response.output_item.done", object{"item": object{"type": "message", "role": "assistant",
			"id": "msg_1", "content": []object{{"type": "output_text", "text": out.Text}}}})
	}
	for index, call := range out.ToolCalls {
		item := object{"type": "function_call", "id": "fc_" + out.getCallID(index), "call_id": out.getCallID(index),
			"name": call.Name, "arguments": ""}
		w.writeEvent(out, "response.output_item.added", object{"item": item})
		for _, fragment := range splitInHalf(call.Arguments) {
			w.writeEvent(out, "response.function_call_arguments.delta", object{"delta": fragment})
		}
		item["arguments"] = call.Arguments
		w.writeEvent(out, "response.output_item.done", object{"item": item})
	}
}

func (w responsesProtocol) writeEnd(out *reply) {
	response := object{"error": nil}
	if !out.NoUsage {
		response["usage"] = object{"input_tokens": out.InputTokens, "output_tokens": out.outputTokens,
			"input_tokens_details": object{"cached_tokens": out.cacheReadTokens,
				"cache_write_tokens": out.cacheWriteTokens},
			"output_tokens_details": object{"reasoning_tokens": out.HiddenReasoningTokens}}
	}
	kind := "response.completed"
	switch {
	case out.NoFinish:
		return
	case out.StreamError:
		kind, response["error"] = "response.failed", object{"code": "server_error", "message": "The server failed"}
	case out.RefusalCategory != "":
		kind, response["incomplete_details"] = "response.incomplete", object{"reason": "content_filter"}
	case out.Truncated:
		kind, response["incomplete_details"] = "response.incomplete", object{"reason": "max_output_tokens"}
	}
	w.writeEvent(out, kind, object{"response": response})
}
