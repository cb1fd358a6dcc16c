package privacy

import (
	"slices"
	"strconv"
	"strings"

	"github.com/conclave/conclave/internal/ascii"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/text"
)

// Placeholders reversibly replaces personal data with names such as "[EMAIL_1]". The zero value is ready to use.
// It holds the originals in clear text, is JSON-serializable and deterministic, so a workflow can keep it in its
// history.
type Placeholders struct {
	Entries []Placeholder `json:"entries,omitempty"`
	// Typed lists the placeholder names that occurred in the input. They are never assigned.
	Typed []string `json:"typed,omitempty"`
}

// Placeholder is one hidden value.
type Placeholder struct {
	Name     string `json:"name"` // "EMAIL_1"
	Type     string `json:"type"`
	Original string `json:"original"`
}

// literalKind is the type of input text that matches an already assigned placeholder name.
const literalKind = "text"

// TypeExplicit is the type of a value given to Add.
const TypeExplicit = "personal"

// Hide replaces the personal data in text; a value gets the same placeholder in every call. Secrets are masked
// irreversibly. text must not be the output of Hide, because any placeholder in it is treated as literal input.
func (p *Placeholders) Hide(text string) string {
	text, _ = secrets.Mask(text)
	nameByValue, isAssigned, reserved := map[string]string{}, map[string]bool{}, map[string]bool{}
	for _, entry := range p.Entries {
		nameByValue[entry.Original], isAssigned[entry.Name] = entry.Name, true
	}
	for _, name := range p.Typed {
		reserved[name] = true
	}

	spans := slices.DeleteFunc(findPersonalData(text), func(s span) bool { return s.kind == Secret })
	for _, m := range findPlaceholders(text) {
		if isAssigned[m.kind] {
			spans = append(spans, span{literalKind, m.start, m.end})
		} else if !reserved[m.kind] {
			reserved[m.kind], p.Typed = true, append(p.Typed, m.kind)
		}
	}

	counts := map[string]int{}
	return replaceSpans(text, appendRepeats(text, spans, p.Entries), func(s span) string {
		original := text[s.start:s.end]
		for nameByValue[original] == "" {
			counts[s.kind]++
			if name := strings.ToUpper(s.kind) + "_" + strconv.Itoa(counts[s.kind]); !isAssigned[name] &&
				!reserved[name] {
				nameByValue[original] = name
				p.Entries = append(p.Entries, Placeholder{name, s.kind, original})
			}
		}
		return "[" + nameByValue[original] + "]"
	})
}

// Add makes Hide replace a value that the detector cannot find, such as a name.
func (p *Placeholders) Add(original string) {
	for n := 1; !slices.ContainsFunc(p.Entries, func(e Placeholder) bool { return e.Original == original }); n++ {
		name := "TEXT_" + strconv.Itoa(n)
		if !slices.Contains(p.Typed, name) && !slices.ContainsFunc(p.Entries, func(e Placeholder) bool {
			return e.Name == name
		}) {
			p.Entries = append(p.Entries, Placeholder{name, TypeExplicit, original})
		}
	}
}

// ListPersonalEntries returns the entries that contain personal data.
func (p *Placeholders) ListPersonalEntries() []Placeholder {
	return slices.DeleteFunc(slices.Clone(p.Entries), func(e Placeholder) bool { return e.Type == literalKind })
}

// Restore replaces assigned placeholders with their originals, and ignores others. An original can contain a line
// break, so parse JSON first and restore its strings.
func (p *Placeholders) Restore(text string) string {
	originals := map[string]string{}
	for _, entry := range p.Entries {
		originals[entry.Name] = entry.Original
	}
	known := slices.DeleteFunc(findPlaceholders(text), func(m span) bool {
		return originals[m.kind] == "" || isInsideIdentifier(text, m)
	})
	return replaceSpans(text, known, func(m span) string { return originals[m.kind] })
}

const (
	nameSeparatorPattern = `(?:\\?_|[ -])?`
	looseNamePattern     = ` ?((?i:email|phone|credit` + nameSeparatorPattern + `card|iban|ssn|ip` +
		nameSeparatorPattern + `address|street` + nameSeparatorPattern + `address|national` + nameSeparatorPattern +
		`id|passport|person|date` + nameSeparatorPattern + `of` + nameSeparatorPattern + `birth|text))` +
		`(?:\\?_|[ #-]| #)?0*(\d+) ?`
	exactNamePattern = `(EMAIL|PHONE|CREDIT\\?_CARD|IBAN|SSN|IP\\?_ADDRESS|STREET\\?_ADDRESS|NATIONAL\\?_ID|` +
		`PASSPORT|PERSON|DATE\\?_OF\\?_BIRTH|TEXT)\\?_0*(\d+)`
)

// placeholderPattern matches a placeholder as models rewrite it: in other brackets, with Markdown escapes, in another
// case, or without brackets. The last form must be exact, since "phone 1" and email_1 occur in prose and code.
var placeholderPattern = text.NewLazyRegexp(
	`\\\[` + looseNamePattern + `\\\]|\{\{` + looseNamePattern + `\}\}|` +
		`[\[{<【［]` + looseNamePattern + `[\]}>】］]|` + exactNamePattern,
)

// findPlaceholders returns the matches of placeholderPattern. Each span's kind is the canonical placeholder name.
// The pattern is slow, and a match has exactly one number, so it runs only around a number that follows a type.
func findPlaceholders(text string) (found []span) {
	const maxPrefixBytes, maxSuffixBytes = 32, len(" 】")
	for searchStart, end := 0, 0; end < len(text); end++ {
		if !ascii.IsDigit(text[end]) {
			continue
		}
		start := max(searchStart, end-maxPrefixBytes)
		followsTypeName := endsWithTypeName(text[start:end])
		for ascii.IsDigit(ascii.GetByte(text, end)) {
			end++
		}
		if searchStart = end; !followsTypeName {
			continue
		}
		if match, isFound := matchPlaceholder(text[start:min(end+maxSuffixBytes, len(text))]); isFound {
			searchStart = start + match.end
			found = append(found, span{match.kind, start + match.start, searchStart})
		}
	}
	return found
}

func endsWithTypeName(prefix string) bool {
	lastWords := []string{
		"email", "phone", "card", "iban", "ssn", "address", "id", "passport", "person", "birth", "text",
	}
	prefix = strings.ToLower(strings.TrimRight(prefix, `\_ #-`))
	return slices.ContainsFunc(lastWords, func(word string) bool { return strings.HasSuffix(prefix, word) })
}

func matchPlaceholder(text string) (match span, isFound bool) {
	offsets := placeholderPattern().FindStringSubmatchIndex(text)
	if offsets == nil {
		return match, false
	}
	groups := offsets[2:]
	for groups[0] < 0 {
		groups = groups[4:]
	}
	name := normalizeTypeName(text[groups[0]:groups[1]]) + "_" + text[groups[2]:groups[3]]
	return span{name, offsets[0], offsets[1]}, true
}

// isInsideIdentifier reports whether an unbracketed placeholder is part of an identifier such as MY_EMAIL_1.
func isInsideIdentifier(text string, m span) bool {
	before, after := ascii.GetByte(text, m.start-1), ascii.GetByte(text, m.end)
	return ascii.IsUpper(text[m.start]) &&
		(ascii.IsAlnum(before) || before == '_' && ascii.IsAlnum(ascii.GetByte(text, m.start-2)) ||
			after == '_' && ascii.IsAlnum(ascii.GetByte(text, m.end+1)))
}

// normalizeTypeName returns the canonical spelling of a type: "credit card" becomes "CREDIT_CARD".
func normalizeTypeName(rawText string) string {
	name := strings.ToUpper(rawText)
	for _, kind := range []string{CreditCard, IPAddress, StreetAddress, NationalID, DateOfBirth} {
		if kind = strings.ToUpper(kind); strings.HasPrefix(name, kind[:2]) {
			return kind
		}
	}
	return name
}
