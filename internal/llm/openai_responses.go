package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
)

// streamResponses calls OpenAI's Responses API, since its current models refuse tools on Chat Completions.
func (c *call) streamResponses(ctx context.Context) error {
	stream, err := c.newOpenAIClient("/responses", nil).CreateResponseStream(ctx, c.buildResponsesRequest())
	if err != nil {
		return err
	}
	defer stream.Close()
	var items []json.RawMessage
	for c.finishReason == "" || c.finishReason == "refusal" && c.reportedUsage.InputTokens == 0 {
		raw, err := stream.RecvRaw()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if !gjson.ValidBytes(raw) {
			return c.provider.newError(Transient, "an event of the stream from %s is not valid JSON", c.Model.ID)
		}
		event := gjson.ParseBytes(raw)
		switch openai.ResponseStreamEventType(event.Get("type").Str) {
		case openai.ResponseStreamEventOutputTextDelta:
			c.addText(event.Get("delta").Str)
		case openai.ResponseStreamEventReasoningSummaryTextDelta, openai.ResponseStreamEventReasoningTextDelta:
			c.addReasoning(event.Get("delta").Str)
		case openai.ResponseStreamEventRefusalDelta:
			c.addRefusal(event.Get("delta").Str)
		case openai.ResponseStreamEventFunctionArgumentsDelta:
			c.countStreamedBytes("")
		case openai.ResponseStreamEventOutputItemDone:
			item := event.Get("item")
			if item.IsObject() && c.countStreamedBytes(item.Get("encrypted_content").Str) {
				items = append(items, json.RawMessage(item.Raw))
			}
			if item.Get("type").Str == "function_call" {
				c.addToolCall(item.Get("call_id").Str, item.Get("name").Str, item.Get("arguments").Str)
			}
		case openai.ResponseStreamEventCompleted, openai.ResponseStreamEventIncomplete:
			c.readResponseEnd(event.Get("response"))
		case openai.ResponseStreamEventFailed:
			return &responseError{status: http.StatusOK, body: []byte(`{"error":` +
				cmp.Or(event.Get("response.error").Raw, "null") + `}`)}
		case openai.ResponseStreamEventError:
			return &responseError{status: http.StatusOK, body: []byte(`{"error":` + event.Raw + `}`)}
		}
	}
	c.nativeMessage = items
	return nil
}

func (c *call) readResponseEnd(response gjson.Result) {
	reason := cmp.Or(response.Get("incomplete_details.reason").Str, "stop")
	if reason == "max_output_tokens" {
		reason = "length"
	}
	c.finishReason = cmp.Or(c.finishReason, reason)
	count := func(path string) int { return max(0, int(response.Get("usage."+path).Int())) }
	c.reportedUsage = Usage{InputTokens: count("input_tokens"), OutputTokens: count("output_tokens"),
		CacheReadTokens:       count("input_tokens_details.cached_tokens"),
		CacheWriteTokens:      count("input_tokens_details.cache_write_tokens"),
		HiddenReasoningTokens: count("output_tokens_details.reasoning_tokens")}
}

// buildResponsesRequest stores nothing at OpenAI, so it requests the encrypted reasoning that later turns resend.
func (c *call) buildResponsesRequest() openai.CreateResponseRequest {
	request := openai.CreateResponseRequest{Model: c.Model.ID, Instructions: c.System,
		MaxOutputTokens: c.MaxOutputTokens, Store: new(false)}
	if !c.Model.HasNoReasoning && c.useFeature("include", "encrypted content is not supported") {
		request.Include = []openai.ResponseInclude{openai.ResponseIncludeReasoningEncryptedContent}
	}
	if c.useEffort() {
		request.Reasoning = &openai.ResponseReasoning{Effort: string(c.Effort)}
	}
	var tools []jsonObject
	for _, tool := range c.Tools {
		// Strict mode is the default, and would make every optional parameter required.
		tools = append(tools, jsonObject{"type": "function", "name": tool.Name, "description": tool.Description,
			"parameters": tool.Parameters, "strict": false})
	}
	request.ExtraBody = jsonObject{"tools": tools}
	if c.forbidsToolCalls() {
		request.ToolChoice = "none"
	}
	marker := c.selectOpenAICacheMarker()
	if marker == breakpointMarker {
		request.PromptCacheOptions = &openai.ResponsePromptCacheOptions{Mode: "explicit"}
	}
	input := []any{jsonObject{"role": "user", "content": c.buildUserParts("input_text", marker, c.buildPrompt(true))}}
	for turnIndex, turn := range c.nativeTurns {
		for _, item := range gjson.ParseBytes(turn.Message).Array() {
			input = append(input, json.RawMessage(item.Raw))
		}
		for callIndex, call := range turn.Calls {
			part := marker.markIf(c.endsCachedPrefix(turnIndex, callIndex),
				jsonObject{"type": "input_text", "text": call.Result})
			input = append(input, openai.ResponseFunctionCallOutput{Type: "function_call_output", CallID: call.ID,
				Output: []jsonObject{part}})
		}
	}
	if closing := c.getClosingMessage(); closing != "" {
		input = append(input, jsonObject{"role": "user", "content": closing})
	}
	request.Input = input
	return request
}
