package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// formatYAMLError rewrites the YAML library's errors, which name Go types and seldom the cause.
func formatYAMLError(path, source string, err error) string {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if typeErr, ok := errors.AsType[*yaml.TypeError](err); ok {
		message = typeErr.Errors[0]
	} else {
		message += diagnoseSyntaxError(source)
	}
	message = regexp.MustCompile(`field (.+) not found in type \S+`).ReplaceAllString(message, `unknown setting "$1"`)
	if m := regexp.MustCompile(`(?s)^(.*)cannot unmarshal !!(\w+).* into (\S+)$`).FindStringSubmatch(message); m != nil {
		// The value is left out, since it could be a key.
		found := map[string]string{"str": "a string", "seq": "a list", "map": "a mapping", "int": "a number",
			"float": "a decimal number"}[m[2]]
		message = fmt.Sprintf("%sexpected %s here, not %s", m[1], describeGoType(m[3]), cmp.Or(found, m[2]))
	}
	if rest, found := strings.CutPrefix(message, "line "); found {
		return path + ":" + rest
	}
	return path + ":1: " + message
}

func describeGoType(goType string) string {
	switch {
	case strings.HasPrefix(goType, "[]"):
		return "a list"
	case goType == "bool":
		return "true or false"
	case goType == "float64":
		return "a number"
	case strings.HasPrefix(goType, "int"):
		return "an integer"
	case goType == "string":
		return "a string"
	}
	return "a value of another type"
}

// diagnoseSyntaxError describes a common syntax error in source, such as a tab or a pasted Markdown fence.
func diagnoseSyntaxError(source string) string {
	for _, diagnosis := range [][2]string{
		{"^```", "is a Markdown fence; remove the ``` lines"},
		{`^ *\t+ *[\w-]`, "starts with a tab; indent with spaces"},
		{`(^ *|:|^ *-)\x{a0}`, "has a no-break space; replace it with an ASCII space"},
		{`^\s*//`, "has //, but JSON has no comments, and YAML's comments start with #"},
		{`^[^"'#\n]*[{\[][^"'#\n]*\$\{`, "has ${ inside braces or brackets; put quotes around the value"},
	} {
		if match := regexp.MustCompile("(?m)" + diagnosis[0]).FindStringIndex(source); match != nil {
			return fmt.Sprintf(" (line %d %s)", strings.Count(source[:match[1]], "\n")+1, diagnosis[1])
		}
	}
	return ""
}
