package llm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// minCacheTokens is the shortest prefix that any provider caches.
const minCacheTokens = 1024

func joinParagraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "\n\n")
}

// buildPrompt returns the call-specific prompt and the turns that are not resent natively, followed by the schema
// if withSchema is true. The prompt of a later turn differs only after the last result, so caches keep the rest.
func (c *call) buildPrompt(withSchema bool) string {
	canCallTools := len(c.Tools) > 0 && (c.usesNativeTools || c.FinalInstruction == "")
	var toolInstruction, closingInstruction, schemaInstruction string
	if len(c.Tools) > 0 && !c.usesNativeTools {
		toolInstruction = formatToolInstruction(c.Tools)
		closingInstruction = "Now call a tool, or give your answer."
	}
	if len(c.nativeTurns) == 0 {
		closingInstruction = cmp.Or(c.FinalInstruction, closingInstruction)
	}
	if c.Schema != nil && withSchema {
		opening := "Reply with one JSON object and nothing else."
		if canCallTools {
			opening = "When you answer, reply with one JSON object and nothing else."
		}
		schemaInstruction = fmt.Sprintf("%s It must follow the JSON Schema %q:\n%s", opening, c.Schema.Name,
			c.Schema.JSON)
	}
	return joinParagraphs(c.Prompt, toolInstruction, formatTurns(c.Turns[:len(c.Turns)-len(c.nativeTurns)]),
		closingInstruction, schemaInstruction)
}

func formatToolInstruction(tools []Tool) string {
	lines := []string{`To call a tool, reply with only {"name":"TOOL","arguments":{...}}. ` +
		"You are then sent its result. The tools are:"}
	for _, tool := range tools {
		lines = append(lines, fmt.Sprintf("- %s: %s Arguments: %s", tool.Name, tool.Description, tool.Parameters))
	}
	return strings.Join(lines, "\n")
}

// formatTurns renders calls and their results as text, which any model can read whichever model made them.
func formatTurns(turns []Turn) string {
	var sections []string
	for _, turn := range turns {
		for _, call := range turn.Calls {
			// Marshal compacts the arguments to one line, and escapes "<" and ">".
			arguments, _ := json.Marshal(getValidArguments(call.Arguments))
			name, _ := json.Marshal(call.Name)
			sections = append(sections, fmt.Sprintf("<tool_result name=%s arguments=%s>\n%s\n</tool_result>", name,
				arguments, strings.ReplaceAll(call.Result, "</tool_result>", "</ tool_result>")))
		}
	}
	return joinParagraphs(sections...)
}

// buildToolCallSchema returns a schema that accepts a JSON tool call or an answer, for constrained decoding.
// The first turn must be a call, since a small model that may answer at once never calls a tool.
func (c *call) buildToolCallSchema() json.RawMessage {
	var alternatives []string
	for _, tool := range c.Tools {
		alternatives = append(alternatives, fmt.Sprintf(`{"type":"object","properties":{"name":{"type":"string",`+
			`"enum":[%q]},"arguments":%s},"required":["name","arguments"]}`, tool.Name, tool.Parameters))
	}
	if len(c.Turns) > 0 {
		alternatives = append(alternatives, string(c.Schema.JSON))
	}
	return fmt.Appendf(nil, `{"anyOf":[%s]}`, strings.Join(alternatives, ","))
}

// hasCacheablePrefix reports whether the request's shared prefix is long enough for a cache marker.
func (c *call) hasCacheablePrefix() bool {
	return strings.TrimSpace(c.Shared) != "" && strings.TrimSpace(c.Prompt) != "" && c.prefixTokens >= minCacheTokens
}
