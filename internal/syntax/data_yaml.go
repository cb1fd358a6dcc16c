package syntax

import (
	"errors"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/conclave/conclave/internal/text"
)

var (
	yamlErrorText = text.NewLazyRegexp(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	unknownAnchor = text.NewLazyRegexp(`^unknown anchor '(.*)' referenced`)
	// inlinePlaceholder matches a template expression or a substituted variable within one line.
	// GitHub Actions' ${{ }} is matched so that it can be kept: a workflow must be valid YAML as written.
	// An expression ends before the next opening delimiter, so that unclosed ones take linear time.
	inlinePlaceholder = text.NewLazyRegexp(`\$?\{\{\{?(?:\{?[^{\n])*?\}\}|<%(?:<*[^<%\n]|%)*?%>|` +
		`\$\{[^{}\n]*\}|@[\w.-]+@|%[\w.()]+%|<<[\w .]+>>`)
	// These match YAML 1.2 that the parser, which follows libyaml, rejects.
	yamlDirective  = text.NewLazyRegexp(`(?m)^%YAML.*`)
	yamlAnchorName = text.NewLazyRegexp(`&[\w-]+[./:@+$[:^ascii:]]\S`)
	yamlFlowQuery  = text.NewLazyRegexp(`[\[{,][^\n"']*[\w/]\?`)
)

func parseYAML(_, content string) (diagnostic *Diagnostic, skipReason string) {
	if len(content) > MaxSize {
		return nil, tooLargeReason
	}
	// The parser stops at the first byte of a legacy encoding, before any syntax error.
	content = strings.ToValidUTF8(content, "_")
	if diagnostic = findYAMLError(content); diagnostic == nil {
		return nil, ""
	}
	if yamlDirective().MatchString(content) {
		content = yamlDirective().ReplaceAllString(content, "")
		if diagnostic = findYAMLError(content); diagnostic == nil {
			return nil, ""
		}
	}
	rendered := inlinePlaceholder().ReplaceAllStringFunc(content, func(placeholder string) string {
		if strings.HasPrefix(placeholder, "${{") {
			return placeholder
		}
		return "value"
	})
	if rendered != content {
		if diagnostic = findYAMLError(rendered); diagnostic == nil {
			return nil, templateReason
		}
	}
	if isYAMLParserLimitation(content, diagnostic.Message) {
		return nil, unsupportedSyntaxReason
	}
	return diagnostic, ""
}

func isYAMLParserLimitation(content, message string) bool {
	return text.ContainsAny(message, "UTF-8", "Unicode", "control characters", "max depth", "undefined tag handle") ||
		strings.Contains(message, "alphabetic or numeric") && yamlAnchorName().MatchString(content) ||
		strings.Contains(message, "expected ','") && yamlFlowQuery().MatchString(content)
}

// findYAMLError parses every document to nodes, which accepts custom tags and does not expand aliases.
func findYAMLError(content string) *Diagnostic {
	decoder := yaml.NewDecoder(strings.NewReader(content))
	for {
		err := decoder.Decode(new(yaml.Node))
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return describeYAMLError(content, err)
		}
	}
}

func describeYAMLError(content string, err error) *Diagnostic {
	line, message := 1, err.Error()
	if match := yamlErrorText().FindStringSubmatch(message); match != nil {
		line, _ = strconv.Atoi(match[1]) // The parser omits line 1.
		message = match[2]
	}
	// The name is left out because it may be an unquoted password that starts with "*".
	if match := unknownAnchor().FindStringSubmatch(message); match != nil {
		line, message = getLineNumber(content, strings.Index(content, "*"+match[1])), "alias of an undefined anchor"
	}
	return &Diagnostic{Line: max(line, 1), Message: "invalid YAML: " + message}
}

var blockScalarHeader = text.NewLazyRegexp(`[:-][ \t]+[|>][-+\d]*\s*(#.*\s*)?$`)

// removeBlockScalars returns content without the lines inside its literal and folded scalars.
func removeBlockScalars(content string) string {
	var structure strings.Builder
	const noScalar = -1
	headerIndent := noScalar
	for line := range strings.Lines(content) {
		indent := len(line) - len(strings.TrimLeft(line, " "))
		if headerIndent != noScalar && (indent > headerIndent || strings.TrimSpace(line) == "") {
			continue
		}
		structure.WriteString(line)
		headerIndent = noScalar
		if blockScalarHeader().MatchString(line) {
			// In "- key: |", the scalar is indented relative to the key.
			headerIndent = len(line) - len(strings.TrimLeft(line, " -"))
		}
	}
	return structure.String()
}
