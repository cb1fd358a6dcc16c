package syntax

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/conclave/conclave/internal/text"
)

// ScriptDirective matches a tool directive that applies to the next line.
var ScriptDirective = text.NewLazyRegexp(`@ts-|eslint-|biome-ignore|prettier-ignore|(?:istanbul|[cv]8) ignore|` +
	`[@#]__[A-Z_]+__|@jsx|sourceMappingURL|<reference `)

type scriptReader struct {
	*scriptSource
	Declarations
	// exportBindings holds the names that are exported separately from their declarations.
	exportBindings []exportBinding
}

type exportBinding struct {
	local, public string
	line          int
}

// scriptStatement is a statement or a member. first is its first decorator, or else tokens[0].
type scriptStatement struct {
	first  scriptToken
	tokens scriptTokens
}

func (scriptAdapter) readDeclarations(content string) Declarations {
	r := scriptReader{scriptSource: scanScript(content)}
	visitStatements(r.tokens, ";", r.readTopLevelStatement)
	declared := map[string][]int{}
	for i, s := range r.Symbols {
		if owner, _, _ := strings.Cut(s.Name, "."); !s.Exported {
			declared[owner] = append(declared[owner], i)
		}
	}
	for _, b := range r.exportBindings {
		for _, i := range declared[b.local] {
			r.Symbols[i].Exported, r.Symbols[i].Name = true, b.public+strings.TrimPrefix(r.Symbols[i].Name, b.local)
		}
		if declared[b.local] == nil { // an imported name or an alias
			r.addReference(b.public, b.local, b.line)
		}
		delete(declared, b.local)
	}
	return r.Declarations
}

func visitStatements(tokens scriptTokens, separator string, visit func(scriptStatement)) {
	for len(tokens) > 0 {
		first := tokens[0]
		for tokens.is(0, "@", ".") && tokens.isIdentifier(1) {
			if tokens = tokens[2:]; tokens.is(0, "(") {
				tokens = tokens[1:]
			}
		}
		end := 0
		for end < len(tokens) && !tokens.is(end, separator) && (separator == "," || !tokens.startsStatement(end)) {
			end++
		}
		if end > 0 {
			visit(scriptStatement{first, tokens[:end]})
		}
		tokens, _ = tokens[end:].cutPrefix(separator)
	}
}

// startsStatement approximates automatic semicolon insertion before the token at index.
func (ts scriptTokens) startsStatement(index int) bool {
	return index > 0 && ts[index].startsLine &&
		!ts.is(index-1, "=", ",", "|", "&", "?", ":", "<", ".", "=>", "extends") &&
		!ts.is(index, "|", "&", "?", ":", ".", "{", "=", "=>", ">", ",", "+") &&
		(!ts.is(index, "extends", "implements", "from", "as", "satisfies") || ts.is(index+1, "(", ":", "?", "<", "."))
}

func (r *scriptReader) readTopLevelStatement(s scriptStatement) {
	rest, isExported := s.tokens.cutPrefix("export")
	if list, _ := rest.cutPrefix("type"); isExported && list.is(0, "{", "*") {
		r.readExportList(s, list)
		return
	}
	value, isDefault := rest.cutPrefix("default")
	for rest = value; rest.is(0, "declare", "abstract", "async") || rest.is(0, "const") && rest.is(1, "enum"); {
		rest = rest[1:]
	}
	if rest.is(0, "function", "class") ||
		rest.is(0, "interface", "type", "enum", "namespace", "const", "let", "var") &&
			(rest.isIdentifier(1) || rest.is(1, "{", "[")) {
		name := r.getDeclaredName(rest[1:])
		if isDefault && (name == "" || name == "extends" || name[0] == '{') {
			name = "default"
		}
		r.addDeclaration(s, rest[0].text, name, isExported)
	} else if isExported && (isDefault || value.is(0, "=")) {
		value, _ = value.cutPrefix("=")
		r.readExportedValue(s, "", value)
	} else if value, ok := s.tokens.cutPrefix("module . exports ="); ok {
		r.readExportedValue(s, "", value)
	} else if rest, _ = s.tokens.cutPrefix("module ."); rest.is(0, "exports") && rest.is(1, ".") && rest.is(3, "=") {
		r.readExportedValue(s, rest[2].text, rest[4:])
	}
}

// getDeclaredName returns the identifier or the destructuring pattern at the start of tokens.
func (r *scriptReader) getDeclaredName(tokens scriptTokens) string {
	if tokens, _ = tokens.cutPrefix("*"); tokens.isIdentifier(0) {
		return tokens[0].text
	} else if !tokens.is(0, "{", "[") {
		return ""
	}
	return text.CollapseWhitespace(string(r.code[tokens[0].start:tokens[tokens.findToken("=")-1].end]))
}

// readExportedValue reads the value of "export default" or of an assignment to CommonJS's exports.
func (r *scriptReader) readExportedValue(s scriptStatement, name string, value scriptTokens) {
	value, _ = value.cutPrefix("module . exports =")
	switch value, _ = value.cutPrefix("exports ="); {
	case value.isName():
		r.addExport(s, value[0].text, name)
	case name == "" && value.is(0, "{"):
		visitStatements(value[0].children, ",", r.readExportProperty)
	case value.is(0, "class"):
		r.addDeclaration(s, "class", cmp.Or(name, "default"), true)
	default:
		r.addDeclaration(s, "const", cmp.Or(name, "default"), true)
	}
}

func (ts scriptTokens) isName() bool {
	return len(ts) == 1 && ts.isIdentifier(0) && !unicode.IsDigit(rune(ts[0].text[0]))
}

// readExportList reads "export { a, b as c }" or a re-export from another module.
func (r *scriptReader) readExportList(s scriptStatement, list scriptTokens) {
	if len(list) > 1 {
		r.addReference("re-export", r.getText(s.tokens), s.tokens[0].line)
		return
	}
	visitStatements(list[0].children, ",", func(entry scriptStatement) {
		names := entry.tokens
		if len(names)%2 == 0 {
			names = names[1:] // "type"
		}
		r.addExport(s, names[0].text, r.getText(names[len(names)-1:]))
	})
}

// readExportProperty reads one entry of "module.exports = { ... }".
func (r *scriptReader) readExportProperty(s scriptStatement) {
	key, value := s.tokens, s.tokens
	if colon := s.tokens.findToken(":"); 0 < colon && colon < len(s.tokens) {
		key, value = s.tokens[:colon], s.tokens[colon+1:]
	}
	if value.isName() {
		r.addExport(s, value[0].text, strings.Trim(r.getText(key), `"'`))
	} else if name, _ := r.getMemberName(s.tokens); name != "" {
		r.addSymbol(s, name, r.getSignature(s.tokens), true)
	}
}

func (r *scriptReader) addExport(s scriptStatement, local, public string) {
	if public == "" || public == "default" {
		public = local
	}
	r.exportBindings = append(r.exportBindings, exportBinding{local, public, s.tokens[0].line})
}

// addReference adds an export that is declared elsewhere.
func (r *scriptReader) addReference(name, signature string, line int) {
	r.Symbols = append(r.Symbols, Symbol{Name: name, Signature: signature, Line: line, Exported: true,
		Documented: true})
}

func (r *scriptReader) addDeclaration(s scriptStatement, kind, name string, exported bool) {
	switch kind {
	case "function", "namespace", "const", "let", "var":
		r.addSymbol(s, name, r.getSignature(s.tokens), exported)
	case "class":
		r.addSymbol(s, name, r.getHeader(s.tokens), exported)
		if last := len(s.tokens) - 1; s.tokens.is(last, "{") {
			visitStatements(s.tokens[last].children, ";", func(m scriptStatement) {
				if member, isPublic := r.getMemberName(m.tokens); isPublic {
					r.addSymbol(m, name+"."+member, r.getSignature(m.tokens), exported)
				}
			})
		}
	default:
		r.addSymbol(s, name, r.getText(s.tokens), exported)
	}
}

func (r *scriptReader) getMemberName(tokens scriptTokens) (name string, isPublic bool) {
	isPublic = true
	for tokens.is(0, "public", "private", "protected", "static", "async", "get", "set", "abstract", "override",
		"readonly", "declare", "accessor", "*") && (tokens.isIdentifier(1) || tokens.is(1, "[", "*", `"`)) {
		tokens, isPublic = tokens[1:], isPublic && !tokens.is(0, "private", "protected")
	}
	if !tokens.isIdentifier(0) && !tokens.is(0, "[") {
		return "", false
	}
	name = r.getText(tokens[:1])
	return name, isPublic && name != "static" && !strings.ContainsAny(name[:1], "#_")
}

func (r *scriptReader) getText(tokens scriptTokens) string {
	return getExcerpt(r.content, tokens[0].start, tokens[len(tokens)-1].end)
}

// getHeader returns the text before the final block, if there is one.
func (r *scriptReader) getHeader(tokens scriptTokens) string {
	if last := len(tokens) - 1; tokens.is(last, "{") {
		return getExcerpt(r.content, tokens[0].start, tokens[last].start)
	}
	return r.getText(tokens)
}

// getSignature returns the declaration without its function body or long value.
func (r *scriptReader) getSignature(tokens scriptTokens) string {
	equals, openTypeParameters := tokens.findToken("="), 0
	for _, t := range tokens[:equals] {
		if t.text != "=>" {
			openTypeParameters += strings.Count(t.text, "<") - strings.Count(t.text, ">")
		}
	}
	value, _ := tokens[min(equals+1, len(tokens)):].cutPrefix("async")
	if equals == len(tokens) || openTypeParameters > 0 || value.is(0, "function") {
		return r.getHeader(tokens)
	}
	if arrow := value.findToken("=>"); arrow < len(value) {
		return getExcerpt(r.content, tokens[0].start, value[arrow].start) + " => …"
	}
	return abbreviateAssignment(r.content, tokens[0].start, tokens[equals].start, tokens[len(tokens)-1].end)
}

func (r *scriptReader) addSymbol(s scriptStatement, name, signature string, exported bool) {
	symbol := Symbol{Name: name, Signature: signature, Exported: exported, Line: s.tokens[0].line}
	top := r.readComments(&symbol, s.first.start)
	if indent, startsLine := getLineIndent(r.content, top); startsLine {
		symbol.CommentLine, symbol.Indent = s.first.line-strings.Count(r.content[top:s.first.start], "\n"), indent
	}
	// Overloads and accessor pairs are one symbol.
	if last := len(r.Symbols) - 1; last >= 0 && r.Symbols[last].Name == name && r.Symbols[last].Exported == exported {
		r.Symbols[last].Signature += "\n" + signature
		r.Symbols[last].Doc = cmp.Or(r.Symbols[last].Doc, symbol.Doc)
		return
	}
	r.Symbols = append(r.Symbols, symbol)
}

// readComments reads the comments before offset into symbol, and returns the offset of the first directive among them.
func (r *scriptReader) readComments(symbol *Symbol, offset int) (top int) {
	for top = offset; !symbol.Documented; {
		end := len(strings.TrimRight(r.content[:offset], " \t\n"))
		start, isComment := r.commentStarts[end]
		comment, isDetached := r.content[start:end], strings.Count(r.content[end:offset], "\n") > 1
		if _, startsLine := getLineIndent(r.content, start); !isComment || !startsLine ||
			isDetached && (start == 0 || !strings.HasPrefix(comment[2:], "*")) {
			break
		}
		switch {
		case strings.HasPrefix(comment, "/**") && len(comment) > 4:
			symbol.Doc, symbol.Documented = stripLeadingAsterisks(comment[3:len(comment)-2]), true
		case ScriptDirective().MatchString(comment):
			top = start
		case strings.HasPrefix(comment, "//"):
			symbol.Doc = strings.TrimPrefix(comment[2:], " ") + "\n" + symbol.Doc
		}
		offset = start
	}
	return top
}

func stripLeadingAsterisks(comment string) string {
	lines := SplitLines(comment)
	for i, line := range lines {
		if rest, found := strings.CutPrefix(strings.TrimLeft(line, " \t"), "*"); found {
			lines[i] = strings.TrimPrefix(rest, " ")
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
