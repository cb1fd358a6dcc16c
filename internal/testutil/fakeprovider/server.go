// Package fakeprovider is a loopback server for tests and benchmarks. It implements each model provider's
// streaming protocol and request validation, and supports fault injection.
package fakeprovider

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/conclave/conclave/internal/llm"
)

// Custom names a keyless OpenAI-compatible server that is none of the built-in
// providers. Reach it through Provider, or a config entry with URL(Custom).
const Custom = "custom"

// Azure names an OpenAI deployment with a custom id. It takes its key in the api-key
// header, and only max_completion_tokens.
const Azure = "azure"

// Call is one request for a reply.
type Call struct {
	// Index counts calls from 0, in order of arrival.
	Index                int
	Provider, Model, Key string
	// Prompt is all the text that the model reads.
	Prompt string
	// Schema is set wherever it was sent, the prompt included. Ollama and Anthropic
	// have no field for SchemaName; it then comes from the prompt, or the schema's title.
	SchemaName      string
	Schema          json.RawMessage
	MaxOutputTokens int
	Effort          string
	Header          http.Header
	ReceivedAt      time.Time
	Body            []byte
	InputTokens     int
	// WeightedInputTokens is InputTokens, weighted by what caching makes each one cost.
	WeightedInputTokens float64
	// CanCallTools is true if the request offers tools, natively or as JSON replies, and does not forbid them.
	CanCallTools bool
	// HasNativeTools is true if the request has the provider's field for tools.
	HasNativeTools bool
	// ToolResults holds the result of each earlier tool call, in order.
	ToolResults []string
	// IsSchemaEnforced is true if Schema was sent in the provider's field for it.
	IsSchemaEnforced bool
	// Path is the end of the URL's path, such as "responses" or "completions".
	Path string
	// Rejected is the validation error message, if any. Rejected calls do not reach the handler.
	Rejected string
	// ClientDisconnected is true once the client has disconnected before the end of the reply.
	ClientDisconnected bool
}

// Response configures the response to a call. The zero value is an immediate successful reply.
type Response struct {
	// Text is the reply; empty means GenerateText.
	Text string
	// ToolCalls replaces the answer. Without native tools, they are sent as JSON text.
	ToolCalls []ToolCall
	// Reasoning is sent first, in the provider's field for it.
	Reasoning string
	// HiddenReasoningTokens are spent before the text and not streamed. They count towards the output limit.
	HiddenReasoningTokens int
	// UnboundedReasoning streams reasoning, whatever the limit, until the caller disconnects.
	UnboundedReasoning bool
	// ContentParts sends the first piece of text as a list of typed parts, after a thinking part.
	ContentParts bool
	// RefusalCategory ends the reply as a refusal of that category.
	RefusalCategory string
	// CostUSD is reported as usage.cost, as OpenRouter does.
	CostUSD float64
	// Empty sends no text at all.
	Empty bool

	// Status, if set, replaces the stream with an error in the provider's format, even for 200. 401 is an invalid
	// key, 404 a retired model and 429 a temporary rate limit.
	Status int
	// QuotaExhausted replaces the stream with the provider's quota error.
	QuotaExhausted bool
	// Body, if set, replaces the stream or the error body.
	Body   string
	Header http.Header

	// FirstTokenDelay is the time from the request to the first token, and Duration from there to the last byte.
	FirstTokenDelay, Duration time.Duration
	// BlockUntil blocks the response until the channel is closed or yields a value.
	BlockUntil <-chan struct{}

	NoFinish       bool // the stream closes normally, but with no finish reason
	Truncated      bool // the reply ends at the output limit
	StreamError    bool // an error event follows the text
	DropConnection bool // the connection breaks after the text
	NoUsage        bool
	RepeatUsage    bool // usage on every chunk, as Google always sends it
	KeepAlives     int  // comment lines before the first event
}

// Server emulates every provider, each under its own path.
type Server struct {
	http    *httptest.Server
	url     string
	closing chan struct{}
	close   func()

	mu           sync.Mutex
	handler      func(Call) Response
	calls        []*Call
	cache        promptCache
	ollamaModels []OllamaModel
	limits       Limits
	windowEnd    time.Time
	windowTokens int
}

// serverCount makes base URLs unique even when a port is reused, because package llm caches state by base URL.
var serverCount atomic.Int64

// New starts a server. Its Ollama has one chat model, DefaultOllamaModel.
func New() *Server {
	s := &Server{closing: make(chan struct{}), ollamaModels: []OllamaModel{{Name: DefaultOllamaModel}}}
	mux := http.NewServeMux()
	for name, v := range getVendors() {
		mux.HandleFunc("POST /"+name+v.path+"/chat/completions", s.newHandler(name, openAIProtocol{name, v}))
	}
	mux.HandleFunc("POST /anthropic/v1/messages", s.newHandler("anthropic", anthropicProtocol{}))
	mux.HandleFunc("POST /openai/v1/responses",
		s.newHandler("openai", responsesProtocol{openAIProtocol{"openai", getVendors()["openai"]}}))
	s.routeOllama(mux)
	root := "/" + strconv.FormatInt(serverCount.Add(1), 10)
	s.http = httptest.NewServer(http.StripPrefix(root, mux))
	s.url = s.http.URL + root
	s.close = sync.OnceFunc(func() {
		close(s.closing)
		s.http.Close()
	})
	return s
}

// Close aborts in-flight calls and stops the server.
func (s *Server) Close() { s.close() }

// URL is the provider's base URL. Ollama's OpenAI-compatible endpoint is at URL("ollama")+"/v1".
func (s *Server) URL(provider string) string {
	if provider == "ollama" {
		return s.url + "/ollama"
	}
	return s.url + "/" + provider + getVendors()[provider].path
}

// Key is a valid key for the provider, as is any string that begins with it.
func (s *Server) Key(provider string) string { return "standin-" + provider + "-" + "key" }

// Env returns the NAME=value pairs that enable the named built-in providers and disable any real Ollama.
func (s *Server) Env(providers ...string) []string {
	var env []string
	ollamaHost := "off"
	for _, name := range providers {
		if name == "ollama" {
			ollamaHost = s.URL(name)
			continue
		}
		prefix := strings.ToUpper(name)
		env = append(env, prefix+"_API_KEY="+s.Key(name), prefix+"_BASE_URL="+s.URL(name))
	}
	return append(env, "OLLAMA_HOST="+ollamaHost)
}

// Provider returns the provider that llm.DetectProviders would find in Env(name).
func (s *Server) Provider(name string) llm.Provider {
	p := llm.Provider{Name: name, API: llm.OpenAI, BaseURL: s.URL(name)}
	switch name {
	case "ollama":
		p.API = llm.Ollama
		return p
	case Custom:
		p.Model = "custom-model"
		return p
	case Azure:
		p.Model, p.Headers = "my-deployment", http.Header{"Api-Key": {s.Key(name)}}
		return p
	case "anthropic":
		p.API = llm.Anthropic
	}
	p.Key, p.KeySetting = s.Key(name), strings.ToUpper(name)+"_API_KEY"
	return p
}

// Handle sets the handler for later calls. The handler runs concurrently, and may block.
func (s *Server) Handle(handler func(Call) Response) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handler = handler
}

// Calls lists the calls so far, those in flight and rejected ones included.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls := make([]Call, len(s.calls))
	for i, c := range s.calls {
		calls[i] = *c
	}
	return calls
}

// Reset clears the calls, the handler and the prompt cache.
func (s *Server) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls, s.handler, s.cache.entries = nil, nil, nil
}

func (s *Server) newHandler(provider string, w protocol) http.HandlerFunc {
	return func(rw http.ResponseWriter, r *http.Request) {
		req := &request{Call: Call{Provider: provider, Path: path.Base(r.URL.Path), Header: r.Header,
			ReceivedAt: time.Now()}}
		var err error
		if req.Body, err = io.ReadAll(r.Body); err != nil {
			return
		}
		apiErr := s.validateRequest(w, r.Header, req)
		if apiErr == nil {
			apiErr = s.checkLimits(req, rw.Header())
		}
		record, handler := s.recordCall(req, apiErr)
		var resp Response
		if apiErr == nil && handler != nil {
			resp = handler(req.Call)
		}
		out := &reply{server: s, writer: rw, clientDone: r.Context().Done(), request: req, Response: resp}
		if !out.send(w, apiErr) {
			s.mu.Lock()
			record.ClientDisconnected = true
			s.mu.Unlock()
			panic(http.ErrAbortHandler)
		}
	}
}

func (s *Server) recordCall(req *request, apiErr *apiError) (*Call, func(Call) Response) {
	var prefixes []prefix
	if apiErr == nil {
		prefixes = req.listPrefixes()
	} else {
		req.Rejected = apiErr.message
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	req.Index = len(s.calls)
	if apiErr == nil {
		s.cache.calculateInputCost(req, prefixes)
	}
	record := req.Call
	s.calls = append(s.calls, &record)
	return &record, s.handler
}
