package secrets

import (
	"strings"
	"unicode/utf8"

	"github.com/conclave/conclave/internal/ascii"
	"github.com/conclave/conclave/internal/text"
)

// These bounds keep the search linear.
const (
	maxNameLength  = 64
	maxGapLength   = 200
	maxValueLength = 256
	minValueLength = 7
)

// findAssignments returns the ranges of the values that follow a credential's name. It reads tokens,
// because a regular expression for every language's assignments, attributes and defaults is slow to run.
// It skips the values that the matches in found already cover.
func findAssignments(content, lower string, found []Secret) (matches [][]int) {
	endByStart := make(map[int]int, len(found))
	for _, secret := range found {
		endByStart[secret.Start] = secret.End
	}
	for _, keyword := range nameKeywords {
		for offset := 0; ; {
			index := strings.Index(lower[offset:], keyword)
			if index < 0 {
				break
			}
			start, end := offset+index, offset+index+len(keyword)
			for end < len(content) && ascii.IsName(content[end]) {
				end++
			}
			for limit := max(offset, end-maxNameLength); start > limit && ascii.IsName(content[start-1]); {
				start--
			}
			offset = end
			if end-start > maxNameLength {
				continue
			}
			parser := assignmentParser{content: content, lower: lower, name: content[start:end], endByStart: endByStart}
			if valueStart, valueEnd := parser.findValue(end); valueStart < valueEnd {
				matches, offset = append(matches, []int{valueStart, valueEnd}), valueEnd
			}
		}
	}
	return matches
}

// An assignmentParser reads from the end of a name to its value.
type assignmentParser struct {
	content, lower, name string
	// endByStart holds the ranges that other rules have matched.
	endByStart map[int]int
	// hasOperator is set by "=", ":" or a verb; isSentence by a verb alone.
	hasOperator, isSentence bool
	// isContinued is set when the value may be on a later line.
	isContinued bool
}

// qualifierPhrase matches the middle of "the password for the staging db is".
var qualifierPhrase = text.NewLazyRegexp(`^(for|of|on|del?|para)( [\w.@-]{1,40}){1,4}?( is | es |: )`)

// findValue skips punctuation and connectors from offset, and tests each position where a value can start.
func (p *assignmentParser) findValue(offset int) (start, end int) {
	isNewLine := false
	for limit := min(len(p.content), offset+maxGapLength); offset < limit; {
		if length := p.matchValue(offset, isNewLine); length > 0 {
			return offset, offset + length
		}
		c, length := p.content[offset], 1
		switch {
		case ascii.IsWord(c):
			length, isNewLine = p.skipWord(offset, limit), false
		case c == '\\' && strings.HasPrefix(p.content[offset:], `\n`):
			length = 2
		case c == '\n':
			isNewLine = true
		case c == '=' || c == ':':
			p.hasOperator = true
		case c == '>' || c == '|':
			p.isContinued = true // A YAML block scalar, or an XML element.
		case c == ';' || c == '}' || c == '+' || c == '#' || c == '$' || c == '%' || c >= utf8.RuneSelf:
			length = 0
		}
		if length == 0 {
			break
		}
		offset += length
	}
	return 0, 0
}

// skipWord returns the length of the connector at offset, or 0 for any other word.
func (p *assignmentParser) skipWord(offset, limit int) int {
	rest := p.lower[offset:limit]
	word := rest[:ascii.CountPrefix(rest, ascii.IsWord)]
	switch word {
	case "key": // The closing tag in a property list.
		if p.content[offset-1] == '/' {
			return len(word)
		}
	case "description": // In a Terraform variable.
		return max(0, strings.IndexByte(rest, '\n'))
	case "for", "of", "on", "de", "del", "para":
		p.hasOperator, p.isSentence = true, true
		if IsPasswordName(p.name) {
			return len(qualifierPhrase().FindString(rest))
		}
	case "is", "was", "to", "es":
		p.hasOperator, p.isSentence = true, true
	}
	if isConnector(word) {
		return len(word)
	}
	return 0
}

// matchValue returns the length of the credential at offset, or 0.
func (p *assignmentParser) matchValue(offset int, isNewLine bool) int {
	before := p.content[:offset]
	previous := before[offset-1]
	isQuoted := isQuote(previous)
	if !isQuoted && strings.IndexByte(" \t=:>", previous) < 0 &&
		!strings.HasSuffix(before, ":-") && !strings.HasSuffix(before, "CDATA[") {
		return 0
	}
	rest := p.content[offset:min(len(p.content), offset+maxValueLength)]
	value := rest[:ascii.CountPrefix(rest, isValueByte)]
	if len(value) < minValueLength || len(value) == maxValueLength {
		return 0
	}
	if isQuoted {
		isClosed := strings.HasPrefix(strings.TrimLeft(rest[len(value):], `\`), string(previous))
		if !isClosed || !p.isCredential(offset, value, true) || codeBetweenStrings.match(value) {
			return 0
		}
		return len(value)
	}
	if isNewLine && !p.isContinued || !hasRandomAlphabet(value) {
		return 0
	}
	value = trimBareValue(value, previous)
	isRestOfLine := len(value) == len(rest) || rest[len(value)] == '\n'
	if !hasRandomAlphabet(value) || !p.isCredential(offset, value, false) || expression.match(value) ||
		!isRestOfLine && (strings.ContainsAny(value, "()[]{},|") || strings.Contains(value, "&&")) {
		return 0
	}
	return len(value)
}

// trimBareValue cuts an unquoted value where its enclosing syntax resumes.
func trimBareValue(value string, previous byte) string {
	value, _, _ = strings.Cut(value, "</")
	value, _, _ = strings.Cut(value, "]]>")
	value, _, _ = strings.Cut(value, ";")
	if previous == '=' && strings.Contains(value, "&") && queryTail.match(value) {
		value, _, _ = strings.Cut(value, "&")
	}
	return strings.TrimRight(value, ".,:)]}")
}

var (
	queryTail = newPatternList(`^[\w.%~+/=-]+&[a-z_]+\d?=`)
	// codeBetweenStrings matches the text from one string's closing quote to the next one's opening quote.
	codeBetweenStrings = newPatternList(`^[,)\]};:?].*[,(\[{:=+?|&]$|^\+.*[,(\[{:+?]$|^\..*[(.]$`)
	// expression matches an unquoted call, member access, list or nested assignment.
	expression = newPatternList(
		`^[-=>&*!@(\[{<|?]*[\w$.]*([(\[{,]|->|::|<\w+[>,])|^[&*!@]*[A-Za-z_]\w*(\??\.[A-Za-z_]\w*)+!?$|` +
			`^[A-Za-z_.-]+[:=][^=]|^[=>:]`,
	)
	// nonLiteral matches a template, a variable, a path, a URL, an email address,
	// a regular expression, or an identifier of three or more words.
	nonLiteral = newPatternList(
		`\$\{|\$\(|\{\{|#\{|<%|%\(|\{\w*\}|^<.*>$|^\$[A-Z_\d]+$|^\$[a-z_]+\b|^%\w+%$|^[~.]{0,2}/[a-z]+/|^\w+://|` +
			`@[a-z\d-]+\.[a-z]{2,}$|^[\w./-]+\.[a-z][a-z\d]{1,3}$|\[[a-zA-Z\d]-[a-zA-Z\d]|\(\?|%[sdv].*%[sdv]|` +
			`^(([A-Z]?[a-z]+){0,2}[A-Z]*\d*[-_/]){2,}([A-Z]?[a-z]+|[A-Z]+)\d*$`,
	)
)

// hasRandomAlphabet rules out most identifiers and words cheaply: they have no digit, and few capitals.
func hasRandomAlphabet(value string) bool {
	upperCount, lowerCount := 0, 0
	for _, c := range []byte(value) {
		switch {
		case ascii.IsDigit(c):
			return true
		case ascii.IsUpper(c):
			upperCount++
		case ascii.IsLower(c):
			lowerCount++
		}
	}
	return min(upperCount, lowerCount)*4 >= len(value) && len(value) >= minGeneratedLength
}

// minGeneratedLength is the length below which identifiers and random values are indistinguishable.
const minGeneratedLength = 10

func (p *assignmentParser) isCredential(offset int, value string, isQuoted bool) bool {
	if p.endByStart[offset] >= offset+len(value) {
		return false
	}
	isGenerated := len(value) >= minGeneratedLength && IsGenerated(value)
	if !isGenerated && !hasRandomAlphabet(value) ||
		!IsCredentialName(p.name) || IsPublicName(p.name) || nonLiteral.match(value) {
		return false
	}
	if isGenerated {
		// In a list of identifiers, one that has a keyword is often followed by another.
		return strings.ContainsAny(value, "0123456789") || !text.ContainsAny(strings.ToLower(value), nameKeywords...)
	}
	// Outside a sentence, an unquoted word with a digit in it may be a variable.
	return IsPasswordName(p.name) &&
		(p.isSentence && isHumanPassword(value, minValueLength) && !ascii.IsLower(value[len(value)-1]) ||
			IsStrongPassword(value) && (isQuoted || p.hasOperator && hasNumberOrSymbol.match(value)))
}

var hasNumberOrSymbol = newPatternList(`\d\d$|\d{4}|\w[!@#$%^&*]`)

func isQuote(c byte) bool     { return c == '"' || c == '\'' || c == '`' }
func isValueByte(c byte) bool { return c > ' ' && c < utf8.RuneSelf && c != '\\' && !isQuote(c) }
