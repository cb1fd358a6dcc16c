// Package normalize removes encodings and formatting from text, so that the
// secret and personal data detectors match the decoded values. Every decoded
// range maps back to a byte range of the source.
package normalize

import (
	"path"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/ascii"
)

const (
	// maxDepth limits the decoding passes that are applied to one another's output.
	maxDepth = 10
	// maxLayerCount limits the total work, which is linear in the size of each layer.
	maxLayerCount = 24
)

// Options selects the decoders whose syntax is ambiguous in source code.
// Terminal escapes, entities and transfer encodings are always decoded.
type Options struct {
	// StringEscapes decodes backslash escapes, and "+" in form-encoded text.
	StringEscapes bool
	// Markup removes HTML and XML tags, and Markdown's strong emphasis.
	Markup bool

	skipsQuotedPrintable bool
}

// AllDecoders is for text of an unknown format.
var AllDecoders = Options{StringEscapes: true, Markup: true}

// GetFileOptions returns the options for a slash-separated filePath, or
// AllDecoders if filePath is empty.
func GetFileOptions(filePath string) Options {
	if filePath == "" {
		return AllDecoders
	}
	switch strings.ToLower(path.Ext(filePath)) {
	case ".ipynb", ".json", ".jsonl", ".ndjson", ".har", ".tfstate", ".log", ".eml", ".mbox", ".csv", ".tsv":
		return AllDecoders
	case ".html", ".htm", ".xhtml", ".xml":
		return Options{Markup: true}
	}
	return Options{}
}

// Layer is the source text, or the output of one decoding pass over another layer.
type Layer struct {
	Text string

	parent       *Layer
	children     []*Layer
	replacements []replacement // sorted by offset
	// skipsQuotedPrintable applies to the layer's descendants.
	skipsQuotedPrintable bool
}

// replacement maps a range of a layer to the range of its parent that it replaces.
type replacement struct {
	parentStart, parentEnd int
	start, end             int
	// isSeparator is set if the parent's range is formatting, and so is not part of an adjacent value.
	isSeparator bool
}

// Decode returns the source layer, then each decoded layer after its parent.
// A detector scans all of them, because a decoder can misread literal text.
func Decode(source string, options Options) []*Layer {
	return appendLayers(nil, &Layer{Text: source}, options, 0)
}

func appendLayers(layers []*Layer, layer *Layer, options Options, depth int) []*Layer {
	if len(layers) == maxLayerCount {
		return layers
	}
	layers = append(layers, layer)
	if depth == maxDepth {
		return layers
	}
	options.skipsQuotedPrintable = options.skipsQuotedPrintable || layer.skipsQuotedPrintable
	layer.children = removeFormatting(layer, findTerminalEscapes(layer.Text))
	if layer.children == nil {
		layer.children = decodeEncodings(layer, options)
	}
	// Tags are removed last, so that their attribute values are decoded first.
	if layer.children == nil && options.Markup {
		layer.children = removeFormatting(layer, findMarkup(layer.Text))
	}
	for _, child := range layer.children {
		layers = appendLayers(layers, child, options, depth+1)
	}
	return layers
}

// IsSource reports whether the layer is the undecoded input.
func (l *Layer) IsSource() bool { return l.parent == nil }

// MapToSource returns the source range of Text[start:end]. A range that overlaps
// an escape or an encoded run expands to all of it. The result is empty if the
// range contains only separators.
func (l *Layer) MapToSource(start, end int) (sourceStart, sourceEnd int) {
	for ; l.parent != nil && start < end; l = l.parent {
		start, _ = l.mapByteToParent(start)
		_, end = l.mapByteToParent(end - 1)
	}
	if start >= end {
		return 0, 0
	}
	return start, end
}

// mapByteToParent returns where a range that starts with the byte at offset
// starts in the parent, and where a range that ends with that byte ends.
func (l *Layer) mapByteToParent(offset int) (start, end int) {
	index, _ := slices.BinarySearchFunc(l.replacements, offset+1, func(r replacement, target int) int {
		return r.start - target
	})
	if index == 0 {
		return offset, offset + 1
	}
	previous := l.replacements[index-1]
	switch {
	case offset >= previous.end:
		offset += previous.parentEnd - previous.end
		return offset, offset + 1
	case previous.isSeparator:
		return previous.parentEnd, previous.parentStart
	}
	return previous.parentStart, previous.parentEnd
}

// ExtractEncodedLines returns a layer with only the lines near a range that Decode
// replaced in l. The other lines are unchanged in a later layer, so a detector need
// not scan them twice. If nothing was decoded from l, the result is l.
func (l *Layer) ExtractEncodedLines() *Layer {
	if len(l.children) == 0 {
		return l
	}
	const contextLength = 128
	builder := layerBuilder{parent: l}
	keptEnd := 0
	for _, r := range l.children[0].replacements {
		if start := r.parentStart - contextLength; start > keptEnd {
			if index := strings.LastIndexByte(l.Text[keptEnd:start], '\n'); index > 0 {
				builder.replaceRange(keptEnd, keptEnd+index, "\n"+string(FieldSeparator), true)
			}
		}
		if end := min(len(l.Text), r.parentEnd+contextLength); end > keptEnd {
			keptEnd = end + ascii.CountPrefix(l.Text[end:], func(c byte) bool { return c != '\n' })
		}
	}
	builder.replaceRange(keptEnd, len(l.Text), "", true)
	return builder.buildLayer()
}

// IsInsideEscape reports whether offset is strictly inside a sequence that Decode
// replaced in a later layer, as the "n" of `\n` is.
func (l *Layer) IsInsideEscape(offset int) bool {
	// A folded or extracted layer defers to the decoded layer that it derives from.
	for l.parent != nil && !slices.Contains(l.parent.children, l) {
		offset, _ = l.mapByteToParent(offset)
		l = l.parent
	}
	for len(l.children) > 0 {
		l = l.children[0]
		index, _ := slices.BinarySearchFunc(l.replacements, offset, func(r replacement, target int) int {
			return r.parentStart - target
		})
		if index == 0 {
			continue
		}
		previous := l.replacements[index-1]
		if offset < previous.parentEnd {
			return true
		}
		offset += previous.end - previous.parentEnd
	}
	return false
}

// layerBuilder copies a parent's text, with replacements in ascending order.
type layerBuilder struct {
	parent       *Layer
	output       strings.Builder
	replacements []replacement
	copiedEnd    int // the parent's offset up to which output is complete
}

func (b *layerBuilder) replaceRange(start, end int, value string, isSeparator bool) {
	b.output.WriteString(b.parent.Text[b.copiedEnd:start])
	offset := b.output.Len()
	b.replacements = append(b.replacements, replacement{start, end, offset, offset + len(value), isSeparator})
	b.output.WriteString(value)
	b.copiedEnd = end
}

func (b *layerBuilder) buildLayer() *Layer {
	b.output.WriteString(b.parent.Text[b.copiedEnd:])
	return &Layer{Text: b.output.String(), parent: b.parent, replacements: b.replacements}
}

// formatting is a range that is not content, and the text that substitutes for it.
type formatting struct {
	start, end int
	substitute string
}

// removeFormatting returns parent without the sorted ranges. Formatting between
// two word characters can be inside a value or before one, so in that case a
// second layer has a space at each such position.
func removeFormatting(parent *Layer, ranges []formatting) []*Layer {
	if len(ranges) == 0 {
		return nil
	}
	merged := ranges[:1]
	for _, current := range ranges[1:] {
		if last := &merged[len(merged)-1]; last.end == current.start && last.substitute == "" {
			last.end, last.substitute = current.end, current.substitute
		} else {
			merged = append(merged, current)
		}
	}
	joinsWords := func(f formatting) bool {
		return f.substitute == "" && ascii.IsWord(ascii.GetByte(parent.Text, f.start-1)) &&
			ascii.IsWord(ascii.GetByte(parent.Text, f.end))
	}
	buildVariant := func(wordSeparator string) *Layer {
		builder := layerBuilder{parent: parent}
		for _, current := range merged {
			if joinsWords(current) {
				current.substitute = wordSeparator
			}
			builder.replaceRange(current.start, current.end, current.substitute, true)
		}
		return builder.buildLayer()
	}
	if slices.ContainsFunc(merged, joinsWords) {
		return []*Layer{buildVariant(""), buildVariant(" ")}
	}
	return []*Layer{buildVariant("")}
}
