package shell

import (
	"strings"
)

// windowsParser splits PowerShell and cmd.exe source into commands. No maintained Go parser exists for either, so it
// handles only quoting, variables, separators, redirections and nested blocks.
type windowsParser struct {
	*analyzer
	rest    string
	dialect Dialect
	scope   *scope
	// blockInput is the pipeline input of the command whose script block is being parsed.
	blockInput stream
}

func (a *analyzer) analyzeWindowsSource(source string, dialect Dialect, s *scope) stream {
	p := &windowsParser{analyzer: a, rest: source, dialect: dialect, scope: s}
	return p.parseBlock("")
}

func (p *windowsParser) consume(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

// consumeThrough returns the text before terminator, and skips both.
func (p *windowsParser) consumeThrough(terminator string) string {
	text, rest, found := strings.Cut(p.rest, terminator)
	if p.rest = rest; !found && terminator != "\n" {
		p.addProblem(Unparsed, "missing closing "+strings.TrimSpace(terminator))
	}
	return text
}

// parseBlock analyzes statements up to closer, which is empty at the top level, and returns their output.
func (p *windowsParser) parseBlock(closer string) (output stream) {
	p.depth++
	defer func() { p.depth-- }()
	var input stream
	for p.isWithinLimits() {
		result := p.parseCommand(input)
		input = stream{}
		switch {
		case !strings.HasPrefix(p.rest, "||") && p.consume("|"):
			input, p.rest = result, strings.TrimLeft(p.rest, " \t\r\n")
			continue
		case closer != "" && p.consume(closer):
			return p.concatenate(output, result)
		case p.rest == "":
			if closer != "" {
				p.addProblem(Unparsed, "missing closing "+closer)
			}
			return p.concatenate(output, result)
		case strings.ContainsAny(p.rest[:1], ")}"):
			p.addProblem(Unparsed, "unexpected "+p.rest[:1])
			p.rest = p.rest[1:]
		case !p.consume("||") && !p.consume("&&"):
			p.rest = p.rest[1:]
		}
		output = p.concatenate(output, result)
	}
	p.rest = ""
	return stream{text: Unknown}
}

func (p *windowsParser) parseCommand(input stream) stream {
	call := invocation{input: input}
	redirections := &Command{Dir: p.scope.dir, IsRemote: p.scope.isRemote}
	assignedName, isExpression := "", false
	for {
		p.rest = strings.TrimLeft(p.rest, " \t\r,")
		isFirst := len(call.argv) == 0
		switch {
		case p.consume("`\n") || p.consume("`\r\n"):
		case p.dialect == PowerShell && p.consume("<#"):
			p.consumeThrough("#>")
		case p.dialect == PowerShell && p.consume("#"):
			p.consumeThrough("\n")
			p.rest = "\n" + p.rest
		case p.consume("2>&1"):
		case p.consume(">>") || p.consume("2>") || p.consume("*>") || p.consume(">"):
			p.rest = strings.TrimLeft(p.rest, " >")
			redirections.OutputFiles = append(redirections.OutputFiles, p.parseWord(input).text)
		case isFirst && p.dialect == PowerShell && !strings.HasPrefix(p.rest, "&&") && p.consume("&"):
			word := p.parseNextWord(input)
			call.argv, call.argSources = []string{word.text}, word.sources
		case p.rest == "" || strings.ContainsAny(p.rest[:1], "\n;|&)}"):
			output := stream{text: strings.Join(call.argv, " "), sources: call.argSources}
			if !isFirst && !isExpression {
				output = p.runWindowsCommand(call, p.dialect, p.scope)
			}
			if assignedName != "" {
				p.setVariable(p.scope, assignedName, variable{values: []string{output.text}, sources: output.sources})
			}
			p.recordRedirections(redirections, output)
			return output
		default:
			if name := p.consumeAssignment(isFirst); name != "" {
				assignedName = name
				continue
			}
			if isFirst {
				isExpression = p.dialect == PowerShell && strings.ContainsAny(p.rest[:1], `$"'([{@`)
			}
			word := p.parseWord(input)
			call.argv, call.argSources = append(call.argv, word.text), append(call.argSources, word.sources...)
		}
	}
}

// consumeAssignment skips "$name =" at the start of a statement, and returns the name in upper case.
func (p *windowsParser) consumeAssignment(isFirst bool) string {
	if !isFirst || !strings.HasPrefix(p.rest, "$") {
		return ""
	}
	name, rest := cutVariableName(p.rest[1:])
	rest, isAssignment := strings.CutPrefix(strings.TrimLeft(rest, " \t"), "=")
	if !isAssignment || name == "" {
		return ""
	}
	p.rest = rest
	return name
}

func cutVariableName(text string) (name, rest string) {
	rest = strings.TrimLeftFunc(text, func(r rune) bool {
		return r|0x20 >= 'a' && r|0x20 <= 'z' || r >= '0' && r <= '9' || r == '_' || r == ':'
	})
	return strings.TrimPrefix(strings.ToUpper(text[:len(text)-len(rest)]), "ENV:"), rest
}

func (p *windowsParser) parseNextWord(input stream) stream {
	p.rest = strings.TrimLeft(p.rest, " \t")
	return p.parseWord(input)
}

func (p *windowsParser) parseWord(input stream) stream {
	var text strings.Builder
	var sources []*Command
	add := func(part stream) {
		if p.expandedBytes += len(part.text) + len(part.sources); p.expandedBytes <= maxExpandedBytes {
			text.WriteString(part.text)
			sources = append(sources, part.sources...)
		}
	}
	isQuoted, isPowerShell := false, p.dialect == PowerShell
	if p.consume("~") {
		text.WriteString(p.environment.HomeDir)
	}
	for p.rest != "" && (isQuoted || !strings.ContainsAny(p.rest[:1], " \t\r\n;|&)},>")) {
		switch {
		case isPowerShell && !isQuoted && p.consume("@'"):
			text.WriteString(p.consumeThrough("\n'@"))
		case isPowerShell && !isQuoted && p.consume(`@"`):
			text.WriteString(p.consumeThrough("\n\"@"))
		case p.consume(`"`):
			isQuoted = !isQuoted
		case isPowerShell && !isQuoted && p.consume("'"):
			text.WriteString(p.consumeThrough("'"))
		case isPowerShell && p.consume("$(") || !isQuoted && (p.consume("(") || p.consume("@(")):
			add(p.parseGroup(text.String()))
		case isPowerShell && p.consume("${"):
			name, _ := cutVariableName(p.consumeThrough("}"))
			add(p.getVariable(name))
		case !isQuoted && p.consume("{"):
			outerInput := p.blockInput
			p.blockInput = input
			add(stream{Unknown, p.parseBlock("}").sources})
			p.blockInput = outerInput
		case isPowerShell && p.consume("$"):
			var name string
			name, p.rest = cutVariableName(p.rest)
			add(p.getVariable(name))
		case !isPowerShell && strings.Contains(p.rest[1:min(len(p.rest), 64)], "%") && p.consume("%"):
			add(p.getVariable(strings.ToUpper(p.consumeThrough("%"))))
		default:
			if len(p.rest) > 1 && (isPowerShell && p.rest[0] == '`' || !isPowerShell && p.rest[0] == '^') {
				p.rest = p.rest[1:]
			}
			text.WriteByte(p.rest[0])
			p.rest = p.rest[1:]
		}
	}
	if isQuoted {
		p.addProblem(Unparsed, "missing closing quotation mark")
	}
	return stream{strings.ReplaceAll(text.String(), `\`, "/"), sources}
}

// parseGroup parses a parenthesized expression. After a method's name, it holds that method's arguments.
func (p *windowsParser) parseGroup(prefix string) stream {
	output := p.parseBlock(")")
	method := strings.ToLower(prefix[max(len(prefix)-32, 0):])
	switch {
	case strings.HasSuffix(method, ".downloadstring"):
		return p.runCommand(invocation{argv: []string{"curl", output.text}}, p.scope)
	case strings.HasSuffix(method, "directory]::delete") || strings.HasSuffix(method, "file]::delete"):
		return p.runCommand(invocation{argv: []string{"rm", "-r", strings.TrimSuffix(output.text, " true")}}, p.scope)
	}
	output.text = strings.TrimSuffix(output.text, "\n")
	return output
}

func (p *windowsParser) getVariable(name string) stream {
	switch name {
	case "TRUE", "FALSE":
		return stream{text: strings.ToLower(name)}
	case "NULL":
		return stream{text: "/dev/null"}
	case "_", "PSITEM":
		return stream{Unknown, p.blockInput.sources}
	case "USERPROFILE":
		name = "HOME"
	case "TEMP", "TMP":
		name = "TMPDIR"
	}
	value := p.lookupVariable(p.scope, name)
	return stream{strings.Join(value.values, " "), value.sources}
}
