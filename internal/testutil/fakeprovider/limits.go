package fakeprovider

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/llm/catalog"
)

// Limits are properties of an account or a deployment. A zero field sets no limit.
type Limits struct {
	// TokensPerWindow bounds input plus requested output in each Window, as Groq's free plan does.
	TokensPerWindow int
	Window          time.Duration
	// AffordableOutputTokens bounds the requested output, as OpenRouter does when credit is low.
	AffordableOutputTokens int
	// ContextTokens bounds input plus requested output, as vLLM does.
	ContextTokens int
	// MaxSchemaBytes replaces the size from which Anthropic refuses a schema.
	MaxSchemaBytes int
	// HasNoToolCalls refuses tools, as OpenRouter does for some models, and vLLM without a tool parser.
	HasNoToolCalls bool
	// HasNoResponsesAPI answers 404 on /responses, as some gateways do.
	HasNoResponsesAPI bool
}

// Anthropic refuses a schema from about these sizes.
const (
	anthropicSchemaBytes      = 3600
	anthropicSchemaProperties = 70
)

// SetLimits applies limits to later calls, on every provider.
func (s *Server) SetLimits(limits Limits) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limits = limits
}

// checkLimits rejects a request that exceeds the server's Limits or the model's catalog limits.
func (s *Server) checkLimits(req *request, header http.Header) *apiError {
	entry, isListed := catalog.Find(req.Provider, req.Model)
	switch {
	case entry.IsRetired(time.Now()):
		return newStatusError(http.StatusNotFound, req.Model)
	case isListed && req.InputTokens > entry.ContextTokens:
		return &apiError{http.StatusBadRequest, causeContextOverflow,
			fmt.Sprintf("prompt is too long: %d tokens > %d maximum", req.InputTokens, entry.ContextTokens)}
	case isListed && req.MaxOutputTokens > entry.MaxOutputTokens:
		return newBadRequestError("max_tokens is too large: %d > %d", req.MaxOutputTokens, entry.MaxOutputTokens)
	case isListed && req.Effort != "" && !entry.AcceptsEffort:
		return newBadRequestError("This model does not support the effort parameter")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	limits, requested := s.limits, req.InputTokens+req.MaxOutputTokens
	switch {
	case limits.HasNoResponsesAPI && req.Path == "responses":
		return &apiError{http.StatusNotFound, causeOther, "Not Found"}
	case limits.HasNoToolCalls && req.HasNativeTools && req.Provider == "openrouter":
		return &apiError{http.StatusNotFound, causeOther, "No endpoints found that support tool use"}
	case limits.HasNoToolCalls && req.HasNativeTools:
		return newBadRequestError(`"auto" tool choice requires --enable-auto-tool-choice`)
	case limits.AffordableOutputTokens > 0 && req.MaxOutputTokens > limits.AffordableOutputTokens:
		return &apiError{http.StatusPaymentRequired, causeOther, fmt.Sprintf(
			"This request requires more credits, or fewer max_tokens. You requested up to %d tokens, but can only "+
				"afford %d",
			req.MaxOutputTokens, limits.AffordableOutputTokens)}
	case limits.ContextTokens > 0 && requested > limits.ContextTokens:
		return newBadRequestError("This model's maximum context length is %d tokens. However, you requested %d "+
			"tokens (%d in the messages, %d in the completion)",
			limits.ContextTokens, requested, req.InputTokens, req.MaxOutputTokens)
	case req.Provider == "anthropic" &&
		isSchemaTooComplex(gjson.GetBytes(req.Body, "output_config.format.schema").Raw, limits):
		return newBadRequestError("The compiled grammar is too large. Simplify the schema")
	case limits.TokensPerWindow > 0:
		return s.takeTokens(requested, header)
	}
	return nil
}

func isSchemaTooComplex(schema string, limits Limits) bool {
	if limits.MaxSchemaBytes > 0 {
		return len(schema) > limits.MaxSchemaBytes
	}
	return len(schema) > anthropicSchemaBytes || strings.Count(schema, `"type":`) > anthropicSchemaProperties
}

// takeTokens charges a request to the current window. The caller holds s.mu.
func (s *Server) takeTokens(requested int, header http.Header) *apiError {
	limit := s.limits.TokensPerWindow
	if requested > limit {
		return &apiError{http.StatusRequestEntityTooLarge, causeOther,
			fmt.Sprintf("Request too large on tokens per minute (TPM): Limit %d, Requested %d", limit, requested)}
	}
	if time.Now().After(s.windowEnd) {
		s.windowEnd, s.windowTokens = time.Now().Add(s.limits.Window), 0
	}
	resetDelay := time.Until(s.windowEnd).Truncate(time.Millisecond) + time.Millisecond
	header.Set("X-Ratelimit-Reset-Tokens", resetDelay.String())
	if s.windowTokens+requested > limit {
		header.Set("Retry-After", fmt.Sprint(resetDelay.Seconds()))
		return &apiError{http.StatusTooManyRequests, causeOther,
			fmt.Sprintf("Rate limit reached on tokens per minute (TPM): Limit %d, Used %d, Requested %d", limit,
				s.windowTokens, requested)}
	}
	s.windowTokens += requested
	return nil
}
