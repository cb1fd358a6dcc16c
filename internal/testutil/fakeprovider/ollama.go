package fakeprovider

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// DefaultOllamaModel is installed on a new server.
const DefaultOllamaModel = "llama3.2:latest"

// ollamaDefaultWindow is the context size of a request that sets no num_ctx.
const ollamaDefaultWindow = 4096

// OllamaModel is a model installed in the fake Ollama server.
type OllamaModel struct {
	Name string
	// ContextTokens is the maximum context size; 0 means 131,072.
	ContextTokens int
	Embedding     bool
	CanThink      bool
	CanCallTools  bool
	// RemoteHost makes it a cloud model.
	RemoteHost string
}

func (m OllamaModel) getContextWindow() int { return cmp.Or(m.ContextTokens, 128<<10) }

// SetOllamaModels replaces the installed models, newest first. Package llm caches model metadata for a few
// seconds, so call this before the first request.
func (s *Server) SetOllamaModels(models ...OllamaModel) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ollamaModels = models
}

func (s *Server) listOllamaModels() []OllamaModel {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ollamaModels
}

func (s *Server) findOllamaModel(name string) (OllamaModel, bool) {
	for _, m := range s.listOllamaModels() {
		if strings.TrimSuffix(m.Name, ":latest") == strings.TrimSuffix(name, ":latest") {
			return m, true
		}
	}
	return OllamaModel{}, false
}

func (s *Server) routeOllama(mux *http.ServeMux) {
	mux.HandleFunc("POST /ollama/api/chat", s.newHandler("ollama", ollamaProtocol{}))
	mux.HandleFunc("GET /ollama/api/version", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(object{"version": "0.24.0"})
	})
	mux.HandleFunc("GET /ollama/api/tags", func(w http.ResponseWriter, _ *http.Request) {
		tags := []object{}
		for _, m := range s.listOllamaModels() {
			tags = append(tags, object{"name": m.Name, "model": m.Name, "remote_host": m.RemoteHost})
		}
		_ = json.NewEncoder(w).Encode(object{"models": tags})
	})
	mux.HandleFunc("POST /ollama/api/show", func(w http.ResponseWriter, r *http.Request) {
		var showRequest struct{ Model string }
		_ = json.NewDecoder(r.Body).Decode(&showRequest)
		m, ok := s.findOllamaModel(showRequest.Model)
		if !ok {
			w.WriteHeader(http.StatusNotFound)
			_ = json.NewEncoder(w).Encode(object{"error": newStatusError(http.StatusNotFound,
				showRequest.Model).message})
			return
		}
		capabilities := []string{"completion"}
		if m.Embedding {
			capabilities = []string{"embedding"}
		} else if m.CanThink {
			capabilities = append(capabilities, "thinking")
		}
		if m.CanCallTools {
			capabilities = append(capabilities, "tools")
		}
		_ = json.NewEncoder(w).Encode(object{
			"capabilities": capabilities, "remote_host": m.RemoteHost,
			"model_info": object{"general.architecture": "llama", "llama.context_length": m.getContextWindow()},
		})
	})
}

// validateOllamaRequest validates a request and, like Ollama, silently truncates the start of an oversized prompt
// unless truncate is false.
func (s *Server) validateOllamaRequest(body gjson.Result, req *request) *apiError {
	m, ok := s.findOllamaModel(req.Model)
	window := min(m.getContextWindow(), cmp.Or(int(body.Get("options.num_ctx").Int()), ollamaDefaultWindow))
	switch {
	case !ok:
		return newStatusError(http.StatusNotFound, req.Model)
	case m.Embedding:
		return newBadRequestError("%q does not support chat", req.Model)
	case req.Effort != "" && !m.CanThink:
		return newBadRequestError("%q does not support thinking", req.Model)
	case req.HasNativeTools && !m.CanCallTools:
		return newBadRequestError("%q does not support tools", req.Model)
	case m.RemoteHost != "" && body.Get("format").IsObject():
		return newBadRequestError("cloud models do not support structured outputs")
	case m.RemoteHost != "" || req.InputTokens <= window:
		return nil
	case body.Get("truncate").Type == gjson.False:
		return newBadRequestError("the input length exceeds the context length")
	}
	retainedBytes := len(req.Prompt) * window / req.InputTokens
	req.Prompt, req.InputTokens = req.Prompt[len(req.Prompt)-retainedBytes:], window
	return nil
}

type ollamaProtocol struct{}

func (ollamaProtocol) parseRequest(_ http.Header, body gjson.Result, req *request) *apiError {
	req.MaxOutputTokens = int(body.Get("options.num_predict").Int())
	req.Effort = body.Get("think").Str
	if format := body.Get("format"); format.IsObject() {
		req.setSchema("", format)
	}
	apiErr := req.readToolDefinitions(body.Get("tools"), "function.name", "function.parameters")
	// Decoding that is constrained to a format cannot produce a tool call.
	req.CanCallTools = req.HasNativeTools && !body.Get("format").Exists()
	for _, message := range body.Get("messages").Array() {
		if message.Get("role").Str == "tool" {
			req.ToolResults = append(req.ToolResults, message.Get("content").Str)
		}
		apiErr = cmp.Or(apiErr, req.readContent(message.Get("content"), ""))
		for _, call := range message.Get("tool_calls").Array() {
			req.Prompt += call.Get("function").Raw
			if !call.Get("function.arguments").IsObject() {
				apiErr = newBadRequestError("json: cannot unmarshal string into arguments of type object")
			}
		}
	}
	return apiErr
}

func (w ollamaProtocol) writeToolCalls(out *reply) {
	for _, call := range out.ToolCalls {
		arguments := json.RawMessage(call.Arguments)
		if !json.Valid(arguments) {
			arguments = json.RawMessage("{}")
		}
		function := object{"name": call.Name, "arguments": arguments}
		w.writeLine(out, object{"content": "", "tool_calls": []object{{"function": function}}}, object{"done": false})
	}
}

func (ollamaProtocol) buildErrorBody(r apiError) (int, any) {
	if r.cause == causeQuotaExhausted {
		r.status = http.StatusPaymentRequired
	}
	return r.status, object{"error": r.message}
}

func (ollamaProtocol) writeLine(out *reply, message, fields object) {
	message["role"] = "assistant"
	fields["model"], fields["created_at"], fields["message"] = out.Model, out.ReceivedAt, message
	_ = json.NewEncoder(out.writer).Encode(fields)
}

func (w ollamaProtocol) writeStart(out *reply) {
	out.writer.Header().Set("Content-Type", "application/x-ndjson")
	if out.Reasoning != "" {
		w.writeReasoning(out, out.Reasoning)
	}
}

func (w ollamaProtocol) writeReasoning(out *reply, delta string) {
	w.writeLine(out, object{"content": "", "thinking": delta}, object{"done": false})
}

func (w ollamaProtocol) writeText(out *reply, delta string) {
	w.writeLine(out, object{"content": delta}, object{"done": false})
}

func (w ollamaProtocol) writeEnd(out *reply) {
	if out.StreamError {
		_ = json.NewEncoder(out.writer).Encode(object{"error": "an error was encountered while running the model"})
		return
	}
	if out.NoFinish {
		return
	}
	last := object{"done": true, "done_reason": out.getFinishReason("stop", "length")}
	if out.Truncated {
		out.outputTokens = out.MaxOutputTokens
	}
	if !out.NoUsage {
		last["prompt_eval_count"], last["eval_count"] = out.InputTokens, out.outputTokens
	}
	w.writeLine(out, object{"content": ""}, last)
}
