package llm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/sjson"

	"github.com/conclave/conclave/run"
)

// rawField is a part of the request body that go-openai has no field for.
type rawField struct{ path, json string }

func newRawField(path string, value any) rawField {
	encoded, _ := json.Marshal(value) // The values are strings and valid JSON.
	return rawField{path, string(encoded)}
}

func (c *call) newOpenAIClient(path string, extra []rawField) *openai.Client {
	config := openai.DefaultConfig(c.provider.Key)
	config.EmptyMessagesLimit = math.MaxUint // The idle timeout bounds empty messages.
	config.HTTPClient = eventClient{c, func(req *http.Request) error {
		return rewriteRequest(req, c.provider.BaseURL, path, extra)
	}}
	return openai.NewClientWithConfig(config)
}

func (c *call) streamOpenAI(ctx context.Context) error {
	request, extra := c.buildChatRequest()
	stream, err := c.newOpenAIClient("/chat/completions", extra).CreateChatCompletionStream(ctx, request)
	if errors.Is(err, openai.ErrChatCompletionInvalidModel) {
		return c.provider.newError(Denied, "%s is not a chat model. Change %s", c.Model.ID,
			c.provider.getSettingName("MODEL", "model"))
	} else if err != nil {
		return err
	}
	defer stream.Close()
	defer func() { c.nativeMessage = c.buildChatAssistantMessage() }()
	for {
		chunk, err := stream.RecvRaw()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := c.readChunk(chunk); err != nil {
			return err
		}
	}
}

// buildChatRequest builds the request. It omits temperature, which reasoning models reject.
func (c *call) buildChatRequest() (request openai.ChatCompletionRequest, extra []rawField) {
	d := c.provider.getDialect(c.Model.ID)
	request.Model = c.Model.ID
	limitField, otherLimitField := "max_tokens", "max_completion_tokens"
	if d.usesMaxCompletionTokens {
		limitField, otherLimitField = otherLimitField, limitField
	}
	// For a custom deployment name, the supported field is known only after the other is rejected.
	if !c.useFeature(limitField, otherLimitField, "parameter: '"+limitField, "supplied: "+limitField) {
		limitField = otherLimitField
	}
	extra = append(extra, rawField{limitField, strconv.Itoa(c.MaxOutputTokens)})
	if c.useFeature("stream_options") {
		request.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	}
	if c.provider.Name == "openai" && (c.isListed || c.provider.hasDefaultBaseURL()) &&
		c.useFeature("store", "'store'", `"store"`, ": store") {
		// Without it, OpenAI keeps the prompts of a project that has logging on.
		extra = append(extra, rawField{"store", "false"})
	}
	if c.useEffort() {
		extra = append(extra, d.getEffortField(c.Effort))
	}
	if d.schema != schemaUnsupported && c.useSchema("response_format") {
		request.ResponseFormat = &openai.ChatCompletionResponseFormat{
			Type: openai.ChatCompletionResponseFormatTypeJSONObject}
		if d.schema != schemaJSONModeOnly {
			request.ResponseFormat.Type = openai.ChatCompletionResponseFormatTypeJSONSchema
			request.ResponseFormat.JSONSchema = &openai.ChatCompletionResponseFormatJSONSchema{Name: c.Schema.Name,
				Schema: c.Schema.JSON, Strict: true}
		}
	}
	prompt := c.buildPrompt(d.schema != schemaEnforced || request.ResponseFormat == nil)

	if c.usesNativeTools {
		extra = append(extra, newRawField("tools", c.listFunctionTools()))
		if c.forbidsToolCalls() {
			request.ToolChoice = "none"
		}
	}
	marker := c.selectOpenAICacheMarker()
	if marker == breakpointMarker {
		// In implicit mode, each call would also pay to cache its own prompt, which is never reused.
		extra = append(extra, rawField{"prompt_cache_options", `{"mode":"explicit"}`})
	}
	return request, append(extra, newRawField("messages", c.buildChatMessages(marker, prompt)))
}

// selectOpenAICacheMarker returns the zero value for a model that caches without markers.
func (c *call) selectOpenAICacheMarker() cacheMarker {
	prefix := c.provider.getDialect(c.Model.ID).cacheControlPrefix
	switch {
	case !c.needsCacheMarkers():
	case c.entry.CacheBreakpoint && c.useFeature("prompt_cache"):
		return breakpointMarker
	case prefix != "" && strings.HasPrefix(c.Model.ID, prefix) && c.useFeature("cache_control"):
		return cacheControlMarker
	}
	return cacheMarker{}
}

func (d dialect) getEffortField(effort run.Effort) rawField {
	if d.noMediumEffort && effort == run.EffortMedium {
		effort = run.EffortHigh
	}
	if d.nestedEffort {
		return rawField{"reasoning.effort", strconv.Quote(string(effort))}
	}
	return rawField{"reasoning_effort", strconv.Quote(string(effort))}
}

// rewriteRequest sets the request URL, preserving any query that go-openai would corrupt, and adds the extra fields.
func rewriteRequest(req *http.Request, baseURL, path string, extra []rawField) error {
	base, err := url.Parse(baseURL)
	if err != nil {
		return errors.New("the base URL is not valid")
	}
	base.Path, base.RawPath = base.Path+path, ""
	req.URL, req.Host = base, base.Host
	body, err := io.ReadAll(req.Body)
	for _, field := range extra {
		if err == nil {
			body, err = sjson.SetRawBytes(body, field.path, []byte(field.json))
		}
	}
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return err
}
