package normalize

import (
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/conclave/conclave/internal/ascii"
)

const (
	// minBase64Length, which includes padding, and minHexLength are gitleaks' thresholds.
	minBase64Length = 16
	minHexLength    = 32
	// minWrappedLineLength is the shortest line width of wrapped base64 or hex in common use.
	minWrappedLineLength = 60
	// minRunLength is the shortest run that any decoder accepts: a form-encoded SSN.
	minRunLength = 11
)

// isBase64Byte covers the standard and the URL alphabet.
func isBase64Byte(c byte) bool { return base64Bytes[c] }

var base64Bytes = func() (table [256]bool) {
	for c := range table {
		table[c] = ascii.IsWord(byte(c)) || ascii.IsOneOf(byte(c), "/+-")
	}
	return table
}()

// encodingDecoder decodes one level of escapes, base64 and hex.
type encodingDecoder struct {
	layerBuilder
	text    string
	options Options
	// blockEnd is the end of the last multi-line block that was tested, so that none is tested twice.
	blockEnd int
}

// decodeEncodings returns the decoded layers, or nil if parent has nothing to
// decode. Quoted-printable has the syntax of an assignment, so if it occurs with
// other encodings, a second layer decodes only those.
func decodeEncodings(parent *Layer, options Options) []*Layer {
	layer := decodeOnce(parent, options)
	if layer == nil {
		return nil
	}
	isQuotedPrintable := func(r replacement) bool { return parent.Text[r.parentStart] == '=' }
	if !slices.ContainsFunc(layer.replacements, isQuotedPrintable) {
		return []*Layer{layer}
	}
	// A soft line break can split any other escape, so those are removed in a pass of their own.
	softBreaks := layerBuilder{parent: parent}
	for _, r := range layer.replacements {
		if isQuotedPrintable(r) && r.start == r.end {
			softBreaks.replaceRange(r.parentStart, r.parentEnd, "", false)
		}
	}
	if len(softBreaks.replacements) > 0 {
		layer = softBreaks.buildLayer()
	}
	options.skipsQuotedPrintable = true
	alternative := decodeOnce(parent, options)
	if alternative == nil {
		return []*Layer{layer}
	}
	alternative.skipsQuotedPrintable = true
	return []*Layer{layer, alternative}
}

func decodeOnce(parent *Layer, options Options) *Layer {
	text := parent.Text
	decoder := encodingDecoder{layerBuilder: layerBuilder{parent: parent}, text: text, options: options}
	for offset := 0; offset < len(text); {
		c := text[offset]
		if c == '%' || c == '=' || c == '&' || c == '\\' || c == 'U' || c == '"' {
			if value, length := decodeEscape(text, offset, options); length > 0 {
				decoder.replaceRange(offset, offset+length, value, false)
				offset += length
				continue
			}
		}
		length := ascii.CountPrefix(text[offset:], isBase64Byte)
		if length >= minRunLength {
			offset = decoder.decodeRun(offset, offset+length)
		} else {
			offset += max(length, 1)
		}
	}
	if len(decoder.replacements) == 0 {
		return nil
	}
	return decoder.buildLayer()
}

// decodeRun decodes text[start:end], a maximal run of base64 bytes, and returns
// the offset at which scanning continues.
func (d *encodingDecoder) decodeRun(start, end int) int {
	run := d.text[start:end]
	if d.options.StringEscapes && isFormEncoded(run, d.text[end:]) {
		for index := range len(run) {
			if run[index] == '+' {
				d.replaceRange(start+index, start+index+1, " ", false)
			}
		}
		return end
	}
	paddedEnd := end + d.getPaddingLength(start, end)
	// An adjacent escape can be part of the run, which a later pass then decodes.
	_, escapeLength := decodeEscape(d.text, paddedEnd, d.options)
	if escapeLength > 0 || len(d.replacements) > 0 && d.copiedEnd == start {
		if _, lineEnds := d.readWrappedLines(start, end); len(lineEnds) > 1 {
			return lineEnds[len(lineEnds)-1]
		}
		return paddedEnd
	}
	if blockEnd, ok := d.decodeWrappedBlock(start, end); ok {
		return blockEnd
	}
	if hexLength := ascii.CountPrefix(run, ascii.IsHexDigit); hexLength >= minHexLength {
		if value, ok := decodeHex(run[:hexLength]); ok {
			d.replaceRange(start, start+hexLength, value, false)
			return start + hexLength
		}
	}
	if paddedEnd-start >= minBase64Length {
		if value, ok := decodeBase64(run); ok {
			d.replaceRange(start, paddedEnd, value, false)
		}
	}
	return paddedEnd
}

// getPaddingLength returns the number of "=" bytes after text[start:end] that are
// base64 padding, rather than the start of a quoted-printable escape.
func (d *encodingDecoder) getPaddingLength(start, end int) int {
	length := (4 - (end-start)%4) % 4
	if length == 0 || length == 3 || !strings.HasPrefix(d.text[end:], "=="[:length]) {
		return 0
	}
	value, escapeLength := decodeEscape(d.text, end, d.options)
	if escapeLength == 0 {
		return length
	}
	if _, ok := decodeBase64(d.text[start:end]); !ok || value != "" {
		return 0
	}
	// The "=" ends a line: it is a soft line break if the next line continues the encoded text.
	if _, nextLength := decodeEscape(d.text, end+escapeLength, d.options); nextLength > 0 {
		return 0
	}
	nextLine := truncateText(d.text[end+escapeLength:], minBase64Length+1)
	nextLine = nextLine[:ascii.CountPrefix(nextLine, isBase64Byte)]
	if _, ok := decodeBase64(d.text[start:end] + nextLine); ok && nextLine != "" {
		return 0
	}
	return length
}

// readWrappedLines returns the lines of a block that is wrapped at a fixed width,
// as in MIME, and their end offsets. text[start:end] is the first line.
func (d *encodingDecoder) readWrappedLines(start, end int) (lines []string, lineEnds []int) {
	width := end - start
	if start < d.blockEnd || width < minWrappedLineLength || width%4 != 0 {
		return nil, nil
	}
	lines, lineEnds = []string{d.text[start:end]}, []int{end}
	for len(lines[len(lines)-1]) == width {
		lineStart := end + getLineBreakLength(d.text[end:])
		lineStart += ascii.CountPrefix(d.text[lineStart:], func(c byte) bool { return c == ' ' || c == '\t' })
		length := ascii.CountPrefix(d.text[lineStart:], isBase64Byte)
		if getLineBreakLength(d.text[end:]) == 0 || length == 0 || length > width {
			break
		}
		end = lineStart + length
		lines, lineEnds = append(lines, d.text[lineStart:end]), append(lineEnds, end)
	}
	d.blockEnd = end
	return lines, lineEnds
}

// decodeWrappedBlock decodes wrapped base64 or hex whose first line is text[start:end].
func (d *encodingDecoder) decodeWrappedBlock(start, end int) (blockEnd int, ok bool) {
	lines, lineEnds := d.readWrappedLines(start, end)
	if len(lines) < 2 {
		return 0, false
	}
	width := end - start
	end = lineEnds[len(lineEnds)-1]
	// A later pass decodes a block whose last line continues with an escape.
	if _, length := decodeEscape(d.text, end, d.options); length > 0 && d.text[end] != '=' {
		return end, true
	}
	// The last line can be a word that follows the block.
	for lineCount := len(lines); lineCount >= max(2, len(lines)-1); lineCount-- {
		encoded := strings.Join(lines[:lineCount], "")
		value, ok := decodeHex(encoded)
		bytesPerLine := width / 2
		if !ok {
			value, ok = decodeBase64(encoded)
			bytesPerLine = width / 4 * 3
		}
		if !ok {
			continue
		}
		end = lineEnds[lineCount-1]
		lineEnds[lineCount-1] += ascii.CountPrefix(truncateText(d.text[end:], 2), func(c byte) bool { return c == '=' })
		// One replacement per line maps a match to its own lines, not to the block.
		for _, lineEnd := range lineEnds[:lineCount] {
			decodedLine := truncateText(value, bytesPerLine)
			d.replaceRange(start, lineEnd, decodedLine, false)
			start, value = lineEnd, value[len(decodedLine):]
		}
		return start, true
	}
	return 0, false
}

// isFormEncoded reports whether run is words or numbers joined by "+". Base64
// has mixed case, and the local part of an email address is followed by "@".
func isFormEncoded(run, after string) bool {
	if strings.IndexByte(run[1:], '+') < 0 || strings.HasPrefix(after, "@") || strings.HasPrefix(after, "%40") {
		return false
	}
	for word := range strings.SplitSeq(strings.Trim(run, "+"), "+") {
		if word == "" || word[1:] != strings.ToLower(word[1:]) && word != strings.ToUpper(word) {
			return false
		}
	}
	return true
}

func decodeHex(encoded string) (value string, ok bool) {
	data, err := hex.DecodeString(encoded)
	if err != nil || !isText(data) {
		return "", false
	}
	return string(data), true
}

// decodeBase64 decodes unpadded base64 in either alphabet, if the result is text.
func decodeBase64(encoded string) (value string, ok bool) {
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(encoded, "-_") {
		encoding = base64.RawURLEncoding
	}
	// Most runs are identifiers; a buffer on the stack rejects them without an allocation.
	var buffer [96]byte
	data, err := encoding.AppendDecode(buffer[:0], []byte(encoded))
	if err != nil || !isText(data) {
		return "", false
	}
	return string(data), true
}

// isText reports whether data is UTF-8 with no byte below the tab, and no DEL.
func isText(data []byte) bool {
	for _, c := range data {
		if c < '\t' || c == 0x7f {
			return false
		}
	}
	return utf8.Valid(data)
}
