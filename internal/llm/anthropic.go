package llm

import (
	"cmp"
	"context"
	"strings"

	anthropic "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/tidwall/gjson"
)

func (c *call) streamAnthropic(ctx context.Context) error {
	p := c.provider
	options := []option.RequestOption{
		option.WithBaseURL(p.BaseURL), option.WithMaxRetries(0), option.WithHTTPClient(eventClient{call: c}),
	}
	if p.IsBearerKey {
		options = append(options, option.WithAuthToken(p.Key))
	} else if p.Key != "" {
		options = append(options, option.WithAPIKey(p.Key))
	}
	if p.Workspace != "" {
		options = append(options, option.WithHeader("anthropic-workspace-id", p.Workspace))
	}
	// Effort is checked first, because a rejection of output_config.effort also names output_config.
	if c.useEffort() && c.useFeature("output_config") {
		options = append(options, option.WithJSONSet("output_config.effort", c.Effort))
		if c.entry.AdaptiveThinking {
			options = append(options, option.WithJSONSet("thinking.type", "adaptive"))
		}
	}
	constrained := c.useSchema("output_config")
	if constrained {
		// The SDK's field is a map, which would reorder the properties. Judgments are less accurate when the
		// verdict precedes the reasons.
		options = append(options, option.WithJSONSet("output_config.format",
			map[string]any{"type": "json_schema", "schema": c.Schema.JSON}))
	}

	if c.usesNativeTools {
		options = append(options, option.WithJSONSet("tools", c.listAnthropicTools()))
		if c.forbidsToolCalls() {
			options = append(options, option.WithJSONSet("tool_choice.type", "none"))
		}
		defer c.finishBlocks()
	}
	prompt := c.buildPrompt(!constrained || p.getDialect(c.Model.ID).schema != schemaEnforced)
	// The SDK's types would drop the fields of reasoning blocks that it does not know.
	options = append(options, option.WithJSONSet("messages", c.buildAnthropicMessages(prompt)))
	params := anthropic.MessageNewParams{Model: c.Model.ID, MaxTokens: int64(c.MaxOutputTokens)}
	if c.System != "" {
		params.System = []anthropic.TextBlockParam{{Text: c.System}}
	}

	// Unlike anthropic.NewClient, a service reads no environment variables or profiles.
	messages := anthropic.NewMessageService(options...)
	stream := messages.NewStreaming(ctx, params)
	defer stream.Close()
	var uncachedTokens, cacheReadTokens, cacheWriteTokens, output int64
	for stream.Next() {
		event := stream.Current()
		if c.usesNativeTools {
			c.readBlockEvent(gjson.Parse(event.RawJSON()))
		}
		switch event.Type {
		case "message_start":
			u := event.Message.Usage
			uncachedTokens, cacheReadTokens = u.InputTokens, u.CacheReadInputTokens
			cacheWriteTokens = u.CacheCreationInputTokens
		case "content_block_start":
			if strings.HasSuffix(event.ContentBlock.Type, "thinking") {
				c.onText("")
			}
			c.addText(event.ContentBlock.Text)
		case "content_block_delta":
			c.addReasoning(event.Delta.Thinking)
			c.addText(event.Delta.Text)
		case "message_delta":
			u := event.Usage // running totals, in which input may be missing
			uncachedTokens = cmp.Or(u.InputTokens, uncachedTokens)
			cacheReadTokens = cmp.Or(u.CacheReadInputTokens, cacheReadTokens)
			cacheWriteTokens = cmp.Or(u.CacheCreationInputTokens, cacheWriteTokens)
			output, c.finishReason = u.OutputTokens, string(event.Delta.StopReason)
			details := event.Delta.StopDetails
			c.refusalDetail = strings.Trim(string(details.Category)+": "+details.Explanation, ": ")
		case "message_stop":
			if c.isListed || p.hasDefaultBaseURL() {
				return nil
			}
			return c.checkPromptTruncation(false)
		}
		c.reportedUsage = Usage{
			InputTokens: int(uncachedTokens + cacheReadTokens + cacheWriteTokens), OutputTokens: int(output),
			CacheReadTokens: int(cacheReadTokens), CacheWriteTokens: int(cacheWriteTokens),
		}
	}
	return stream.Err()
}
