package syntax

import "strings"

// stringDelimiter holds the quote, prefix flags and start line of the string being scanned.
type stringDelimiter struct {
	quote          string
	raw, formatted bool
	line           int
}

// scanString scans a string from its opening quote. Escape sequences are not decoded.
func (t *tokenizer) scanString(prefix string) {
	q := stringDelimiter{quote: t.remaining[:1], raw: strings.Contains(prefix, "r"),
		formatted: strings.ContainsAny(prefix, "ft"), line: t.line}
	if strings.HasPrefix(t.remaining, `"""`) || strings.HasPrefix(t.remaining, `'''`) {
		q.quote = t.remaining[:3]
	}
	t.remaining = t.remaining[len(q.quote):]
	if q.formatted {
		// A t-string passes its values separately from its text, like a tagged template.
		t.tokens = append(t.tokens, pyToken{formatToken, int32(t.tokenOffset), strings.Trim(prefix, "r"), t.line,
			t.line})
	}
	for t.scanStringText(q, false); !strings.HasPrefix(t.remaining, q.quote); t.scanStringText(q, false) {
		t.scanReplacementField(q)
	}
	t.remaining = t.remaining[len(q.quote):]
	if q.formatted {
		t.emitToken(formatEndToken, 0)
	}
}

// scanStringText reads up to the closing quote, or to a brace that starts or ends a field.
func (t *tokenizer) scanStringText(q stringDelimiter, inSpec bool) {
	for i := 0; i < len(t.remaining); i++ {
		rest := t.remaining[i:]
		switch c := rest[0]; {
		case c == '\\' && q.formatted && !q.raw && strings.HasPrefix(rest, `\N{`):
			name, _, _ := strings.Cut(rest, "}")
			i += len(name)
		case c == '\\':
			if !q.formatted || !strings.HasPrefix(rest, `\{`) && !strings.HasPrefix(rest, `\}`) {
				i++
			}
		case c == '\n' && len(q.quote) == 1 && !inSpec:
			failParse(q.line, "a string is never closed")
		case q.formatted && !inSpec && (strings.HasPrefix(rest, "{{") || strings.HasPrefix(rest, "}}")):
			i++
		case c == q.quote[0] && strings.HasPrefix(rest, q.quote), q.formatted && (c == '{' || c == '}'):
			t.emitToken(textToken, i)
			return
		}
	}
	failParse(q.line, "a string is never closed")
}

// scanReplacementField scans {expression!conversion:spec}. Since Python 3.12 the expression may contain any token,
// including the enclosing string's quote character.
func (t *tokenizer) scanReplacementField(q stringDelimiter) {
	if t.remaining[0] != '{' {
		failParse(t.line, "the braces of an f-string do not match")
	}
	t.openBracket()
	depth := len(t.brackets)
	for t.skipSpace(); len(t.brackets) > depth || t.remaining[0] != '}' && t.remaining[0] != ':'; t.skipSpace() {
		if len(t.brackets) == depth && len(t.remaining) > 1 && t.remaining[0] == '!' &&
			strings.IndexByte("rsa", t.remaining[1]) >= 0 {
			t.remaining = t.remaining[2:]
			continue
		}
		t.scanToken()
	}
	if t.remaining[0] == ':' {
		t.emitToken(symbolToken, 1)
		for t.scanStringText(q, true); t.remaining[0] != '}'; t.scanStringText(q, true) {
			t.scanReplacementField(q)
		}
	}
	t.closeBracket()
}

// parseConcatenatedStrings parses adjacent string literals, which Python concatenates.
func (p *pythonParser) parseConcatenatedStrings() *Node {
	line, tagged := p.token.line, false
	var parts []*Node
	for p.token.kind == textToken || p.token.kind == formatToken {
		if p.token.kind == textToken {
			parts = append(parts, p.parseLeaf(String))
			continue
		}
		tagged = p.nextToken().text == "t"
		parts = append(parts, p.parseFormatParts()...)
		p.nextToken()
	}
	switch {
	case tagged:
		return p.makeNode(Call, "tag", line, append([]*Node{p.makeNode(Name, "t", line)}, parts...)...)
	case len(parts) == 1:
		return parts[0]
	}
	return p.makeNode(Format, "", line, parts...)
}

func (p *pythonParser) parseFormatParts() []*Node {
	parts := []*Node{p.parseLeaf(String)}
	for p.accept("{") {
		value := p.parseExpressionList()
		p.accept("=")
		if p.accept(":") {
			spec := p.parseFormatParts()
			if last := spec[len(spec)-1].Text; last != "" && strings.Contains("dfx%", last[len(last)-1:]) {
				value = p.makeNode(Unary, "+", value.Line, value) // formatted as a number
			}
		}
		p.expect("}")
		parts = append(parts, value, p.parseLeaf(String))
	}
	return parts
}
