package fakeprovider

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

type anthropicProtocol struct{}

func (w anthropicProtocol) parseRequest(header http.Header, body gjson.Result, req *request) *apiError {
	req.cacheMode, req.MaxOutputTokens = cacheToMarker, int(body.Get("max_tokens").Int())
	req.cacheScope = body.Get("tool_choice").Raw
	apiErr := cmp.Or(w.readTools(body, req), req.readContent(body.Get("system"), "cache_control"),
		w.readMessages(body, req), validateFields(body, "model", "system", "messages", "max_tokens", "stream",
			"output_config", "thinking", "tools", "tool_choice"))
	req.Effort = body.Get("output_config.effort").Str
	if format := body.Get("output_config.format"); format.Exists() {
		req.setSchema("", format.Get("schema"))
		apiErr = cmp.Or(apiErr, validateFields(format, "type", "schema"), validateStrictSchema(format.Get("schema")))
	}
	switch {
	case header.Get("Anthropic-Version") == "":
		return newBadRequestError("anthropic-version: header is required")
	case slices.Contains([]string{"opus", "sonnet", "haiku"}, req.Model) || strings.Contains(req.Model, "["):
		return newStatusError(http.StatusNotFound, req.Model) // Aliases such as "opus" belong to Claude Code.
	case req.MaxOutputTokens <= 0:
		return newBadRequestError("max_tokens: Field required")
	case !body.Get("stream").Bool():
		return newBadRequestError("the stand-in serves only streamed calls")
	case body.Get(`messages.#(role=="system")`).Exists():
		return newBadRequestError(`messages: Unexpected role "system"`)
	}
	return apiErr
}

func (anthropicProtocol) buildErrorBody(r apiError) (int, any) {
	if r.cause == causeQuotaExhausted {
		r.status, r.message = http.StatusBadRequest, "Your credit balance is too low to access the Anthropic API"
	}
	kinds := map[int]string{
		400: "invalid_request_error", 401: "authentication_error", 402: "billing_error", 403: "permission_error",
		404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error", 529: "overloaded_error",
	}
	return r.status, object{"type": "error",
		"error": object{"type": cmp.Or(kinds[r.status], "api_error"), "message": r.message}}
}

func (anthropicProtocol) writeEvent(out *reply, kind string, fields object) {
	fields["type"] = kind
	out.writeEvent(kind, fields)
}

func (anthropicProtocol) buildUsage(out *reply, output int) object {
	if out.NoUsage {
		return object{}
	}
	return object{
		"input_tokens": out.InputTokens - out.cacheReadTokens - out.cacheWriteTokens, "output_tokens": output,
		"cache_read_input_tokens": out.cacheReadTokens, "cache_creation_input_tokens": out.cacheWriteTokens,
	}
}

// getTextIndex returns the index of the text block, which follows any thinking blocks.
func (anthropicProtocol) getTextIndex(out *reply) int {
	if len(out.ToolCalls) > 0 {
		return 2
	}
	return min(1, len(out.Reasoning))
}

func (w anthropicProtocol) writeStart(out *reply) {
	out.beginEvents()
	w.writeEvent(out, "message_start", object{"message": object{
		"id": "msg_standin", "type": "message", "role": "assistant", "model": out.Model, "content": []object{},
		"usage": w.buildUsage(out, 1),
	}})
	w.writeEvent(out, "ping", object{})
	if len(out.ToolCalls) > 0 {
		w.writeSignedThinking(out)
	} else if out.Reasoning != "" {
		w.writeEvent(out, "content_block_start",
			object{"index": 0, "content_block": object{"type": "thinking", "thinking": ""}})
		w.writeReasoning(out, out.Reasoning)
		w.writeEvent(out, "content_block_stop", object{"index": 0})
	}
	w.writeEvent(out, "content_block_start",
		object{"index": w.getTextIndex(out), "content_block": object{"type": "text", "text": ""}})
}

func (w anthropicProtocol) writeReasoning(out *reply, delta string) {
	w.writeEvent(out, "content_block_delta",
		object{"index": 0, "delta": object{"type": "thinking_delta", "thinking": delta}})
}

func (w anthropicProtocol) writeText(out *reply, delta string) {
	w.writeEvent(out, "content_block_delta",
		object{"index": w.getTextIndex(out), "delta": object{"type": "text_delta", "text": delta}})
}

func (w anthropicProtocol) writeEnd(out *reply) {
	if out.StreamError {
		w.writeEvent(out, "error", object{"error": object{"type": "overloaded_error", "message": "Overloaded"}})
		return
	}
	if out.NoFinish {
		return
	}
	w.writeEvent(out, "content_block_stop", object{"index": w.getTextIndex(out) + len(out.ToolCalls)})
	delta := object{"stop_reason": out.getFinishReason("end_turn", "max_tokens")}
	if len(out.ToolCalls) > 0 {
		delta["stop_reason"] = out.getFinishReason("tool_use", "max_tokens")
	}
	if out.RefusalCategory != "" {
		delta = object{"stop_reason": "refusal",
			"stop_details": object{"type": "refusal", "category": out.RefusalCategory}}
	}
	w.writeEvent(out, "message_delta", object{"delta": delta, "usage": w.buildUsage(out, out.outputTokens)})
	w.writeEvent(out, "message_stop", object{})
}
