package findings

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/run"
)

const maxSuggestionBytes = 8 << 10

var (
	fencedCodePattern = text.NewLazyRegexp("(?s)\\A```[\\w+#-]*\n(.*?)\n?[ \t]*```\\z")
	diffPattern       = text.NewLazyRegexp(`\A(?:@@ |--- |diff --git |-.*\n(?:-.*\n)*\+)`)
)

// buildSuggestion returns a diff that replaces the finding's lines, and their replacement. Both are empty if the code
// is unusable: it changes nothing, breaks the file's syntax, or would show or write a secret or a mask.
func (s *Source) buildSuggestion(finding run.CodeFinding, code string) (diff, replacement string, err error) {
	code = fencedCodePattern().ReplaceAllString(text.NormalizeLineEndings(code), "$1")
	if code == "" || finding.OldLine > 0 || diffPattern().MatchString(code) ||
		text.StripControlCharacters(code) != code {
		return "", "", nil
	}
	data, err := s.readUnmasked(finding.File)
	if err != nil {
		return "", "", err
	}
	// A diff is UTF-8 text whose lines end in LF.
	rawContent := string(data)
	content := strings.ReplaceAll(strings.TrimPrefix(rawContent, "\uFEFF"), "\r\n", "\n")
	if decoded, decodeErr := text.DecodeStrict(data); decodeErr != nil || decoded != content {
		return "", "", nil //nolint:nilerr // The finding is still reported.
	}
	lines := generate.SplitLines(content)
	original := strings.Join(lines[finding.Line-1:finding.EndLine], "\n")
	replacement, isApplicable := replaceQuote(original, finding.Quote, code)
	if !isApplicable || replacement == original {
		return "", "", nil
	}
	patch, err := generate.ApplyEdits(finding.File, rawContent, []generate.Edit{
		{StartLine: finding.Line, RemoveCount: finding.EndLine - finding.Line + 1,
			Insert: strings.Split(replacement, "\n")},
	})
	if err != nil {
		return "", "", err
	}
	patched, _ := text.Decode([]byte(patch.Content)) // The original decoded, and code has no NUL.
	breaksSyntax := syntax.Parse(finding.File, patched).Error != nil && syntax.Parse(finding.File, content).Error == nil
	if breaksSyntax || len(patch.Diff) > maxSuggestionBytes || s.exposesSecret(patch.Diff, content) {
		return "", "", nil
	}
	return patch.Diff, replacement, nil
}

// exposesSecret also compares with the masked file, since a diff may lack the context that identifies a secret.
func (s *Source) exposesSecret(diff, content string) bool {
	if _, maskedCount := secrets.Mask(diff, s.keys...); maskedCount > 0 || len(secrets.FindMasks(diff)) > 0 {
		return true
	}
	masked, _ := secrets.Mask(content, s.keys...)
	maskedLines := strings.Split(masked, "\n")
	for i, line := range strings.Split(content, "\n") {
		if (i >= len(maskedLines) || maskedLines[i] != line) && strings.Contains(diff, line) {
			return true
		}
	}
	return false
}

// replaceQuote returns original, which is whole lines, with code in place of quote. It fails if it cannot tell which
// part of the lines the quote covers.
func replaceQuote(original, quote, code string) (replacement string, isApplicable bool) {
	removeWhitespace := func(s string) string { return strings.Join(strings.Fields(s), "") }
	quote, code = strings.TrimSpace(quote), strings.TrimSpace(code)
	indent, compactOriginal := generate.GetIndent(original), removeWhitespace(original)
	if removeWhitespace(quote) == compactOriginal ||
		removeWhitespace(strings.ReplaceAll("\n"+quote, "\n+", "\n")) == compactOriginal {
		isQuoteVerbatim := strings.Contains(quote, "\n") && strings.Contains(original, quote)
		if !isQuoteVerbatim && isDedented(code, indent) {
			return indentLines(code, indent), true
		}
		return indent + code, true
	}
	before, after, isFound := strings.Cut(original, quote)
	if !isFound || strings.Contains(after, quote) {
		return "", false
	}
	// A model that quotes part of a line may still suggest the whole line.
	if lineStart := strings.TrimSpace(before); lineStart != "" && strings.HasPrefix(code, lineStart) &&
		!strings.HasPrefix(quote, lineStart) {
		before = indent
	}
	if lineEnd := strings.TrimSpace(after); lineEnd != "" && strings.HasSuffix(code, lineEnd) &&
		!strings.HasSuffix(quote, lineEnd) && (before == indent || len(lineEnd) > 1) {
		after = ""
	}
	return before + code + after, true
}

// isDedented reports whether the lines after the first are indented relative to it, and not as in the file. The first
// line's own indentation is unknown, because replies are trimmed.
func isDedented(code, indent string) bool {
	lines := slices.DeleteFunc(strings.Split(code, "\n"), func(line string) bool {
		return strings.TrimSpace(line) == ""
	})
	if len(lines) < 2 || indent == "" {
		return false
	}
	if opensBlock := strings.HasSuffix(lines[0], ":") || strings.HasSuffix(lines[0], "{"); opensBlock &&
		len(generate.GetIndent(lines[1])) <= len(indent) {
		return true
	}
	return slices.ContainsFunc(lines[1:], func(line string) bool { return generate.GetIndent(line) == "" })
}

func indentLines(code, indent string) string {
	lines := strings.Split(code, "\n")
	for i, line := range lines {
		if line != "" {
			lines[i] = indent + line
		}
	}
	return strings.Join(lines, "\n")
}
