package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/llm/catalog"
)

const (
	defaultOutputTokens = 4096
	// maxReplyBytes keeps a reply well inside one Temporal payload.
	maxReplyBytes = 512 << 10
	// maxAdaptations bounds the rejected requests of one call.
	maxAdaptations = 10
	// hiddenTokensPerSecond estimates unreported reasoning from the time before the first token.
	hiddenTokensPerSecond = 100
)

// Stream idle timeouts. Reasoning is often not streamed, and a local server may queue a long prompt and process it
// slowly.
var remoteIdleTimeout, localIdleTimeout = 5 * time.Minute, 20 * time.Minute

// call holds one request and its partial response.
type call struct {
	Request
	provider    Provider
	entry       catalog.Entry
	isListed    bool
	constraints *constraints
	// prefixTokens estimates System and Shared, and inputTokens the whole prompt.
	prefixTokens, inputTokens int
	onText                    func(string)
	attempt
}

// attempt is the state of one request of a call.
type attempt struct {
	resetIdleTimer func()      // restarts the idle timeout
	abort          func(error) // ends the request with that error
	features       []feature

	sentAt, firstTokenAt time.Time
	hasStarted           bool // the provider began to answer
	text                 strings.Builder
	filter               reasoningFilter
	reasoningTokens      int    // an estimate of the reasoning that was streamed
	finishReason         string // the provider's finish reason
	refusalDetail        string
	reportedUsage        Usage

	toolState
	chatReasoning chatReasoning
	contentBlocks []*contentBlock
}

// Stream makes one call and returns the whole reply. It calls onText, which may
// be nil, with each piece of the answer, and with "" while the model reasons. Any
// error is an *Error; a reply that is empty or incomplete is an error.
func Stream(ctx context.Context, p Provider, r Request, onText func(delta string)) (Reply, error) {
	if p.SetupError != "" {
		return Reply{}, p.newError(Denied, "%s", p.SetupError)
	}
	if onText == nil {
		onText = func(string) {}
	}
	r.MaxOutputTokens = cmp.Or(r.MaxOutputTokens, defaultOutputTokens)
	if r.FinalInstruction != "" && (r.Model.Local || p.API == Ollama) {
		// These have no cache bill to protect, and without tools their decoding can be constrained to the answer.
		r.Tools = nil
	}
	c := &call{Request: r, provider: p, onText: onText, constraints: getConstraints(p, r.Model.ID)}
	c.entry, c.isListed = catalog.Find(p.Name, r.Model.ID)
	c.prefixTokens = EstimateTokens(r.System) + estimateSharedTokens(r.Shared)
	c.inputTokens = c.prefixTokens + EstimateTokens(c.buildPrompt(true))
	if window := r.Model.ContextTokens; window > 0 && c.inputTokens >= window {
		return Reply{}, c.newTooLargeError(window)
	}
	for rejectedCount := 0; ; rejectedCount++ {
		release, err := c.constraints.pacer.acquire(ctx)
		if err != nil {
			return Reply{}, p.classifyError(r.Model.ID, err)
		}
		reply, err := c.sendOnce(ctx)
		canResend := rejectedCount < maxAdaptations && c.adaptRequest(err)
		release()
		if canResend {
			continue
		}
		if err == nil {
			reply.Usage.RejectedRequests = rejectedCount
			return reply, nil
		}
		failure := *p.classifyError(r.Model.ID, err)
		if c.mayBeBilled(err) {
			failure.Usage = reply.Usage
		}
		failure.Usage.RejectedRequests = rejectedCount
		return Reply{}, &failure
	}
}

// sendOnce sends one request. The reply's usage is set even with an error.
func (c *call) sendOnce(ctx context.Context) (Reply, error) {
	c.attempt = attempt{sentAt: time.Now()}
	c.selectToolProtocol()
	// A prompt that appears to fill the context is still sent, because the provider's token count is
	// authoritative.
	c.MaxOutputTokens = max(c.fitOutputLimit(), min(c.MaxOutputTokens, minOutputTokens))
	ctx, c.abort = context.WithCancelCause(ctx)
	defer c.abort(nil)
	timeout := remoteIdleTimeout
	if p := c.provider; p.API == Ollama || p.API == Command || p.Local || isLoopback(p.BaseURL) && !c.isListed {
		timeout = localIdleTimeout
	}
	abort := c.abort
	watchdog := time.AfterFunc(timeout,
		func() { abort(fmt.Errorf("idle timeout: %s sent nothing for %v", c.Model.ID, timeout)) })
	defer watchdog.Stop()
	c.resetIdleTimer = func() { watchdog.Reset(timeout) }

	err := c.sendRequest(ctx)
	cause := context.Cause(ctx)
	if _, isOverLimit := errors.AsType[*Error](cause); isOverLimit ||
		cause != nil && (err != nil || c.finishReason == "") {
		err = cause
	} else if c.finishReason != "" && isNetworkError(err) {
		err = nil // The reply is complete; only its usage is missing.
	}
	answer := strings.ToValidUTF8(c.text.String(), "\uFFFD")
	reply := Reply{Text: extractAnswer(answer, c.Shared, c.Prompt, formatTurns(c.Turns)), Usage: c.getUsage()}
	if err == nil {
		err = c.checkFinishReason(reply.Text)
	}
	if reply.Turn = c.getTurn(reply.Text); reply.Turn != nil {
		reply.TurnText = joinParagraphs(c.reasoningText.String(), answer)
	}
	return reply, err
}

func (c *call) sendRequest(ctx context.Context) error {
	switch c.provider.API {
	case OpenAI:
		if c.usesResponsesAPI {
			return c.streamResponses(ctx)
		}
		return c.streamOpenAI(ctx)
	case Anthropic:
		return c.streamAnthropic(ctx)
	case Ollama:
		return c.streamOllama(ctx)
	case Command:
		return c.runCommand(ctx)
	}
	return c.provider.newError(Refused, "unknown api %q", c.provider.API)
}

func (c *call) addText(delta string) {
	if delta == "" {
		return
	}
	c.resetIdleTimer()
	c.recordFirstToken()
	if c.text.WriteString(delta); c.text.Len() > maxReplyBytes {
		c.abort(c.provider.newError(Refused, "the reply of %s is over %d KiB", c.Model.ID, maxReplyBytes>>10))
		return
	}
	c.onText(c.filter.getAnswerDelta(c.text.String()))
}

func (c *call) addReasoning(delta string) {
	if delta == "" {
		return
	}
	c.recordFirstToken()
	c.onText("")
	if c.usesNativeTools && c.countStreamedBytes(delta) {
		c.reasoningText.WriteString(delta)
	}
	// Some servers do not apply the limit to reasoning. The margin covers the estimate's error.
	if c.reasoningTokens += max(1, len(delta)/4); c.reasoningTokens > c.MaxOutputTokens*5/4 {
		c.abort(c.newTruncatedError())
	}
}

func (c *call) recordFirstToken() {
	if c.firstTokenAt.IsZero() {
		c.firstTokenAt = time.Now()
	}
}

func (c *call) newTruncatedError() *Error {
	return c.provider.newError(Truncated, "the reply of %s was truncated at its limit of %d tokens", c.Model.ID,
		c.MaxOutputTokens)
}

// checkFinishReason returns an error unless the model finished normally with a non-empty answer.
func (c *call) checkFinishReason(answer string) error {
	p, model := c.provider, c.Model.ID
	switch reason, _, _ := strings.Cut(strings.ToLower(c.finishReason), ":"); reason {
	case "stop", "end_turn", "stop_sequence", "eos", "eos_token", "tool_calls", "tool_use", "function_call":
		// Gemini and OpenRouter can finish tool calls with "stop".
		if answer == "" && len(c.toolCalls) == 0 {
			return p.newError(Transient, "%s returned an empty reply", model)
		}
		return nil
	case "":
		return p.newError(Transient, "the stream from %s ended before a finish reason was sent", model)
	case "length", "max_tokens":
		return c.newTruncatedError()
	case "model_context_window_exceeded", "model_length":
		return p.newError(TooLarge,
			"the prompt and reply exceed the context window of %s. Reduce the input, or choose a larger model", model)
	case "content_filter", "refusal", "safety", "recitation":
		return p.newError(Refused, "%s declined to answer (%s)", model,
			p.sanitizeMessage(strings.TrimSuffix(c.finishReason+": "+c.refusalDetail, ": ")))
	}
	return p.newError(Transient, "%s stopped early (%s)", model, p.sanitizeMessage(c.finishReason))
}

func (c *call) newTooLargeError(window int) *Error {
	return c.provider.newError(TooLarge,
		"the prompt, about %d tokens, exceeds the %d-token context window of %s. Reduce the input, or set %s to a "+
			"larger model",
		c.inputTokens, window, c.Model.ID, c.provider.getSettingName("MODEL", "model"))
}

// getUsage returns the reported usage, with estimates for missing token counts.
func (c *call) getUsage() Usage {
	u := c.reportedUsage
	if u.InputTokens <= 0 {
		u.InputTokens, u.Estimated = c.inputTokens, true
	}
	if u.OutputTokens <= 0 || c.finishReason == "" {
		estimatedTokens := EstimateTokens(c.text.String()) + c.reasoningTokens
		for _, streamed := range c.toolCalls {
			estimatedTokens += EstimateTokens(streamed.name + streamed.arguments.String())
		}
		if !c.Model.HasNoReasoning && c.provider.API != Command {
			firstTokenLatency := cmp.Or(c.firstTokenAt, time.Now()).Sub(c.sentAt)
			estimatedTokens += int(firstTokenLatency.Seconds()) * hiddenTokensPerSecond
		}
		u.OutputTokens, u.Estimated = max(u.OutputTokens, min(estimatedTokens, c.MaxOutputTokens)), true
	}
	if c.reasoningTokens > 0 {
		u.HiddenReasoningTokens = 0
	}
	return u
}

// mayBeBilled returns false only if the request cannot have reached a model.
func (c *call) mayBeBilled(err error) bool {
	if r, ok := errors.AsType[*responseError](err); ok {
		return r.status == http.StatusOK
	}
	if _, ok := errors.AsType[*Error](err); ok {
		return c.hasStarted
	}
	return !isDialError(err)
}

// isNetworkError reports whether err is a network error rather than a *responseError or an *Error.
func isNetworkError(err error) bool {
	_, rejected := errors.AsType[*responseError](err)
	_, isClassified := errors.AsType[*Error](err)
	return err != nil && !rejected && !isClassified
}
