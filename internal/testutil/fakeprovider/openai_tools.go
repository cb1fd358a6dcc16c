package fakeprovider

import (
	"cmp"

	"github.com/tidwall/gjson"
)

func (w openAIProtocol) readTools(body gjson.Result, req *request) *apiError {
	apiErr := req.readToolDefinitions(body.Get("tools"), "function.name", "function.parameters")
	choice := body.Get("tool_choice")
	req.CanCallTools = req.HasNativeTools && (choice.Str != "none" || w.name == "ollama") // Ollama ignores it.
	switch {
	case choice.Exists() && !req.HasNativeTools:
		return newBadRequestError("'tool_choice' is only allowed when 'tools' are specified")
	case req.HasNativeTools && w.name == "openai" && hasAnyPrefix(req.Model, "gpt-5.4", "gpt-5.5", "gpt-5.6", "gpt-6"):
		return newBadRequestError("Function tools with reasoning_effort are not supported for %s in "+
			"/v1/chat/completions. Please use /v1/responses instead", req.Model)
	case req.HasNativeTools && w.name == "groq" && body.Get("response_format").Exists():
		return newBadRequestError("json mode cannot be combined with tool calling")
	}
	return apiErr
}

func (w openAIProtocol) readMessages(body gjson.Result, marker string, req *request) (apiErr *apiError) {
	for _, message := range body.Get("messages").Array() {
		if message.Get("role").Str == "tool" {
			apiErr = cmp.Or(apiErr, req.addToolResult(message.Get("tool_call_id").Str, message.Get("content"), marker))
			continue
		}
		apiErr = cmp.Or(apiErr, req.newMissingResultError(), w.validateReasoning(message, req.Model),
			req.readContent(message.Get("content"), marker))
		for _, call := range message.Get("tool_calls").Array() {
			arguments := call.Get("function.arguments")
			if arguments.Type != gjson.String || !gjson.Valid(arguments.Str) {
				apiErr = newBadRequestError("arguments must be a string of valid JSON")
			}
			apiErr = cmp.Or(apiErr, req.addToolCall(call.Get("id").Str, call.Get("function.name").Str, arguments.Str))
		}
	}
	return apiErr
}

// validateReasoning checks that a message with tool calls returns its reasoning as the provider requires.
func (w openAIProtocol) validateReasoning(message gjson.Result, model string) *apiError {
	if !message.Get("tool_calls").Exists() {
		return nil
	}
	details := message.Get("reasoning_details")
	switch {
	case w.name == "google" &&
		message.Get("tool_calls.0.extra_content.google.thought_signature").Str != computeSignature(model):
		return newBadRequestError("Function call is missing a thought_signature in functionCall parts")
	case w.name == "deepseek" && message.Get("reasoning_content").Str == "":
		return newBadRequestError("The reasoning_content in the thinking mode must be passed back to the API")
	case w.name == "openrouter" &&
		(details.Get("#").Int() != 2 || details.Get("1.data").Str != computeSignature(model) ||
			details.Get("0.signature").Str != computeSignature(model, details.Get("0.text").Str)):
		return newBadRequestError("Provider returned error: invalid signature in thinking block")
	case w.name == "groq":
		return validateFields(message, "role", "content", "tool_calls", "reasoning")
	}
	return nil
}

// writeReasoningDetails streams a signed text in pieces, and then an encrypted block, as OpenRouter does.
func (w openAIProtocol) writeReasoningDetails(out *reply, reasoning string) {
	for _, fragment := range splitInHalf(reasoning) {
		w.writeDelta(out, object{"reasoning": fragment,
			"reasoning_details": []object{{"type": "reasoning.text", "text": fragment, "signature": "", "index": 0}}}, nil)
	}
	w.writeDelta(out, object{"reasoning_details": []object{
		{"type": "reasoning.text", "signature": computeSignature(out.Model, reasoning), "index": 0},
		{"type": "reasoning.encrypted", "data": computeSignature(out.Model), "index": 1}}}, nil)
}

func (w openAIProtocol) writeToolCalls(out *reply) {
	writeCall := func(call object) { w.writeDelta(out, object{"tool_calls": []object{call}}, nil) }
	if w.name == "google" { // It sends whole calls with no index, and signs the first.
		for index, call := range out.ToolCalls {
			whole := object{"id": "", "type": "function",
				"function": object{"name": call.Name, "arguments": call.Arguments}}
			if index == 0 {
				whole["extra_content"] = object{"google": object{"thought_signature": computeSignature(out.Model)}}
			}
			writeCall(whole)
		}
		return
	}
	for index, call := range out.ToolCalls {
		writeCall(object{"index": index, "id": out.getCallID(index), "type": "function",
			"function": object{"name": call.Name, "arguments": ""}})
	}
	// The deltas of parallel calls are interleaved.
	for half := range 2 {
		for index, call := range out.ToolCalls {
			writeCall(object{"index": index, "function": object{"arguments": splitInHalf(call.Arguments)[half]}})
		}
	}
}
