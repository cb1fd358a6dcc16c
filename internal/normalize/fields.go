package normalize

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/ascii"
)

// FieldSeparator precedes each label in the layer that LabelFields returns.
// Context words do not apply across it.
const FieldSeparator = '\x1e'

const (
	maxLabelLength    = 48
	maxLabelWordCount = 5
)

// Field is a value in structured text. Start and End are byte offsets in its layer.
type Field struct {
	Start, End int
	// Label is the column header, key or tag name. It is empty for a value of an
	// SQL INSERT statement that has no column list.
	Label string
}

// FindFields returns the values whose label satisfies isRelevant, sorted and not
// overlapping. It reads delimited, aligned, Markdown and HTML tables, SQL INSERT and
// COPY statements, JSON and YAML collections, and XML elements.
func (l *Layer) FindFields(isRelevant func(label string) bool) []Field {
	// Labels repeat in every record.
	cache := map[string]bool{}
	finder := fieldFinder{text: l.Text, isRelevant: func(label string) bool {
		if len(label) > maxLabelLength || strings.Count(label, " ") >= maxLabelWordCount {
			return false
		}
		result, ok := cache[label]
		if !ok {
			result = isRelevant(label)
			cache[label] = result
		}
		return result
	}}
	finder.findInsertValues()
	finder.findCopyValues()
	finder.findElementValues()
	finder.findTableCells()
	finder.findListItems()
	finder.findCollectionValues()

	slices.SortStableFunc(finder.fields, func(a, b Field) int { return a.Start - b.Start })
	disjoint := finder.fields[:0]
	for _, field := range finder.fields {
		if len(disjoint) == 0 || field.Start >= disjoint[len(disjoint)-1].End {
			disjoint = append(disjoint, field)
		}
	}
	return disjoint
}

// LabelFields returns a layer that has one line per field: its label, a colon,
// and its value between two copies of quote. fields is a result of FindFields.
func (l *Layer) LabelFields(fields []Field, quote string) *Layer {
	builder := layerBuilder{parent: l}
	previousEnd, closingQuote := 0, ""
	for _, field := range fields {
		prefix := closingQuote + "\n" + string(FieldSeparator) + field.Label + ": " + quote
		builder.replaceRange(previousEnd, field.Start, prefix, true)
		previousEnd, closingQuote = field.End, quote
	}
	builder.replaceRange(previousEnd, len(l.Text), closingQuote+"\n", true)
	return builder.buildLayer()
}

type fieldFinder struct {
	text       string
	isRelevant func(label string) bool
	fields     []Field
}

// addField records text[start:end], without surrounding spaces and quotes, if label is relevant.
func (f *fieldFinder) addField(start, end int, label string) {
	const padding = " \t\r\n\"'`"
	value := strings.TrimLeft(f.text[start:end], padding)
	start = end - len(value)
	value = strings.TrimRight(value, padding)
	if value != "" && f.isRelevant(label) {
		f.fields = append(f.fields, Field{start, start + len(value), label})
	}
}

func trimLabel(label string) string { return strings.Trim(label, " \t\r\n\"'`*[]#:\ufeff") }

// skipQuoted returns the offset after the string literal that starts at
// text[start], or start+1 if it does not end on its line.
func skipQuoted(text string, start int) int {
	const maxLiteralLength = 4096
	for offset := start + 1; offset < min(len(text), start+maxLiteralLength) && text[offset] != '\n'; offset++ {
		switch {
		case text[offset] == '\\', text[offset] == text[start] && ascii.GetByte(text, offset+1) == text[start]:
			offset++
		case text[offset] == text[start]:
			return offset + 1
		}
	}
	return start + 1
}
