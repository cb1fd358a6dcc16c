package syntax

import (
	"strings"

	"github.com/conclave/conclave/internal/text"
)

// Conflict is an unresolved merge conflict, or one marker left from it.
type Conflict struct {
	Line, EndLine int
	// IsQuoted is set when the file appears to show the markers on purpose.
	IsQuoted bool
}

const defaultMarkerSize = 7

var (
	// gitMarkerLabel matches what git writes after a marker: a ref, a commit or a stash label.
	gitMarkerLabel = text.NewLazyRegexp(
		`^([\w][\w./:@+-]*|(parent of )?[0-9a-f]{7,64}(\.\.\.| \().*|Updated upstream|Stashed changes)$`,
	)
	conflictTopic = text.NewLazyRegexp(`(?i)conflict|merge|rebase`)
	conflictPath  = text.NewLazyRegexp(`(?i)conflict|merge|rebase|diff|patch`)
)

// FindConflicts lists the conflict markers in a text file. A line of "=" alone
// is never one, since Markdown and reStructuredText underline headings with it.
func FindConflicts(file, content string) []Conflict {
	if !text.ContainsAny(content, "<<<<<<<", ">>>>>>>") {
		return nil
	}
	var conflicts []Conflict
	lines := SplitLines(content)
	isSample := isConflictSample(file, content)
	quotesInFences := IsDocumentation(file) && conflictTopic().MatchString(content)
	var opening marker
	inFence := false
	addUnpaired := func(m marker) {
		// In a deeply quoted email, adjacent lines also start with ">>".
		isEmailQuote := strings.HasPrefix(lines.Line(m.line-1), ">>") || strings.HasPrefix(lines.Line(m.line+1), ">>")
		if m.size == defaultMarkerSize && gitMarkerLabel().MatchString(m.label) && !isEmailQuote {
			conflicts = append(conflicts, Conflict{m.line, m.line, m.isQuoted})
		}
	}
	for i, line := range lines {
		// The two sides of a real conflict may each open or close a fence.
		if opening.size == 0 && isFence(line) {
			inFence = !inFence
		}
		current := parseMarker(line)
		current.line, current.isQuoted = i+1, isSample || quotesInFences && inFence
		switch {
		case current.size == 0:
		case line[0] == '<':
			addUnpaired(opening)
			opening = current
		case current.size == opening.size:
			conflicts = append(conflicts, Conflict{opening.line, current.line, opening.isQuoted})
			opening = marker{}
		default:
			addUnpaired(current)
		}
	}
	addUnpaired(opening)
	return conflicts
}

type marker struct {
	size, line int
	label      string
	isQuoted   bool
}

// parseMarker reads an opening or closing marker. Its size is 0 for any other line.
func parseMarker(line string) marker {
	if line == "" || line[0] != '<' && line[0] != '>' {
		return marker{}
	}
	rest := strings.TrimLeft(line, line[:1])
	size, label := len(line)-len(rest), strings.TrimSpace(rest)
	// Prompts for code-editing models use the same markers around search-and-replace blocks.
	isEditBlock := label == "SEARCH" || label == "REPLACE" || label == "ORIGINAL" || label == "UPDATED"
	isBanner := strings.HasSuffix(label, "<<") || strings.HasSuffix(label, ">>")
	if size < defaultMarkerSize || !strings.HasPrefix(rest, " ") || label == "" || isEditBlock || isBanner {
		return marker{}
	}
	return marker{size: size, label: label}
}

// isFence reports a delimiter of a code block in Markdown or AsciiDoc.
func isFence(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~") || line == "----" || line == "...."
}

// isConflictSample reports a file in which every marker is probably data.
func isConflictSample(file, content string) bool {
	switch getExtension(file) {
	case ".patch", ".diff", ".rej", ".snap", ".golden", ".txtar":
		return true
	}
	if DetectLanguage(file) != "" && Parse(file, content).Tree != nil {
		// The file parses, so its markers are in strings or comments.
		return IsTest(file) || conflictTopic().MatchString(content)
	}
	return isFixture(file) || IsSnippet(file) || (IsTest(file) || IsExample(file)) && conflictPath().MatchString(file)
}
