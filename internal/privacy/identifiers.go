package privacy

import (
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/conclave/conclave/internal/text"
)

// IdentifierInstruction tells a model how to treat the placeholders of HideIdentifiers.
const IdentifierInstruction = "A token of the form [PII_<number>_<TYPE>] is a placeholder for a value that " +
	"is withheld. " +
	"To refer to the value, copy the token exactly."

// IdentifierMap maps the placeholders of one model call to their values. It holds
// the values in clear text and must not be stored. A nil map restores nothing.
type IdentifierMap struct {
	values       map[string]string // by placeholder, such as "[PII_1_SSN]"
	placeholders map[string]string // by value
	identifiers  map[string]string // the type of each detected value
}

// HideIdentifiers replaces cards, IBANs, SSNs, national ids and passport numbers
// with placeholders such as "[PII_1_SSN]", numbered in order of occurrence.
//
// hiddenShared depends only on shared, and recent results are cached. A value that
// is detected in shared has the same placeholder in prompt, even without its
// context. Input in the form of a placeholder is itself replaced, and so is
// restored unchanged. HideIdentifiers is safe for concurrent use.
func HideIdentifiers(shared, prompt string) (hiddenShared, hiddenPrompt string, identifiers *IdentifierMap) {
	hiddenShared, sharedMap := sharedTextCache.getHidden(shared)
	identifiers = &IdentifierMap{
		values:       maps.Clone(sharedMap.values),
		placeholders: maps.Clone(sharedMap.placeholders),
		identifiers:  maps.Clone(sharedMap.identifiers),
	}
	return hiddenShared, identifiers.hideText(prompt), identifiers
}

// RedactIdentifiers irreversibly replaces the values that HideIdentifiers hides
// with their type, such as "[ssn]". Call it before truncating a title.
func RedactIdentifiers(content string) string {
	spans := newIdentifierMap().findIdentifiers(content)
	return replaceSpans(content, mergeOverlapping(spans), func(s span) string { return "[" + s.kind + "]" })
}

func newIdentifierMap() *IdentifierMap {
	return &IdentifierMap{map[string]string{}, map[string]string{}, map[string]string{}}
}

// Len returns the number of distinct placeholders.
func (m *IdentifierMap) Len() int {
	if m == nil {
		return 0
	}
	return len(m.values)
}

// findIdentifiers returns the identifiers in content, and each occurrence of one that m has seen.
func (m *IdentifierMap) findIdentifiers(content string) []span {
	found := mergeOverlapping(runRecognizers(content, identifierRecognizers, nil))
	for _, s := range found {
		if value := content[s.start:s.end]; m.identifiers[value] == "" {
			m.identifiers[strings.Clone(value)] = s.kind
		}
	}
	return append(found, findOccurrences(content, m.identifiers)...)
}

func (m *IdentifierMap) hideText(content string) string {
	spans := m.findIdentifiers(content)
	for _, s := range findIdentifierPlaceholders(content) {
		spans = append(spans, span{literalKind, s.start, s.end})
	}
	return replaceSpans(content, mergeOverlapping(spans), func(s span) string {
		value := content[s.start:s.end]
		if m.placeholders[value] == "" {
			value = strings.Clone(value)
			placeholder := formatIdentifierPlaceholder(strconv.Itoa(len(m.values)+1), s.kind)
			m.placeholders[value], m.values[placeholder] = placeholder, value
		}
		return m.placeholders[value]
	})
}

// Restore replaces the placeholders of m in reply with their values. It accepts
// other letter case, other brackets or none, and Markdown escapes.
func (m *IdentifierMap) Restore(reply string) string {
	if m.Len() == 0 {
		return reply
	}
	known := slices.DeleteFunc(findIdentifierPlaceholders(reply), func(s span) bool { return m.values[s.kind] == "" })
	return replaceSpans(reply, known, func(s span) string { return m.values[s.kind] })
}

var jsonStringPattern = text.NewLazyRegexp(`"(?:[^"\\\n]|\\.)*"`)

// RestoreJSON is Restore for a reply that is JSON or contains it. Values inside
// string literals are escaped, so the JSON stays valid.
func (m *IdentifierMap) RestoreJSON(reply string) string {
	if m.Len() == 0 {
		return reply
	}
	var output strings.Builder
	copiedEnd := 0
	for _, match := range jsonStringPattern().FindAllStringIndex(reply, -1) {
		var decoded string
		if json.Unmarshal([]byte(reply[match[0]:match[1]]), &decoded) != nil {
			continue
		}
		restored := m.Restore(decoded)
		if restored == decoded && len(findIdentifierPlaceholders(decoded)) == 0 {
			continue
		}
		encoded, _ := json.Marshal(restored) // Encoding a string cannot fail.
		output.WriteString(m.Restore(reply[copiedEnd:match[0]]))
		output.Write(encoded)
		copiedEnd = match[1]
	}
	return output.String() + m.Restore(reply[copiedEnd:])
}

// The number precedes the type, so that the pattern of Placeholders does not match.
func formatIdentifierPlaceholder(number, kind string) string {
	return "[PII_" + number + "_" + strings.ToUpper(kind) + "]"
}

var identifierPlaceholderPattern = text.NewLazyRegexp(
	`^(?i)pii` + nameSeparatorPattern + `0*(\d{1,9})` + nameSeparatorPattern +
		`(credit` + nameSeparatorPattern + `card|national` + nameSeparatorPattern + `id|iban|ssn|passport|text)`,
)

var placeholderBrackets = [][2]string{{`\[`, `\]`}, {"[", "]"}, {"[ ", " ]"}, {"{{", "}}"}, {"<", ">"}, {"【", "】"}}

// findIdentifierPlaceholders returns the placeholders in content, with the canonical spelling of each as its kind.
func findIdentifierPlaceholders(content string) (found []span) {
	const maxLength = 48
	previousEnd := 0
	for start := 0; start+2 < len(content); start++ {
		if content[start]|0x20 != 'p' || content[start+1]|0x20 != 'i' || content[start+2]|0x20 != 'i' {
			continue
		}
		match := identifierPlaceholderPattern().FindStringSubmatch(content[start:min(len(content), start+maxLength)])
		if match == nil {
			continue
		}
		end := start + len(match[0])
		for _, brackets := range placeholderBrackets {
			if strings.HasSuffix(content[previousEnd:start], brackets[0]) &&
				strings.HasPrefix(content[end:], brackets[1]) {
				start, end = start-len(brackets[0]), end+len(brackets[1])
				break
			}
		}
		found = append(found, span{formatIdentifierPlaceholder(match[1], normalizeTypeName(match[2])), start, end})
		start, previousEnd = end-1, end
	}
	return found
}

// sharedTextCacheSize is the number of concurrent runs whose shared text is scanned only once.
const sharedTextCacheSize = 16

var sharedTextCache hiddenTextCache

// hiddenTextCache is an LRU cache. Concurrent calls for one text share one scan.
type hiddenTextCache struct {
	mutex   sync.Mutex
	entries []*hiddenText // most recently used last
}

type hiddenText struct {
	digest      [sha256.Size]byte
	once        sync.Once
	content     string // empty if the text has nothing to hide
	identifiers *IdentifierMap
}

func (c *hiddenTextCache) getHidden(content string) (string, *IdentifierMap) {
	entry := c.getEntry(sha256.Sum256([]byte(content)))
	entry.once.Do(func() {
		entry.identifiers = newIdentifierMap()
		if hidden := entry.identifiers.hideText(content); entry.identifiers.Len() > 0 {
			entry.content = hidden
		}
	})
	if entry.identifiers.Len() == 0 {
		return content, entry.identifiers
	}
	return entry.content, entry.identifiers
}

func (c *hiddenTextCache) getEntry(digest [sha256.Size]byte) *hiddenText {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	entry := &hiddenText{digest: digest}
	if index := slices.IndexFunc(c.entries, func(e *hiddenText) bool { return e.digest == digest }); index >= 0 {
		entry = c.entries[index]
		c.entries = slices.Delete(c.entries, index, index+1)
	} else if len(c.entries) == sharedTextCacheSize {
		c.entries = slices.Delete(c.entries, 0, 1)
	}
	c.entries = append(c.entries, entry)
	return entry
}
