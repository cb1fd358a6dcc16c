package fakeprovider

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// ToolCall is a scripted call. Arguments is JSON, and may be invalid.
type ToolCall struct{ Name, Arguments string }

// turnReasoning is the reasoning of a turn that calls tools, on the providers that always reason.
const turnReasoning = "The files will settle this."

// computeSignature stands for a provider's signature of its reasoning.
func computeSignature(parts ...string) string { return "sig" + run.Digest(parts...)[:24] }

// getCallID returns an id that is unique in the conversation, and the same in each request of it.
func (r *reply) getCallID(index int) string {
	return fmt.Sprintf("call_%d_%d", len(r.ToolResults), index)
}

// prepareToolCalls converts scripted calls to JSON text if the request allows no native ones.
func (r *reply) prepareToolCalls() {
	switch {
	case len(r.ToolCalls) == 0:
	case !r.HasNativeTools || !r.CanCallTools:
		r.Text, r.ToolCalls = formatToolCalls(r.ToolCalls), nil
	case r.Provider == "deepseek" || r.Provider == "openrouter":
		r.Reasoning = cmp.Or(r.Reasoning, turnReasoning)
	}
}

func formatToolCalls(calls []ToolCall) string {
	var lines []string
	for _, call := range calls {
		lines = append(lines, fmt.Sprintf(`{"name":%q,"arguments":%s}`, call.Name, cmp.Or(call.Arguments, "{}")))
	}
	return strings.Join(lines, "\n")
}

// splitInHalf returns the two deltas in which arguments and reasoning are streamed.
func splitInHalf(content string) []string {
	runes := []rune(content)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

// readToolDefinitions validates tools, and starts Prompt with them, since providers put them before the messages.
func (r *request) readToolDefinitions(tools gjson.Result, namePath, schemaPath string) *apiError {
	r.HasNativeTools, r.CanCallTools = tools.Exists(), tools.Exists()
	r.Prompt += tools.Raw
	for _, tool := range tools.Array() {
		if tool.Get(namePath).Str == "" || tool.Get(schemaPath+".type").Str != "object" {
			return newBadRequestError("Missing required parameter: %s or %s", namePath, schemaPath)
		}
	}
	return nil
}

var toolResultSection = text.NewLazyRegexp(`(?s)<tool_result name=[^\n]*\n(.*?)\n</tool_result>`)

// readToolsInPrompt finds the tools and the results that package llm writes as text.
func (r *request) readToolsInPrompt() {
	if !strings.Contains(r.Prompt, "tool") {
		return
	}
	r.CanCallTools = r.CanCallTools || strings.Contains(r.Prompt, "Now call a tool, or give your answer.")
	var results []string
	for _, match := range toolResultSection().FindAllStringSubmatch(r.Prompt, -1) {
		results = append(results, match[1])
	}
	r.ToolResults = append(results, r.ToolResults...)
}

func (r *request) addToolCall(id, name, arguments string) *apiError {
	r.startParagraph()
	r.Prompt += name + arguments
	if id == "" || slices.Contains(r.pendingCallIDs, id) {
		return newBadRequestError("call ids must be present and unique")
	}
	r.pendingCallIDs = append(r.pendingCallIDs, id)
	return nil
}

func (r *request) addToolResult(id string, content gjson.Result, marker string) *apiError {
	index := slices.Index(r.pendingCallIDs, id)
	if index < 0 {
		return newBadRequestError("the result %q answers no call of the preceding message", id)
	}
	r.pendingCallIDs = slices.Delete(r.pendingCallIDs, index, index+1)
	start := len(r.Prompt) + len("\n\n")
	apiErr := r.readContent(content, marker)
	r.ToolResults = append(r.ToolResults, r.Prompt[start:])
	return apiErr
}

// newMissingResultError returns nil if every call so far has a result.
func (r *request) newMissingResultError() *apiError {
	if len(r.pendingCallIDs) == 0 {
		return nil
	}
	return newBadRequestError("calls %q are not immediately followed by their results", r.pendingCallIDs)
}
