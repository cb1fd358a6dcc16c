package fakeprovider

import (
	"cmp"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// vendor describes one provider's variant of the chat completions API.
type vendor struct {
	path string
	// limits are the fields that bound its output.
	limits []string
	// formats are the kinds of response_format that it takes while streaming.
	formats        []string
	reasoningField string
}

func getVendors() map[string]vendor {
	const oldLimit, newLimit = "max_tokens", "max_completion_tokens"
	both := []string{"json_schema", "json_object"}
	return map[string]vendor{
		"openai":     {"/v1", []string{newLimit, oldLimit}, both, "reasoning"},
		"openrouter": {"/api/v1", []string{oldLimit}, both, "reasoning"},
		"groq":       {"/openai/v1", []string{newLimit}, nil, "reasoning"},
		"google":     {"/v1beta/openai", []string{newLimit, oldLimit}, both, "reasoning_content"},
		"deepseek":   {"", []string{oldLimit}, []string{"json_object"}, "reasoning_content"},
		"ollama":     {"/v1", []string{oldLimit}, both, "reasoning"},
		Azure:        {"/openai/v1", []string{newLimit, oldLimit}, both, "reasoning"},
		Custom:       {"/v1", []string{oldLimit}, both, "reasoning_content"},
	}
}

type openAIProtocol struct {
	name string
	vendor
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

func (w openAIProtocol) parseRequest(_ http.Header, body gjson.Result, req *request) *apiError {
	allowed := append([]string{"model", "messages", "stream", "stream_options", "response_format", "temperature",
		"tools", "tool_choice"},
		w.limits...)
	effortField := "reasoning_effort"
	if w.name == "openrouter" {
		effortField = "reasoning"
	}
	if allowed = append(allowed, effortField); w.name == "openai" {
		allowed = append(allowed, "store")
	}
	req.Effort = cmp.Or(body.Get("reasoning_effort").Str, body.Get("reasoning.effort").Str)
	marker := w.selectCacheMode(body, req)
	if marker == "prompt_cache_breakpoint" {
		allowed = append(allowed, "prompt_cache_options")
	}
	oldLimit, newLimit := body.Get("max_tokens"), body.Get("max_completion_tokens")
	req.MaxOutputTokens = int(cmp.Or(newLimit.Int(), oldLimit.Int()))
	req.includesUsage = body.Get("stream_options.include_usage").Bool()
	apiErr := cmp.Or(w.readTools(body, req), w.readMessages(body, marker, req), validateFields(body, allowed...),
		w.readFormat(body.Get("response_format"), req))

	isReasoningModel := w.name == Azure ||
		w.name == "openai" && hasAnyPrefix(req.Model, "o1", "o3", "o4", "gpt-5", "gpt-6")
	switch {
	case apiErr != nil:
		return apiErr
	case !body.Get("stream").Bool():
		return newBadRequestError("the stand-in serves only streamed calls")
	case oldLimit.Exists() && (isReasoningModel || newLimit.Exists()):
		return newBadRequestError("Unsupported parameter: 'max_tokens' is not supported with this model. Use " +
			"'max_completion_tokens' instead")
	case w.name == "deepseek" && req.Effort == "medium":
		return newBadRequestError("reasoning_effort must be one of low, high, max")
	case body.Get("temperature").Exists() && (isReasoningModel || marker != ""):
		return newBadRequestError("Unsupported parameter: 'temperature' is not supported with this model")
	}
	return nil
}

// selectCacheMode sets req.cacheMode, and returns the field that marks a cached prefix, if the model has one.
func (w openAIProtocol) selectCacheMode(body gjson.Result, req *request) (marker string) {
	switch {
	case w.name == "openai" && hasAnyPrefix(req.Model, "gpt-5.6", "gpt-6"), w.name == "openrouter" &&
		hasAnyPrefix(req.Model, "openai/gpt-5.6", "openai/gpt-6"):
		marker, req.cacheMode = "prompt_cache_breakpoint", cacheToMarkerAndEnd
		if body.Get("prompt_cache_options.mode").Str == "explicit" {
			req.cacheMode = cacheToMarker
		}
	case w.name == "openrouter" && strings.HasPrefix(req.Model, "anthropic/"):
		marker, req.cacheMode, req.cacheScope = "cache_control", cacheToMarker, body.Get("tool_choice").Raw
	case w.name != "ollama":
		req.cacheMode = cacheAutomatic
	}
	return marker
}

func (w openAIProtocol) readFormat(format gjson.Result, req *request) *apiError {
	kind := format.Get("type").Str
	switch {
	case kind == "":
		return nil
	case !slices.Contains(w.formats, kind):
		return newBadRequestError("This response_format type is unavailable")
	case kind == "json_object" && !strings.Contains(strings.ToLower(req.Prompt), "json"):
		return newBadRequestError("'messages' must contain the word 'json'")
	case kind == "json_object":
		return nil
	}
	name, schema := format.Get("json_schema.name").Str, format.Get("json_schema.schema")
	req.setSchema(name, schema)
	if name == "" || len(name) > 64 ||
		strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
		return newBadRequestError("Invalid schema name %q", name)
	}
	if w.name == Custom || w.name == "ollama" {
		return nil // Local servers compile any schema to a grammar.
	}
	return validateStrictSchema(schema)
}

func (w openAIProtocol) buildErrorBody(r apiError) (int, any) {
	detail := object{"message": r.message}
	switch w.name {
	case "google":
		return buildGoogleError(r)
	case "openrouter", "deepseek":
		switch r.cause {
		case causeQuotaExhausted:
			r.status, detail["message"] = http.StatusPaymentRequired, "Insufficient credits"
		case causeModelNotFound:
			r.status, detail["message"] = http.StatusBadRequest, "That is not a valid model ID"
		}
		detail["code"] = r.status
		if r.status == http.StatusOK {
			detail["code"] = http.StatusBadGateway
		}
		return r.status, object{"error": detail}
	}
	detail["type"] = "server_error"
	if r.status >= 400 && r.status < 500 {
		detail["type"] = "invalid_request_error"
	}
	detail["code"] = map[errorCause]any{causeInvalidKey: "invalid_api_key", causeModelNotFound: "model_not_found",
		causeQuotaExhausted: "insufficient_quota", causeContextOverflow: "context_length_exceeded"}[r.cause]
	if r.status == http.StatusTooManyRequests && r.cause == causeOther {
		detail["type"], detail["code"] = "requests", "rate_limit_exceeded"
	}
	return r.status, object{"error": detail}
}

// buildGoogleError returns Google's error body: an array, with the cause only in the details.
func buildGoogleError(r apiError) (int, any) {
	var details []object
	switch {
	case r.cause == causeInvalidKey:
		r.status, r.message = http.StatusBadRequest, "API key not valid. Please pass a valid API key."
	case r.status == http.StatusTooManyRequests:
		quota := "GenerateRequestsPerMinutePerProjectPerModel"
		if r.cause == causeQuotaExhausted {
			quota = "GenerateRequestsPerDayPerProjectPerModel"
		}
		r.message = "You exceeded your current quota"
		details = []object{
			{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": []object{{"quotaId": quota}}},
			{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.25s"},
		}
	}
	return r.status, []object{{"error": object{"code": r.status, "message": r.message, "details": details}}}
}

func (w openAIProtocol) writeStart(out *reply) {
	out.beginEvents()
	w.writeDelta(out, object{"role": "assistant", "content": nil}, nil)
	if out.Reasoning != "" {
		w.writeReasoning(out, out.Reasoning)
	}
}

func (w openAIProtocol) writeReasoning(out *reply, delta string) {
	if w.name == "openrouter" && len(out.ToolCalls) > 0 {
		w.writeReasoningDetails(out, delta)
		return
	}
	w.writeDelta(out, object{"content": nil, w.reasoningField: delta}, nil)
}

func (w openAIProtocol) writeText(out *reply, delta string) {
	var content any = delta
	if out.ContentParts {
		content = []object{{"type": "thinking", "thinking": []object{{"type": "text", "text": "Draft."}}},
			{"type": "text", "text": delta}}
		out.ContentParts = false
	}
	w.writeDelta(out, object{"content": content}, nil)
}

func (w openAIProtocol) writeEnd(out *reply) {
	if out.StreamError {
		out.writeEvent("", object{
			"created": out.ReceivedAt.Unix(), "error": object{"code": http.StatusBadGateway,
				"message": "The upstream server failed"},
			"choices": []object{{"index": 0, "delta": object{"content": ""}, "finish_reason": "error"}},
		})
		return
	}
	if out.NoFinish {
		return
	}
	if out.RefusalCategory != "" {
		results := object{out.RefusalCategory: object{"filtered": true}, "other": object{"filtered": false}}
		w.writeChunk(out, []object{{"index": 0, "delta": object{}, "finish_reason": "content_filter",
			"content_filter_results": results}}, false)
	} else if len(out.ToolCalls) > 0 && w.name != "google" && w.name != "openrouter" { // Those finish with "stop".
		w.writeDelta(out, object{}, out.getFinishReason("tool_calls", "length"))
	} else {
		w.writeDelta(out, object{}, out.getFinishReason("stop", "length"))
	}
	w.writeChunk(out, []object{}, true)
	_, _ = io.WriteString(out.writer, "data: [DONE]\n\n")
}

func (w openAIProtocol) writeDelta(out *reply, delta object, finish any) {
	w.writeChunk(out, []object{{"index": 0, "delta": delta, "finish_reason": finish}},
		out.RepeatUsage || w.name == "google")
}

func (w openAIProtocol) writeChunk(out *reply, choices []object, withUsage bool) {
	chunk := object{"id": "chatcmpl-standin", "object": "chat.completion.chunk", "created": out.ReceivedAt.Unix(),
		"model": out.Model, "choices": choices}
	if w.name == "ollama" {
		chunk["system_fingerprint"] = "fp_ollama"
	}
	if withUsage && out.includesUsage && !out.NoUsage {
		usage := object{"prompt_tokens": out.InputTokens, "completion_tokens": out.outputTokens,
			"total_tokens": out.InputTokens + out.outputTokens}
		usage["completion_tokens_details"] = object{"reasoning_tokens": out.HiddenReasoningTokens}
		if out.CostUSD > 0 {
			usage["cost"] = out.CostUSD
		}
		details := object{"cached_tokens": out.cacheReadTokens}
		if out.cacheMode == cacheToMarker || out.cacheMode == cacheToMarkerAndEnd {
			details["cache_write_tokens"] = out.cacheWriteTokens
		}
		if w.name == "deepseek" {
			usage["prompt_cache_hit_tokens"] = out.cacheReadTokens
		} else {
			usage["prompt_tokens_details"] = details
		}
		if w.name == "groq" {
			chunk["x_groq"] = object{"usage": usage}
		} else {
			chunk["usage"] = usage
		}
	}
	out.writeEvent("", chunk)
}
