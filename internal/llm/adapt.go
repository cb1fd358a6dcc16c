package llm

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/conclave/conclave/internal/text"
)

const (
	// minOutputTokens is the lowest output limit with which a rejected request is resent.
	minOutputTokens = 512
	// constraintsTTL lets a changed plan or server configuration take effect.
	constraintsTTL = time.Hour
)

// constraints holds the limits and unsupported features of one model, inferred from its endpoint's error
// responses. A static list cannot cover every gateway, plan and compatible server.
type constraints struct {
	expiresAt time.Time
	// rejectedFeatures holds the keys of the optional features that the endpoint refused.
	rejectedFeatures sync.Map
	pacer            pacer

	mu sync.Mutex
	// totalTokens bounds input plus requested output, and outputTokens the requested output. 0 is no bound.
	totalTokens, outputTokens int
}

var constraintsByEndpoint sync.Map

func getConstraints(p Provider, modelID string) *constraints {
	key := [3]string{p.BaseURL, p.Key, modelID}
	for {
		found, _ := constraintsByEndpoint.LoadOrStore(key, &constraints{expiresAt: time.Now().Add(constraintsTTL)})
		if known := found.(*constraints); time.Now().Before(known.expiresAt) {
			return known
		}
		constraintsByEndpoint.CompareAndDelete(key, found)
	}
}

// feature is an optional part of a request.
type feature struct {
	key string
	// keywords are the lower-case phrases by which a rejection refers to it.
	keywords []string
}

// useFeature reports whether to send an optional feature, and records that it was sent.
// With no keywords, a rejection refers to the feature by its key.
func (c *call) useFeature(key string, keywords ...string) bool {
	if c.isRejected(key) {
		return false
	}
	if len(keywords) == 0 {
		keywords = []string{key}
	}
	c.features = append(c.features, feature{key, keywords})
	return true
}

func (c *call) isRejected(key string) bool {
	_, isRejected := c.constraints.rejectedFeatures.Load(key)
	return isRejected
}

// useSchema reports whether to send the schema in the named field. A rejection of its size disables the field for
// this schema alone. Many servers cannot call tools under a schema.
func (c *call) useSchema(field string) bool {
	// An unlisted model may be a small one on a compatible server, whose schema is not part of the prefix.
	precedesPrefix := c.isListed && !c.Model.Local && c.provider.getDialect(c.Model.ID).schema != schemaJSONModeOnly
	return c.Schema != nil && len(c.Tools) == 0 && (!c.IsSchemaInPrompt || !precedesPrefix) &&
		c.useFeature("schema "+string(c.Schema.JSON), "grammar", "too complex", "too many states", "too many optional",
			"schema is too") &&
		c.useFeature(field, field, "json_schema", "structured output")
}

// useEffort reports whether to send the reasoning effort.
func (c *call) useEffort() bool {
	return c.Effort != "" && (c.entry.AcceptsEffort || !c.isListed && !c.Model.HasNoReasoning) &&
		c.useFeature("effort", "effort", "reasoning", "think")
}

// adaptRequest updates the constraints from an error response, and reports whether to resend the request.
func (c *call) adaptRequest(err error) bool {
	r, isRejection := errors.AsType[*responseError](err)
	if !isRejection || c.text.Len()+c.reasoningTokens+len(c.toolCalls) > 0 {
		return false
	}
	status, body := r.getStatus(), strings.ToLower(string(r.body))
	if status == http.StatusTooManyRequests {
		// OpenAI uses this status for one request that is over the per-minute limit, which no delay fixes.
		if perMinuteLimitPattern().MatchString(body) && strings.Contains(body, "too large") {
			return c.lowerOutputLimit(body)
		}
		return c.constraints.pacer.deferAfterRateLimit(r)
	}
	if c.dropToolProtocol(status, body) {
		return true
	}
	if !slices.Contains([]int{http.StatusBadRequest, http.StatusPaymentRequired, http.StatusRequestEntityTooLarge,
		http.StatusUnprocessableEntity}, status) {
		return false
	}
	if c.lowerOutputLimit(body) {
		return true
	}
	// A model's id may contain a keyword, such as "thinking".
	isRefused := r.classifyError(c.provider, c.Model.ID).Fault == Refused
	return isRefused && c.dropFeature(strings.ReplaceAll(body, " "+strings.ToLower(c.Model.ID)+" ", " "))
}

// dropToolProtocol handles a gateway that has no Responses API, and an OpenRouter model that has no tool calls.
func (c *call) dropToolProtocol(status int, body string) bool {
	isMissing := status == http.StatusNotFound || status == http.StatusMethodNotAllowed ||
		status == http.StatusNotImplemented
	switch {
	case isMissing && c.usesResponsesAPI && !c.provider.hasDefaultBaseURL() &&
		!text.ContainsAny(body, errorKeywords.noModel...):
		c.constraints.rejectedFeatures.Store(featureResponsesAPI, true)
	case c.usesNativeTools && (isMissing && strings.Contains(body, "tool use") || strings.Contains(body, "--jinja")):
		c.constraints.rejectedFeatures.Store(featureTools, true) // llama.cpp names its flag in a 500.
	default:
		return false
	}
	return true
}

func (c *call) dropFeature(body string) bool {
	// An invalid schema is the caller's bug, which a fallback would hide.
	if strings.Contains(body, "invalid schema") && !strings.Contains(body, "too ") {
		return false
	}
	// The path of a rejected cache marker can name a tool's result.
	isAboutCache := text.ContainsAny(body, breakpointMarker.field, cacheControlMarker.field)
	for _, sent := range c.features {
		if (sent.key != featureTools || !isAboutCache) && text.ContainsAny(body, sent.keywords...) {
			c.constraints.rejectedFeatures.Store(sent.key, true)
			return true
		}
	}
	return false
}

// Each pattern captures a limit from a lower-cased error body.
var (
	perMinuteLimitPattern = text.NewLazyRegexp(`limit:? (\d+), requested:? \d+`)
	totalLimitPattern     = text.NewLazyRegexp(`(?:context (?:length|size) (?:is|of) ` +
		`|max_model_len\D{0,24}|context limit: \d+ \+ \d+ (?:>|\\u003e) )(\d+)`)
	outputLimitPattern = text.NewLazyRegexp("(?:supports at most |less than or equal to `?|range of max_tokens " +
		"(?:is|should be) \\[1, |model limit of |max_tokens[^0-9]{0,20}\\d+ (?:>|\\\\u003e) )(\\d+)")
	affordableLimitPattern = text.NewLazyRegexp(`can only afford (\d+)`)
	// outputLimitErrorPattern matches an error about the size of the requested output, with or without a numeric
	// limit.
	outputLimitErrorPattern = text.NewLazyRegexp(`max(?:imum)?[_ ]?(?:(?:completion|output|new)[_ ]?)?tokens\W.{0,60}` +
		`(?:too large|too high|exceed|greater|must be|should be|less than|at most|range)|fewer max_tokens`)
)

func findLimit(pattern *regexp.Regexp, body string) int {
	match := pattern.FindStringSubmatch(body)
	if match == nil {
		return 0
	}
	limit, _ := strconv.Atoi(match[1])
	return limit
}

// lowerOutputLimit reacts to an error about the request's size, and reports whether a usable limit remains.
func (c *call) lowerOutputLimit(body string) bool {
	perMinute := findLimit(perMinuteLimitPattern(), body)
	total := max(perMinute, findLimit(totalLimitPattern(), body))
	output, affordable := findLimit(outputLimitPattern(), body), findLimit(affordableLimitPattern(), body)
	if !strings.Contains(body, "token") {
		output = 0 // The limit is on something else, such as the size of an enum.
	}
	if total+output+affordable == 0 && !outputLimitErrorPattern().MatchString(body) {
		return false
	}
	if perMinute > 0 {
		c.constraints.pacer.enable()
	}
	c.constraints.mu.Lock()
	c.constraints.totalTokens = getLowerLimit(c.constraints.totalTokens, total)
	c.constraints.outputTokens = getLowerLimit(c.constraints.outputTokens, output)
	c.constraints.mu.Unlock()

	rejectedLimit := c.MaxOutputTokens
	limit := getLowerLimit(c.fitOutputLimit(), affordable*9/10)
	if limit >= rejectedLimit {
		// The error contained no limit, or the prompt has more tokens than estimated.
		limit = rejectedLimit / 2
	}
	if limit < minOutputTokens {
		return false
	}
	c.MaxOutputTokens = limit
	return true
}

// getLowerLimit returns the lower of two limits, where 0 means none.
func getLowerLimit(a, b int) int {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

// fitOutputLimit returns the request's output limit, lowered to fit every known bound. It is at least 1.
func (c *call) fitOutputLimit() int {
	c.constraints.mu.Lock()
	defer c.constraints.mu.Unlock()
	limit := getLowerLimit(c.MaxOutputTokens, getLowerLimit(c.Model.MaxOutputTokens, c.constraints.outputTokens))
	if total := getLowerLimit(c.Model.ContextTokens, c.constraints.totalTokens); total > 0 {
		const templateTokens = 64
		available := total - c.inputTokens - templateTokens
		// The margin for the estimate's error takes at most half of what is available.
		limit = min(limit, max(available-c.inputTokens/5, available/2))
	}
	return max(limit, 1)
}
