package shell

import (
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Span is a range of byte offsets in a source text.
type Span struct{ Start, End int }

type originKind uint8

const (
	// originNone marks a byte that the source does not contain, such as the output of a substitution.
	originNone originKind = iota
	originLiteral
	// originReference marks the value of the variable whose reference is at the origin's start offset.
	originReference
)

// origin is the source range of one byte of a Word.
type origin struct {
	start, end int32
	kind       originKind
}

// Word is a text without quotes and escapes, with the source range of each of its bytes. Each expansion is Unknown.
type Word struct {
	Text    string
	origins []origin
}

// NewWord returns text as a literal that starts at offset in the source.
func NewWord(text string, offset int) Word {
	origins := make([]origin, len(text))
	for i := range origins {
		origins[i] = origin{int32(offset + i), int32(offset + i + 1), originLiteral}
	}
	return Word{text, origins}
}

// Slice returns the part of w whose text is w.Text[start:end].
func (w Word) Slice(start, end int) Word { return Word{w.Text[start:end], w.origins[start:end]} }

// SliceFrom returns the part of w whose text is w.Text[start:].
func (w Word) SliceFrom(start int) Word { return w.Slice(start, len(w.Text)) }

// IsSame reports whether w and other are one word, rather than equal texts from different parts of the source.
func (w Word) IsSame(other Word) bool {
	return len(w.origins) == len(other.origins) && (w.Text == "" || &w.origins[0] == &other.origins[0])
}

// DecodeEscapes returns w with the backslash escapes of a JSON string or of $'...' decoded.
func (w Word) DecodeEscapes() Word {
	var decoded wordBuilder
	for i := 0; i < len(w.Text); {
		if w.Text[i] != '\\' || i+1 == len(w.Text) {
			decoded.appendWord(w.Slice(i, i+1))
			i++
			continue
		}
		r, _, rest, err := strconv.UnquoteChar(w.Text[i:], 0)
		if err != nil {
			decoded.appendEscape(w.Text[i+1:i+2], w.Slice(i, i+2))
			i += 2
			continue
		}
		end := len(w.Text) - len(rest)
		decoded.appendEscape(string(utf8.AppendRune(nil, r)), w.Slice(i, end))
		i = end
	}
	return decoded.build()
}

// ListLiteralSpans returns the source ranges of w's literal text. They exclude its quotes and expansions.
func (w Word) ListLiteralSpans() (spans []Span) {
	for _, o := range w.origins {
		switch last := len(spans) - 1; {
		case o.kind != originLiteral:
		case last >= 0 && spans[last].Start <= int(o.start) && int(o.start) <= spans[last].End:
			spans[last].End = int(o.end)
		default:
			spans = append(spans, Span{int(o.start), int(o.end)})
		}
	}
	return spans
}

// iterateReferences yields the source offset of each variable reference in w.
func (w Word) iterateReferences() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for i, o := range w.origins {
			if o.kind == originReference && (i == 0 || w.origins[i-1] != o) && !yield(o.start) {
				return
			}
		}
	}
}

// ListTexts returns the text of each word.
func ListTexts(words []Word) []string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = word.Text
	}
	return texts
}

// joinWords joins words with spaces.
func joinWords(words []Word) Word {
	var joined wordBuilder
	for i, word := range words {
		if i > 0 {
			joined.appendText(" ", origin{})
		}
		joined.appendWord(word)
	}
	return joined.build()
}

type wordBuilder struct {
	text    []byte
	origins []origin
}

func (b *wordBuilder) build() Word { return Word{string(b.text), b.origins} }

func (b *wordBuilder) appendWord(word Word) {
	b.text, b.origins = append(b.text, word.Text...), append(b.origins, word.origins...)
}

func (b *wordBuilder) appendText(text string, o origin) {
	b.text = append(b.text, text...)
	for range len(text) {
		b.origins = append(b.origins, o)
	}
}

// appendEscape appends text, which is the value of the escape sequence in sequence.
func (b *wordBuilder) appendEscape(text string, sequence Word) {
	o := sequence.origins[len(sequence.origins)-1]
	// An enclosing shell's quote may lie between the bytes of the sequence, and must stay outside the range.
	if spans := sequence.ListLiteralSpans(); len(spans) == 1 && o.kind == originLiteral {
		o.start = int32(spans[0].Start)
	}
	b.appendText(text, o)
}

// appendUnescaped appends word without line continuations, and without the backslash before a byte of escapable. An
// empty escapable selects every byte.
func (b *wordBuilder) appendUnescaped(word Word, escapable string) {
	for {
		i := strings.IndexByte(word.Text, '\\')
		if i < 0 || i+1 == len(word.Text) {
			b.appendWord(word)
			return
		}
		b.appendWord(word.Slice(0, i))
		switch next := word.Text[i+1 : i+2]; {
		case next == "\n":
		case escapable == "" || strings.Contains(escapable, next):
			b.appendEscape(next, word.Slice(i, i+2))
		default:
			b.appendWord(word.Slice(i, i+2))
		}
		word = word.SliceFrom(i + 2)
	}
}
