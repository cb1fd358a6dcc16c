package participants

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

var (
	codeFileName = text.NewLazyRegexp(
		`(?i)(\.(go|py|pyi|[cm]?[jt]sx?|vue|svelte|java|kts?|scala|groovy|gradle|[ch](pp|xx)?|cc|cs|fs|rs|swift|mm?|` +
			`rb|php|pl|lua|r|jl|dart|exs?|erl|hs|ml|clj|zig|sol|sh|bash|zsh|ps1|sql|tf|proto|s?css|diff|patch)|^(dockerfile|makefile))$`,
	)
	hunkHeader = text.NewLazyRegexp(`^@@ -\d+(?:,\d+)? \+(\d+)(?:,(\d+))? @@`)
	diffHeader = text.NewLazyRegexp(`(?m)^(?:diff --git |--- .*\n\+\+\+ .*\n@@ )`)
	codeLine   = text.NewLazyRegexp(
		`[;{}]$|\):$|^(?:func|def|class|import|package|return|const|let|var|fn|#include) |^[\w.\[\]]+ :?= |^[\w.]+\(.*\)$`,
	)
)

// sampleBytes bounds how much of a text is inspected to classify it.
const sampleBytes = 8 << 10

func isDiff(content string) bool {
	return diffHeader().MatchString(content[:min(len(content), sampleBytes)])
}

// IsSourceCode reports whether a text is source code or a diff. If name has no extension, content is inspected.
func IsSourceCode(name, content string) bool {
	if codeFileName().MatchString(path.Base(name)) {
		return true
	}
	if path.Ext(name) != "" {
		return false
	}
	lineCount, codeLineCount := 0, 0
	for line := range strings.Lines(content[:min(len(content), sampleBytes)]) {
		if line = strings.TrimSpace(line); line != "" {
			lineCount++
		}
		if codeLine().MatchString(line) {
			codeLineCount++
		}
	}
	return isDiff(content) || codeLineCount >= 3 && 3*codeLineCount >= lineCount
}

// IsMostlySourceCode reports whether source code makes up at least half of the bytes that a request gives.
func IsMostlySourceCode(request *run.Deliberation) bool {
	codeBytes, otherBytes := 0, 0
	for _, attachment := range slices.Concat(request.Attachments, []run.Attachment{{Text: request.Context}}) {
		if IsSourceCode(attachment.Name, attachment.Text) {
			codeBytes += len(attachment.Text)
		} else {
			otherBytes += len(attachment.Text)
		}
	}
	return codeBytes > 0 && codeBytes >= otherBytes || IsSourceCode("", request.Question)
}

// NumberLines prefixes each line with "N|". In a diff, N is the line in the new file, and other lines have no N.
func NumberLines(content string) string {
	var numbered strings.Builder
	inDiff := isDiff(content)
	lineNumber, hunkLinesLeft := 1, 0
	for line := range strings.Lines(content) {
		isInNewFile := !inDiff || hunkLinesLeft > 0 && line[0] != '-' && line[0] != '\\'
		if isInNewFile {
			numbered.WriteString(strconv.Itoa(lineNumber))
			lineNumber++
			hunkLinesLeft--
		} else if match := hunkHeader().FindStringSubmatch(line); match != nil {
			lineNumber, _ = strconv.Atoi(match[1])
			hunkLinesLeft = 1
			if match[2] != "" {
				hunkLinesLeft, _ = strconv.Atoi(match[2])
			}
		}
		numbered.WriteByte('|')
		numbered.WriteString(line)
	}
	return numbered.String()
}
