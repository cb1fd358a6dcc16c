package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/bits"
	"net/http"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/run"
)

type ollamaMessage struct {
	Role     string `json:"role"`
	Content  string `json:"content"`
	Thinking string `json:"thinking,omitempty"`
	// ToolCalls holds objects of the form {"function":{"name","arguments":{...}}}.
	ToolCalls []json.RawMessage `json:"tool_calls,omitempty"`
}

type ollamaRequest struct {
	Model    string          `json:"model"`
	Messages []any           `json:"messages"`
	Tools    []jsonObject    `json:"tools,omitempty"`
	Format   json.RawMessage `json:"format,omitempty"`
	// Think is a reasoning level. A model without levels takes any as true.
	Think   run.Effort     `json:"think,omitempty"`
	Options map[string]int `json:"options"`
	// By default Ollama truncates the start of the context, both initially and as the reply grows.
	Truncate bool `json:"truncate"`
	Shift    bool `json:"shift"`
}

func (c *call) streamOllama(ctx context.Context) error {
	p := c.provider
	installed, err := describeOllama(ctx, p, c.Model.ID)
	if err != nil {
		return err
	}
	if c.Model.Local && !installed.Local {
		return p.newError(Denied, "%s is no longer a local model, so the prompt was not sent", c.Model.ID)
	}
	request := ollamaRequest{Model: c.Model.ID, Options: map[string]int{"num_predict": c.MaxOutputTokens}}
	if c.useEffort() {
		request.Think = c.Effort
	}
	request.Messages = c.buildChatMessages(cacheMarker{}, c.buildPrompt(true))
	if c.usesNativeTools {
		request.Tools = c.listFunctionTools()
	}
	if installed.Price == nil { // a cloud model, which takes no schema and sizes its own context
		return c.sendOllamaChat(ctx, request)
	}
	switch {
	case c.Schema == nil || c.usesNativeTools: // A format would prevent native tool calls.
	case len(c.Tools) > 0:
		request.Format = c.buildToolCallSchema()
	default:
		request.Format = c.Schema.JSON
	}

	limit := cmp.Or(c.Model.ContextTokens, installed.ContextTokens, maxContextWindow)
	// The estimate is padded, since small models have small vocabularies.
	window := c.selectContextWindow(c.inputTokens*5/4+c.MaxOutputTokens, limit)
	request.Options["num_ctx"] = window
	err = c.sendOllamaChat(ctx, request)
	overflowed := err != nil && p.classifyError(c.Model.ID, err).Fault == TooLarge ||
		c.finishReason == "length" && c.reportedUsage.OutputTokens < c.MaxOutputTokens
	switch {
	case overflowed && window < limit:
		return p.newError(Transient, "the prompt exceeded the context window of %d tokens; the next call uses %d",
			window, c.selectContextWindow(window+1, limit))
	case overflowed:
		return p.newError(TooLarge, "the prompt and reply exceed the %d-token context window of %s. Reduce the "+
			"input, or set %s to a larger model",
			limit, c.Model.ID, p.getSettingName("MODEL", "model"))
	}
	return err
}

func (c *call) sendOllamaChat(ctx context.Context, request ollamaRequest) error {
	resp, err := sendOllamaRequest(ctx, c.provider, "/api/chat", request)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	c.hasStarted = true
	var toolCalls []json.RawMessage
	for lines := json.NewDecoder(resp.Body); c.finishReason == ""; {
		var line struct {
			Error      string
			Message    ollamaMessage
			DoneReason string `json:"done_reason"`
			Input      int    `json:"prompt_eval_count"`
			Output     int    `json:"eval_count"`
		}
		if err := lines.Decode(&line); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if line.Error != "" {
			return &responseError{status: http.StatusOK, body: []byte(line.Error)}
		}
		c.resetIdleTimer()
		c.addReasoning(line.Message.Thinking)
		c.addText(line.Message.Content)
		c.finishReason, c.reportedUsage = line.DoneReason, Usage{InputTokens: line.Input, OutputTokens: line.Output}
		for _, raw := range line.Message.ToolCalls {
			toolCall := gjson.ParseBytes(raw)
			c.addToolCall(toolCall.Get("id").Str, toolCall.Get("function.name").Str,
				toolCall.Get("function.arguments").String())
			toolCalls = append(toolCalls, raw)
		}
	}
	c.nativeMessage = ollamaMessage{Role: "assistant", Content: c.text.String(), Thinking: c.reasoningText.String(),
		ToolCalls: toolCalls}
	return nil
}

const (
	minContextWindow = 8 << 10
	maxContextWindow = 1 << 20
	// contextWindowTTL is how long Ollama keeps an idle model loaded.
	contextWindowTTL = 5 * time.Minute
)

type loadedWindow struct {
	tokens     int
	lastUsedAt time.Time
}

var (
	contextWindowsMu sync.Mutex
	contextWindows   = map[[2]string]loadedWindow{} // by address and model
)

// selectContextWindow returns the context size for a call. Any size change reloads the model, so sizes are powers of
// two, and do not shrink while the model stays loaded.
func (c *call) selectContextWindow(requiredTokens, limit int) int {
	contextWindowsMu.Lock()
	defer contextWindowsMu.Unlock()
	key := [2]string{c.provider.BaseURL, c.Model.ID}
	size := max(minContextWindow, 1<<bits.Len(uint(requiredTokens-1)))
	if last := contextWindows[key]; time.Since(last.lastUsedAt) < contextWindowTTL {
		size = max(size, last.tokens)
	}
	size = min(size, limit)
	contextWindows[key] = loadedWindow{size, time.Now()}
	return size
}

// checkPromptTruncation detects silent prompt truncation, which cannot be disabled on Ollama's compatible endpoints.
// After truncation, the reported input token count equals a context size or is far below the estimate. The second
// condition is reliable only if isOllama is true.
func (c *call) checkPromptTruncation(isOllama bool) error {
	readTokens, sentTokens := c.reportedUsage.InputTokens, c.inputTokens
	fillsWindow := bits.OnesCount(uint(readTokens)) == 1
	isTruncated := fillsWindow && (isOllama || readTokens < sentTokens) || isOllama && readTokens < sentTokens*6/10
	if readTokens < 2048 || !isTruncated {
		return nil
	}
	return c.provider.newError(TooLarge,
		"the server truncated the prompt to %d tokens. If it is Ollama, set OLLAMA_HOST instead of %s, so that the "+
			"context window is sized to fit",
		readTokens, c.provider.getSettingName("BASE_URL", "baseUrl"))
}
