package fakeprovider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/llm"
)

// RespondWithFixedLatency is a handler that takes one second from the request to the last byte.
func RespondWithFixedLatency(Call) Response {
	return Response{FirstTokenDelay: 300 * time.Millisecond, Duration: 700 * time.Millisecond}
}

// NewTailLatencyHandler returns a handler with log-normal latencies that delays one call in fifty by ten seconds. The
// latencies depend only on seed and the call's Index.
func NewTailLatencyHandler(seed uint64) func(Call) Response {
	return func(c Call) Response {
		random := rand.New(rand.NewPCG(seed, uint64(c.Index)))
		logNormal := func(median time.Duration, sigma float64) time.Duration {
			return time.Duration(float64(median) * math.Exp(sigma*random.NormFloat64()))
		}
		r := Response{FirstTokenDelay: logNormal(300*time.Millisecond, 0.4), Duration: logNormal(time.Second, 0.2)}
		if random.Float64() < 0.02 {
			r.FirstTokenDelay += 10 * time.Second
		}
		return r
	}
}

// chunkCount is the number of chunks per reply. It is small because benchmarks share CPUs with this server.
const chunkCount = 4

type object = map[string]any

// reply is a Response being written.
type reply struct {
	Response
	*request
	server       *Server
	writer       http.ResponseWriter
	clientDone   <-chan struct{}
	outputTokens int
}

// send writes the response, and reports whether the client stayed connected until its end.
func (r *reply) send(w protocol, apiErr *apiError) bool {
	start := r.ReceivedAt
	if r.BlockUntil != nil {
		if !await(r, r.BlockUntil) {
			return false
		}
		start = time.Now()
	}
	start = start.Add(r.FirstTokenDelay)
	if !r.sleepUntil(start) {
		return false
	}
	maps.Copy(r.writer.Header(), r.Header)
	if r.QuotaExhausted {
		apiErr = &apiError{http.StatusTooManyRequests, causeQuotaExhausted, "You exceeded your current quota"}
	} else if r.Status != 0 || r.Body != "" {
		apiErr = newStatusError(cmp.Or(r.Status, http.StatusOK), r.Model)
	}
	if apiErr != nil {
		r.writeError(w, *apiErr)
		return true
	}

	if r.Provider == "anthropic" && gjson.GetBytes(r.Schema, "properties.reasoning").Exists() {
		r.RefusalCategory = "reasoning_extraction"
	}
	r.prepareToolCalls()
	if r.Empty || r.RefusalCategory != "" {
		r.Text = ""
	} else if r.Text == "" && len(r.ToolCalls) == 0 {
		r.Text = GenerateText(r.Call)
	}
	r.applyOutputLimit()
	w.writeStart(r)
	for r.UnboundedReasoning {
		w.writeReasoning(r, strings.Repeat("Let me check again. ", 200))
		if !await(r, time.After(time.Millisecond)) {
			return false
		}
	}
	text := []rune(r.Text)
	for i := range chunkCount {
		if delta := text[len(text)*i/chunkCount : len(text)*(i+1)/chunkCount]; len(delta) > 0 {
			w.writeText(r, string(delta))
		}
		if r.Duration > 0 || r.DropConnection {
			_ = http.NewResponseController(r.writer).Flush()
		}
		if !r.sleepUntil(start.Add(r.Duration * time.Duration(i+1) / chunkCount)) {
			return false
		}
	}
	if r.DropConnection {
		panic(http.ErrAbortHandler)
	}
	if len(r.ToolCalls) > 0 {
		w.writeToolCalls(r)
	}
	r.server.cachePrefixes(r.cacheable)
	w.writeEnd(r)
	return true
}

// applyOutputLimit truncates a reply whose reasoning and text exceed the request's output limit.
func (r *reply) applyOutputLimit() {
	r.outputTokens = r.HiddenReasoningTokens + llm.EstimateTokens(r.Reasoning+r.Text+formatToolCalls(r.ToolCalls))
	if r.MaxOutputTokens == 0 || r.outputTokens <= r.MaxOutputTokens {
		return
	}
	textTokens := llm.EstimateTokens(r.Text)
	keptTokens := max(0, textTokens-(r.outputTokens-r.MaxOutputTokens))
	r.Text = strings.ToValidUTF8(r.Text[:len(r.Text)*keptTokens/max(1, textTokens)], "")
	r.outputTokens, r.HiddenReasoningTokens, r.Truncated = r.MaxOutputTokens, min(r.HiddenReasoningTokens,
		r.MaxOutputTokens), true
}

func (r *reply) writeError(w protocol, apiErr apiError) {
	status, body := w.buildErrorBody(apiErr)
	if r.Body != "" {
		r.writer.WriteHeader(apiErr.status)
		_, _ = io.WriteString(r.writer, r.Body)
		return
	}
	r.writer.Header().Set("Content-Type", "application/json")
	r.writer.WriteHeader(status)
	encoder := json.NewEncoder(r.writer)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(body)
}

func (r *reply) sleepUntil(t time.Time) bool {
	wait := time.Until(t)
	return wait <= 0 || await(r, time.After(wait))
}

func await[T any](r *reply, ready <-chan T) bool {
	select {
	case <-ready:
		return true
	case <-r.clientDone:
	case <-r.server.closing:
	}
	return false
}

func (r *reply) beginEvents() {
	r.writer.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(r.writer, strings.Repeat(": keep-alive\n\n", r.KeepAlives))
}

// writeEvent writes one server-sent event. Write errors are ignored, because await detects disconnection.
func (r *reply) writeEvent(name string, data any) {
	if name != "" {
		_, _ = fmt.Fprintf(r.writer, "event: %s\n", name)
	}
	encoded, _ := json.Marshal(data)
	_, _ = fmt.Fprintf(r.writer, "data: %s\n\n", encoded)
}

// getFinishReason returns truncatedReason if the reply was truncated, and completeReason otherwise.
func (r *reply) getFinishReason(completeReason, truncatedReason string) string {
	if r.Truncated {
		return truncatedReason
	}
	return completeReason
}
