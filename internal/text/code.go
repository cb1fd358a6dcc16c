package text

import "strings"

// FormatCodeBlock returns a fenced Markdown code block whose fence is longer than any run of backticks in code.
func FormatCodeBlock(language, code string) string {
	fenceLength := 3
	for backticks := range strings.FieldsFuncSeq(code, func(r rune) bool { return r != '`' }) {
		fenceLength = max(fenceLength, len(backticks)+1)
	}
	fence := strings.Repeat("`", fenceLength)
	return fence + language + "\n" + strings.TrimSuffix(code, "\n") + "\n" + fence
}

var codeSpanPattern = NewLazyRegexp("`[^`]+`")

// EscapeOutsideCode applies escape to the parts of a Markdown line that are not inline code. An unpaired backtick
// becomes an apostrophe, because it could pair with a code span's and expose its content.
func EscapeOutsideCode(line string, escape func(string) string) string {
	var escaped strings.Builder
	offset := 0
	for _, span := range append(codeSpanPattern().FindAllStringIndex(line, -1), []int{len(line), len(line)}) {
		escaped.WriteString(escape(strings.ReplaceAll(line[offset:span[0]], "`", "'")))
		// Adjacent spans would join their backticks into one longer delimiter.
		if offset > 0 && offset == span[0] && span[0] < len(line) {
			escaped.WriteByte(' ')
		}
		escaped.WriteString(line[span[0]:span[1]])
		offset = span[1]
	}
	return escaped.String()
}
