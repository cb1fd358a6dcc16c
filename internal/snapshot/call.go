package snapshot

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/text"
)

// Call is a tool call with parsed arguments. Two calls are equal if they request the same result.
type Call struct {
	Tool, Path, Pattern, Glob string
	StartLine, EndLine        int
	// ParseError is set if the arguments are not a JSON object.
	ParseError string
}

// ParseCall reads a model's JSON arguments. It accepts null, numbers in strings, and names in any case or with
// underscores, and ignores the arguments that tool does not have.
func ParseCall(tool, arguments string) Call {
	call := Call{Tool: strings.TrimSpace(tool)}
	if strings.TrimSpace(arguments) == "" {
		arguments = "{}"
	}
	object := gjson.Parse(arguments)
	if !gjson.Valid(arguments) || !object.IsObject() && object.Type != gjson.Null {
		call.ParseError = "the arguments are not a JSON object"
		return call
	}
	values := map[string]gjson.Result{}
	for name, value := range object.Map() {
		values[text.FoldName(name)] = value
	}
	switch call.Tool {
	case ToolReadFile:
		call.Path = strings.TrimPrefix(values["path"].String(), "./")
		call.StartLine, call.EndLine = max(int(values["startline"].Int()), 1), max(int(values["endline"].Int()), 0)
	case ToolSearchCode:
		call.Pattern, call.Glob = values["pattern"].String(), values["glob"].String()
	case ToolListFiles:
		call.Glob = values["glob"].String()
	}
	return call
}

// FormatArguments describes the arguments on one line, such as "main.go:10-40". It does not mask them.
func (c Call) FormatArguments() string {
	switch {
	case c.EndLine > 0:
		return fmt.Sprintf("%s:%d-%d", c.Path, c.StartLine, c.EndLine)
	case c.StartLine > 1:
		return fmt.Sprintf("%s:%d-", c.Path, c.StartLine)
	case c.Pattern != "" && c.Glob != "":
		return c.Pattern + " in " + c.Glob
	}
	return c.Path + c.Pattern + c.Glob
}
