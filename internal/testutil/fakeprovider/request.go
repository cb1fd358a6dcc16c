package fakeprovider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/llm"
)

// protocol is one provider API's request and response format.
type protocol interface {
	// parseRequest fills in req, and returns the error that the provider would return for it, if any.
	parseRequest(header http.Header, body gjson.Result, req *request) *apiError
	buildErrorBody(apiError) (status int, body any)
	// These methods write a response stream.
	writeStart(out *reply)
	writeReasoning(out *reply, delta string)
	writeText(out *reply, delta string)
	writeToolCalls(out *reply)
	writeEnd(out *reply)
}

// request is a Call with the server's internal state.
type request struct {
	Call
	cacheMode cacheMode
	// markerOffsets holds the length of Prompt up to each cache marker.
	markerOffsets []int
	// cacheScope holds the settings whose change invalidates a cached prefix.
	cacheScope string
	// pendingCallIDs holds the tool calls that have no result yet, while the messages are read.
	pendingCallIDs                    []string
	includesUsage                     bool
	cacheReadTokens, cacheWriteTokens int      // prompt cache token counts
	cacheable                         []prefix // cached once the response completes
}

// errorCause is an error category, which each provider encodes differently.
type errorCause int

const (
	causeOther errorCause = iota
	causeInvalidKey
	causeModelNotFound
	causeQuotaExhausted
	causeContextOverflow
)

type apiError struct {
	status  int
	cause   errorCause
	message string
}

func newBadRequestError(format string, args ...any) *apiError {
	return &apiError{http.StatusBadRequest, causeOther, fmt.Sprintf(format, args...)}
}

// newStatusError returns the typical error for an HTTP status.
func newStatusError(status int, model string) *apiError {
	switch status {
	case http.StatusUnauthorized:
		return &apiError{status, causeInvalidKey, "Incorrect API key provided"}
	case http.StatusNotFound:
		return &apiError{status, causeModelNotFound, fmt.Sprintf("model '%s' not found", model)}
	case http.StatusOK:
		return &apiError{status, causeOther, "The upstream server failed"}
	}
	return &apiError{status, causeOther, cmp.Or(http.StatusText(status), "Overloaded")}
}

// validateRequest parses a request, and applies the validation that all providers share.
func (s *Server) validateRequest(w protocol, header http.Header, req *request) *apiError {
	if !gjson.ValidBytes(req.Body) {
		return newBadRequestError("the body is not JSON")
	}
	body := gjson.ParseBytes(req.Body)
	req.Model = body.Get("model").Str
	req.Key = cmp.Or(header.Get("X-Api-Key"), strings.TrimPrefix(header.Get("Authorization"), "Bearer "))
	if req.Provider == Azure {
		req.Key = header.Get("Api-Key")
	}
	apiErr := w.parseRequest(header, body, req)
	req.IsSchemaEnforced = req.Schema != nil
	req.readSchemaInPrompt()
	req.readToolsInPrompt()
	req.InputTokens = llm.EstimateTokens(req.Prompt)
	switch {
	case req.Provider != "ollama" && req.Provider != Custom && !strings.HasPrefix(req.Key, s.Key(req.Provider)):
		return newStatusError(http.StatusUnauthorized, req.Model)
	case req.Model == "" || strings.Contains(req.Model, "retired"):
		return newStatusError(http.StatusNotFound, req.Model)
	case apiErr != nil:
		return apiErr
	case req.Prompt == "":
		return newBadRequestError("messages must not be empty")
	case len(req.pendingCallIDs) > 0:
		return req.newMissingResultError()
	case len(req.markerOffsets) > maxCacheMarkers:
		return newBadRequestError("A maximum of %d blocks may be marked for caching", maxCacheMarkers)
	case req.Provider == "ollama":
		return s.validateOllamaRequest(body, req)
	}
	return nil
}

// readContent appends a message's content, a string or a list of parts, to Prompt. It records the offset of the
// marker field, and rejects a part with an unknown field.
func (r *request) readContent(content gjson.Result, marker string) (apiErr *apiError) {
	r.startParagraph()
	if !content.IsArray() {
		r.Prompt += content.Str
		return nil
	}
	for _, part := range content.Array() {
		text := part.Get("text").Str
		r.Prompt += text
		r.readMarker(part, marker)
		if strings.TrimSpace(text) == "" {
			apiErr = newBadRequestError("text content blocks must contain non-whitespace text")
		}
		apiErr = cmp.Or(apiErr, validateFields(part, "type", "text", marker))
	}
	return apiErr
}

func (r *request) startParagraph() {
	if r.Prompt != "" {
		r.Prompt += "\n\n"
	}
}

func (r *request) readMarker(part gjson.Result, marker string) {
	if marker != "" && part.Get(marker).Exists() {
		r.markerOffsets = append(r.markerOffsets, len(r.Prompt))
	}
}

func validateFields(object gjson.Result, allowed ...string) (apiErr *apiError) {
	object.ForEach(func(key, _ gjson.Result) bool {
		if !slices.Contains(allowed, key.Str) {
			apiErr = newBadRequestError("Unknown parameter: '%s'", key.Str)
		}
		return apiErr == nil
	})
	return apiErr
}

func (r *request) setSchema(name string, schema gjson.Result) {
	r.SchemaName, r.Schema = cmp.Or(name, schema.Get("title").Str), json.RawMessage(schema.Raw)
}

// readSchemaInPrompt finds a schema in the prompt, as package llm writes it.
func (r *request) readSchemaInPrompt() {
	const schemaPrefix = `the JSON Schema "`
	index := strings.LastIndex(r.Prompt, schemaPrefix)
	if index < 0 {
		return
	}
	quoted, schema, _ := strings.Cut(r.Prompt[index+len(schemaPrefix)-1:], ":\n")
	var raw json.RawMessage
	if name, err := strconv.Unquote(quoted); err == nil &&
		json.NewDecoder(strings.NewReader(schema)).Decode(&raw) == nil {
		r.setSchema(name, gjson.ParseBytes(raw))
	}
}

// validateStrictSchema rejects a schema that any provider's strict mode would reject.
func validateStrictSchema(schema gjson.Result) *apiError {
	if schema.Get("type").Str != "object" {
		return newBadRequestError("Invalid schema: the root must be an object")
	}
	return validateSubschema(schema)
}

func validateSubschema(schema gjson.Result) *apiError {
	if r := validateFields(schema, "type", "title", "description", "properties", "required", "additionalProperties",
		"items", "enum"); r != nil {
		return newBadRequestError("Invalid schema: %s", r.message)
	}
	if enum := schema.Get("enum"); enum.Exists() && len(enum.Array()) == 0 {
		return newBadRequestError("Invalid schema: an enum is empty")
	}
	switch schema.Get("type").Str {
	case "string", "integer", "number", "boolean":
		return nil
	case "array":
		return validateSubschema(schema.Get("items"))
	case "object":
	default:
		return newBadRequestError("Invalid schema: each schema must have one type")
	}
	if schema.Get("additionalProperties").Type != gjson.False {
		return newBadRequestError("Invalid schema: additionalProperties must be false")
	}
	var apiErr *apiError
	required := schema.Get("required").Array()
	schema.Get("properties").ForEach(func(name, property gjson.Result) bool {
		if !slices.ContainsFunc(required, func(r gjson.Result) bool { return r.Str == name.Str }) {
			apiErr = newBadRequestError("Invalid schema: '%s' must be required", name.Str)
		} else {
			apiErr = validateSubschema(property)
		}
		return apiErr == nil
	})
	return apiErr
}
