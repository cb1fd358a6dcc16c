package web

import (
	"encoding/json"
	"html/template"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// maxDraftDepth bounds the recursion over a model's reply.
const maxDraftDepth = 16

var (
	// getJSONStartPattern matches the start of a JSON reply, with or without a code fence.
	getJSONStartPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("^\\s*(?:```(?:json)?\\s*)?(\\{\\s*(?:\"|$)|\\[\\s*[{\"])")
	})
	// getJSONKeyPattern matches an object key. Inside a JSON string, its quotes would be escaped.
	getJSONKeyPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[{,]\s*("[\w -]+"\s*:)`) })
	// getJSONTokenPattern matches one token. A string may lack its closing quote.
	getJSONTokenPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:"(?:[^"\\]|\\.)*(?:"|\\?$)|[][{}:,]|-?\d[\d.eE+-]*|true|false|null)`)
	})
)

// draftNode is a JSON value: a scalar with Text, or a container with Children.
type draftNode struct {
	// Label is the humanized object key. It is empty for an array element.
	Label, Text string
	Children    []draftNode
}

// draftView is a streaming reply: Fields if it is JSON, otherwise Prose.
type draftView struct {
	Fields []draftNode
	Prose  template.HTML
}

// buildDraftView formats a streaming reply. It needs no schema, and accepts JSON that is
// truncated at either end, because a heartbeat carries only the tail of an unfinished reply.
func buildDraftView(draft string) (draftView, error) {
	tokens, isJSON := tokenizeDraft(draft)
	if !isJSON {
		prose, err := renderMarkdown(draft)
		return draftView{Prose: prose}, err
	}
	var fields []draftNode
	// A truncated head leaves unmatched closing brackets, and each one ends a call to parseMembers.
	for parser := (draftParser{tokens}); len(parser.tokens) > 0; {
		fields = append(fields, parser.parseMembers(0)...)
	}
	if len(fields) == 1 && fields[0].Label == "" && fields[0].Text == "" {
		fields = fields[0].Children
	}
	return draftView{Fields: fields}, nil
}

// tokenizeDraft returns the JSON tokens of draft, and false if draft is prose.
func tokenizeDraft(draft string) (tokens []string, isJSON bool) {
	match := getJSONStartPattern().FindStringSubmatchIndex(draft)
	if match == nil {
		match = getJSONKeyPattern().FindStringSubmatchIndex(draft)
		// A key after a code fence belongs to an example in prose.
		if match == nil || strings.Contains(draft[:match[0]], "\n```") {
			return nil, false
		}
	}
	for rest := draft[match[2]:]; ; {
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		token := getJSONTokenPattern().FindString(rest)
		if token == "" {
			return tokens, strings.Trim(rest, "`\n ") == ""
		}
		tokens, rest = append(tokens, token), rest[len(token):]
	}
}

type draftParser struct{ tokens []string }

// parseMembers consumes tokens through the next unmatched closing bracket, and omits empty values.
func (p *draftParser) parseMembers(depth int) (members []draftNode) {
	label := ""
	for len(p.tokens) > 0 {
		token := p.tokens[0]
		p.tokens = p.tokens[1:]
		node := draftNode{Label: label}
		switch {
		case token == "}" || token == "]":
			return members
		case token == "," || token == ":":
			continue
		case token == "{" || token == "[":
			if depth < maxDraftDepth {
				node.Children = p.parseMembers(depth + 1)
			}
		case len(p.tokens) > 0 && p.tokens[0] == ":":
			label = formatKey(decodeScalar(token))
			continue
		case token != "null":
			node.Text = decodeScalar(token)
		}
		if node.Text != "" || len(node.Children) > 0 {
			members = append(members, node)
		}
		label = ""
	}
	return members
}

// decodeScalar returns the text of a token. An unterminated string loses only its incomplete escape sequence.
func decodeScalar(token string) string {
	var decoded string
	if !strings.HasPrefix(token, `"`) {
		return token
	}
	beforeLastEscape := token[:max(strings.LastIndexByte(token, '\\'), 1)]
	for _, candidate := range []string{token, token + `"`, beforeLastEscape + `"`} {
		// Some models write a literal newline inside a string.
		if json.Unmarshal([]byte(strings.ReplaceAll(candidate, "\n", `\n`)), &decoded) == nil {
			break
		}
	}
	return decoded
}

// formatKey turns "blindSpot" or "blind_spot" into "Blind spot".
func formatKey(key string) string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range key {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteString(" " + string(unicode.ToLower(r)))
		} else {
			spaced.WriteRune(r)
		}
		previous = r
	}
	return humanizeIdentifier(spaced.String())
}
