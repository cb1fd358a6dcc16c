package normalize

import (
	"strings"

	"github.com/conclave/conclave/internal/ascii"
)

// findListItems labels the lines under a line that has only a key: a YAML block,
// a bulleted list, or a table with one column.
func (f *fieldFinder) findListItems() {
	label, labelIndent, offset := "", 0, 0
	for line := range strings.Lines(f.text) {
		start, end := offset, offset+len(line)
		offset = end
		indent := ascii.CountPrefix(line, isSpace)
		content := strings.TrimSpace(line)
		isBullet := len(content) > 2 && ascii.IsOneOf(content[0], "-*") && content[1] == ' '
		key := ""
		if len(content) <= maxLabelLength {
			key = trimLabel(strings.TrimPrefix(content, "- "))
		}
		isKey := strings.HasSuffix(content, ":") || !isBullet && ascii.CountPrefix(key, ascii.IsName) == len(key)
		isSingleValue := label != "" && len(content) <= maxLabelLength && containsNumber(content) &&
			!strings.ContainsAny(content, ":=,;(")
		switch {
		case isKey && key != "" && !containsNumber(key) && f.isRelevant(key):
			label, labelIndent = key, indent
		case label == "":
		case isBullet && indent >= labelIndent && !strings.Contains(content, ": "):
			f.addField(start+indent+len("- "), end, label)
		case isSingleValue && indent >= labelIndent:
			f.addField(start, end, label)
		case indent <= labelIndent && !isBullet || content == "":
			label = ""
		}
	}
}

// findCollectionValues labels the scalars in a bracketed list or object with the
// key of that collection, as in `"phones": [a, b]` and `"phones": {"home": a}`.
// A scalar's own key follows it in the label.
func (f *fieldFinder) findCollectionValues() {
	for offset := 0; offset < len(f.text); offset++ {
		if c := f.text[offset]; c != '[' && c != '{' {
			continue
		}
		before := strings.TrimRight(f.text[max(0, offset-2*maxLabelLength):offset], " \t\r\n")
		if !ascii.IsOneOf(ascii.GetByte(before, len(before)-1), ":=") {
			continue
		}
		if key := getTrailingKey(before); key != "" && f.isRelevant(key) {
			offset = f.readCollection(offset, key)
		}
	}
}

// getTrailingKey returns the key in text that ends with `key:`, `"key":` or `key =`.
func getTrailingKey(text string) string {
	text = strings.TrimRight(text, ":= ")
	if quote := ascii.GetByte(text, len(text)-1); quote == '"' || quote == '\'' {
		text = text[:len(text)-1]
		return text[strings.LastIndexByte(text, quote)+1:]
	}
	start := len(text)
	for start > 0 && ascii.IsName(text[start-1]) {
		start--
	}
	return text[start:]
}

// readCollection records the scalars of the collection at text[offset:], and
// returns the offset of its end, or of the first token that is not data.
func (f *fieldFinder) readCollection(offset int, collectionKey string) int {
	depth, valueStart, label := 0, offset, collectionKey
	for ; offset < len(f.text); offset++ {
		switch c := f.text[offset]; c {
		case '"', '\'':
			offset = skipQuoted(f.text, offset) - 1
		case ':':
			key := trimLabel(f.text[valueStart:offset])
			label, valueStart = collectionKey+" "+truncateText(key, maxLabelLength), offset+1
		case '[', '{':
			depth, valueStart = depth+1, offset+1
		case ',', ']', '}':
			f.addField(valueStart, offset, label)
			valueStart = offset + 1
			if c == ',' {
				continue
			}
			depth, label = depth-1, collectionKey
			if depth == 0 {
				return offset
			}
		case ';', '(', '=':
			return offset
		}
	}
	return offset
}
