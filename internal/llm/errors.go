package llm

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/text"
)

// newError returns an *Error whose message is prefixed with the provider name and has its secrets redacted.
func (p Provider) newError(fault Fault, format string, args ...any) *Error {
	return &Error{Fault: fault, Message: p.Name + ": " + p.redact(fmt.Sprintf(format, args...))}
}

// minSecretLength excludes placeholders such as "none", which would match ordinary words.
const minSecretLength = 8

// redact masks the provider's secrets and the values in a command's environment.
func (p Provider) redact(s string) string {
	for _, secret := range p.ListSecrets() {
		if len(secret) >= minSecretLength {
			s = strings.ReplaceAll(s, secret, "[key]")
		}
	}
	for _, pair := range p.Env {
		if name, value, _ := strings.Cut(pair, "="); len(value) >= minSecretLength {
			s = strings.ReplaceAll(s, value, "$"+name)
		}
	}
	return s
}

// sanitizeMessage sanitizes and truncates a provider's message. It redacts first, so that truncation cannot split a
// key.
func (p Provider) sanitizeMessage(s string) string {
	return strings.TrimSuffix(text.TruncateLine(p.redact(s), 400), ".")
}

// classifyError converts any request error for model into an *Error.
func (p Provider) classifyError(model string, err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if r, ok := errors.AsType[*responseError](err); ok {
		return r.classifyError(p, model)
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return p.newError(Refused, "the response of %s is over %d MiB", model, maxResponseBytes>>20)
	}
	address := p.getSettingName("BASE_URL", "baseUrl")
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return p.newError(Denied, "the TLS certificate is not trusted (%v). Check %s, or set SSL_CERT_FILE", err,
			address)
	}
	if isDialError(err) {
		return p.newError(Transient, "cannot be reached (%v). Check the network and %s", err, address)
	}
	return p.newError(Transient, "the call failed: %s", p.sanitizeMessage(err.Error()))
}

func isDialError(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (op.Op == "dial" || op.Op == "proxyconnect")
}

// responseError is an error response from a provider: a non-200 status, or an error object in the body of a 200.
type responseError struct {
	status int
	header http.Header
	body   []byte
}

func (r *responseError) Error() string { return "HTTP " + strconv.Itoa(r.status) }

// getStatus returns the HTTP status, or the one in the body of an error that was sent under 200.
func (r *responseError) getStatus() int {
	detail, _ := findErrorObject(r.body)
	if code := int(detail.Get("code").Int()); r.status == http.StatusOK && code >= 400 && code < 600 {
		return code
	}
	return r.status
}

// findErrorObject finds the error object of a body, which Google wraps in an array.
func findErrorObject(body []byte) (gjson.Result, bool) {
	doc := gjson.ParseBytes(body)
	if doc.IsArray() {
		doc = doc.Get("0")
	}
	e := doc.Get("error")
	return e, e.IsObject() || e.Str != ""
}

// errorKeywords classifies errors for which providers use inconsistent statuses. The keywords are matched against the
// lower-cased body.
var errorKeywords = struct{ tooLarge, spent, badKey, noModel, rateLimit, invalid, filtered []string }{
	tooLarge: []string{
		"context_length_exceeded", "maximum context length", "prompt is too long", "exceeds the context",
		"exceed context limit",
		"exceeds the available context", "exceed_context_size", "exceeds the maximum number of tokens",
		"request too large", "request_too_large", "reduce the length of the messages", "longer than the context length",
	},
	spent: []string{
		"insufficient_quota", "credit_balance_exhausted", "spend_limit", "usage_limit_exceeded",
		"credit balance is too low",
		"api usage limits", "billing_error", "perday", "per day", "per-day",
	},
	badKey: []string{"api_key_invalid", "api key not valid", "valid api key", "api key expired", "invalid_api_key",
		"authentication_error"},
	noModel: []string{"model_not_found", "model_decommissioned", "not a valid model", "model not exist",
		"supported api model names"},
	filtered:  []string{`"content_filter"`},
	rateLimit: []string{"rate_limit"},
	invalid:   []string{"invalid_request_error"},
}

func (r *responseError) classifyError(p Provider, model string) *Error {
	detail, found := findErrorObject(r.body)
	message := string(r.body)
	if found {
		message = cmp.Or(detail.Get("message").Str, detail.String())
	}
	status := r.getStatus()
	message = strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", status, p.sanitizeMessage(message)), ": ")
	body := strings.ToLower(string(r.body))
	bodyContains := func(phrases []string) bool { return text.ContainsAny(body, phrases...) }

	delay := r.getRetryAfter()
	key := cmp.Or(p.KeySetting, p.getSettingName("API_KEY", "keyEnv"))
	modelSetting, address := p.getSettingName("MODEL", "model"), p.getSettingName("BASE_URL", "baseUrl")
	var e *Error
	switch {
	case status >= 300 && status < 400:
		return p.newError(Refused, "the server redirects (HTTP %d), and redirects are not followed, to protect the "+
			"API key. Set %s to the final URL", status, address)
	case status == http.StatusUnauthorized || bodyContains(errorKeywords.badKey):
		// The response text is omitted, because some providers include part of the key in it.
		return p.newError(Denied, "the API key is missing or was not accepted (HTTP %d). Check %s", status, key)
	case bodyContains(errorKeywords.spent) || status == http.StatusPaymentRequired && delay == 0:
		return p.newError(Denied, "the quota or credit is exhausted (%s). Add credit, or change %s", message, key)
	case status == http.StatusRequestEntityTooLarge || bodyContains(errorKeywords.tooLarge):
		return p.newError(TooLarge,
			"the prompt is too large for %s (%s). Reduce the input, or set %s to a larger model",
			model, message, modelSetting)
	case bodyContains(errorKeywords.filtered):
		categories := cmp.Or(getFilteredCategories(detail.Get("innererror.content_filter_result")), message)
		return p.newError(Refused, "%s declined to answer (content_filter: %s)", model, categories)
	case status == http.StatusNotFound && p.API == Ollama && found:
		return p.newError(Denied,
			"model %s is not installed. Run `ollama pull %s`, or choose another with --model or %s",
			model, model, modelSetting)
	case status == http.StatusNotFound && !p.hasDefaultBaseURL():
		return p.newError(Denied, "model %s or the address was not found (%s). Check --model, %s and %s", model,
			message, modelSetting, address)
	case status == http.StatusNotFound || status == http.StatusGone || bodyContains(errorKeywords.noModel):
		return p.newError(Denied, "model %s is unknown or retired (%s). Choose another with --model or %s", model,
			message, modelSetting)
	case status == http.StatusForbidden:
		return p.newError(Denied, "access to %s is denied (%s). Check %s and %s", model, message, key, modelSetting)
	case status == http.StatusTooManyRequests || status == http.StatusPaymentRequired ||
		bodyContains(errorKeywords.rateLimit):
		e = p.newError(RateLimited, "rate limited (%s)", message)
	case status >= 500 || status == http.StatusRequestTimeout || status == http.StatusConflict ||
		status == statusGroqOverCapacity,
		status == http.StatusOK && !bodyContains(errorKeywords.invalid):
		e = p.newError(Transient, "the server failed (%s)", message)
	default:
		return p.newError(Refused, "the request for %s was refused (%s)", model, message)
	}
	e.RetryAfter = delay
	return e
}

// getFilteredCategories names the categories that Azure's content filter applied.
func getFilteredCategories(results gjson.Result) string {
	var categories []string
	for category, result := range results.ForEach {
		if result.Get("filtered").Bool() {
			categories = append(categories, category.Str)
		}
	}
	return strings.Join(categories, ", ")
}

const statusGroqOverCapacity = 498

// getRetryAfter reads the delay from the headers, or from Google's RetryInfo.
func (r *responseError) getRetryAfter() time.Duration {
	detail, _ := findErrorObject(r.body)
	header := r.header.Get("Retry-After")
	for _, candidate := range []string{r.header.Get("Retry-After-Ms") + "ms", header + "s",
		detail.Get("details.#.retryDelay|0").Str} {
		if delay, err := time.ParseDuration(candidate); err == nil && delay > 0 {
			return delay
		}
	}
	if retryTime, err := http.ParseTime(header); err == nil {
		return max(0, time.Until(retryTime))
	}
	return 0
}
