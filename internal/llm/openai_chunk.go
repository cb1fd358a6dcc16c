package llm

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// readChunk reads raw JSON, since go-openai's types lack reasoning and cache writes.
func (c *call) readChunk(raw []byte) error {
	if len(raw) > 0 && !gjson.ValidBytes(raw) {
		return c.provider.newError(Transient, "a chunk of the stream from %s is not valid JSON", c.Model.ID)
	}
	chunk := gjson.ParseBytes(raw)
	choice := chunk.Get("choices.0")
	if delta := choice.Get("delta"); len(raw) > 0 && !chunk.IsObject() ||
		delta.Type != gjson.Null && !delta.IsObject() {
		return c.provider.newError(Transient, "a chunk of the stream from %s is not a chat completion chunk",
			c.Model.ID)
	}
	if _, failed := findErrorObject([]byte(choice.Raw)); failed {
		return &responseError{status: http.StatusOK, body: []byte(choice.Raw)}
	}
	delta := findFirstObject(choice, "delta", "message")
	c.addReasoning(cmp.Or(delta.Get("reasoning_content").Str, delta.Get("reasoning").Str,
		delta.Get("reasoning_details.0.text").Str))
	if err := c.readContent(delta.Get("content")); err != nil {
		return err
	}
	if c.usesNativeTools {
		c.readToolDeltas(delta)
	}
	c.addRefusal(delta.Get("refusal").Str)
	c.finishReason = cmp.Or(c.finishReason, choice.Get("finish_reason").Str)
	if choice.Get("finish_reason").Str == "content_filter" {
		c.refusalDetail = cmp.Or(getFilteredCategories(choice.Get("content_filter_results")),
			choice.Get("native_finish_reason").Str)
	}

	usage := findFirstObject(chunk, "usage", "x_groq.usage")
	if !usage.Exists() {
		return nil
	}
	count := func(path string) int { return max(0, int(usage.Get(path).Int())) }
	c.reportedUsage = Usage{ // replaced, never added: Gemini repeats it on every chunk
		InputTokens:      count("prompt_tokens"),
		OutputTokens:     max(count("completion_tokens"), count("total_tokens")-count("prompt_tokens")),
		CacheReadTokens:  max(count("prompt_tokens_details.cached_tokens"), count("prompt_cache_hit_tokens")),
		CacheWriteTokens: count("prompt_tokens_details.cache_write_tokens"),
	}
	c.reportedUsage.HiddenReasoningTokens = max(count("completion_tokens_details.reasoning_tokens"),
		c.reportedUsage.OutputTokens-count("completion_tokens"))
	if cost := usage.Get("cost"); cost.Type == gjson.Number && cost.Num >= 0 {
		c.reportedUsage.ReportedCostUSD, c.reportedUsage.HasReportedCost = cost.Num, true
		if usage.Get("is_byok").Bool() { // The upstream vendor bills the user's key separately.
			c.reportedUsage.ReportedCostUSD += usage.Get("cost_details.upstream_inference_cost").Num
		}
	}
	if chunk.Get("system_fingerprint").Str == "fp_ollama" {
		return c.checkPromptTruncation(true)
	}
	return nil
}

// readContent reads a string or a list of typed parts. Anything else fails the call, since skipping it would lose text.
func (c *call) readContent(content gjson.Result) error {
	if content.Type == gjson.Null || content.Type == gjson.String {
		c.addText(content.Str)
		return nil
	}
	for _, part := range content.Array() {
		switch partType := part.Get("type").Str; {
		case part.Type == gjson.String:
			c.addText(part.Str)
		case (partType == "text" || partType == "output_text") && part.Get("text").Type == gjson.String:
			c.addText(part.Get("text").Str)
		case partType == "refusal":
			c.addRefusal(part.Get("refusal").Str)
		case strings.Contains(partType, "thinking") || strings.Contains(partType, "reasoning"):
			c.addReasoning(cmp.Or(part.Get("thinking.0.text").Str, part.Get("thinking").Str,
				part.Get("summary.0.text").Str, part.Get("text").Str, " "))
		default:
			return c.provider.newError(Transient, "the stream from %s has content of unsupported type %q", c.Model.ID,
				c.provider.sanitizeMessage(partType))
		}
	}
	return nil
}

func (c *call) addRefusal(delta string) {
	if delta != "" && len(c.refusalDetail) < maxErrorBytes {
		c.finishReason, c.refusalDetail = "refusal", c.refusalDetail+delta
	}
}

func findFirstObject(parent gjson.Result, paths ...string) gjson.Result {
	for _, path := range paths {
		if child := parent.Get(path); child.IsObject() {
			return child
		}
	}
	return gjson.Result{}
}
