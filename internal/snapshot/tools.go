package snapshot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/conclave/conclave/internal/text"
)

// Names of the tools.
const (
	ToolReadFile   = "read_file"
	ToolSearchCode = "search_code"
	ToolListFiles  = "list_files"
)

// Limits on one call.
const (
	MaxReadLines   = 500
	MaxMatches     = 100
	MaxListedPaths = 200
	// MinResultBytes is the lowest maxBytes that RunTool applies.
	MinResultBytes = 1 << 10

	maxReadLineBytes  = 2000
	maxMatchLineBytes = 240
	maxPatternBytes   = 500
	// maxGlobAlternatives bounds the commas of a glob, since matching is exponential in its {a,b} groups.
	maxGlobAlternatives = 16
	// noticeBytes is reserved for the last line of a result, which says what was omitted.
	noticeBytes = 128
)

// Tool describes a tool to a model.
type Tool struct {
	Name, Description string
	// Parameters is a JSON Schema.
	Parameters json.RawMessage
}

// ListTools returns the tools' definitions.
func ListTools() []Tool {
	return []Tool{
		{ToolReadFile, "Returns numbered lines of a project file, at most 500 in one call.", json.RawMessage(
			`{"type":"object","properties":{"path":{"type":"string","description":"Relative to the project root"},` +
				`"startLine":{"type":"integer"},"endLine":{"type":"integer"}},"required":["path"]}`)},
		{ToolSearchCode, "Returns the project's lines that match a regular expression, with paths and line numbers.",
			json.RawMessage(`{"type":"object","properties":{"pattern":{"type":"string","description":"RE2 syntax"},` +
				`"glob":{"type":"string","description":"Limits the files, such as src/**/*.go"}},` +
				`"required":["pattern"]}`)},
		{ToolListFiles, "Returns the paths of the project's files.", json.RawMessage(
			`{"type":"object","properties":{"glob":{"type":"string","description":"Such as src/** or *.md"}}}`)},
	}
}

// Result is what a model reads after a call.
type Result struct {
	Text string
	// IsError is set if the call was invalid. Text then gives the cause.
	IsError bool
	// Paths lists the files whose lines are in Text.
	Paths []string
}

// argumentError reports a call that the model can correct.
type argumentError struct{ error }

func newArgumentError(format string, args ...any) error {
	return argumentError{fmt.Errorf(format, args...)}
}

// RunTool runs a call, and returns at most maxBytes of masked text. An error is an I/O failure.
func (s *Snapshot) RunTool(ctx context.Context, call Call, maxBytes int) (Result, error) {
	output := &resultBuffer{maxBytes: max(maxBytes, MinResultBytes) - noticeBytes}
	var err error
	switch {
	case call.ParseError != "":
		err = newArgumentError("%s", call.ParseError)
	case call.Tool == ToolReadFile:
		err = s.readLines(ctx, call, output)
	case call.Tool == ToolSearchCode:
		err = s.searchCode(ctx, call, output)
	case call.Tool == ToolListFiles:
		err = s.listPaths(call, output)
	default:
		err = newArgumentError("unknown tool %q; the tools are %s, %s and %s", call.Tool,
			ToolReadFile, ToolSearchCode, ToolListFiles)
	}
	if errors.As(err, &argumentError{}) || IsFileError(err) {
		return Result{Text: "Error: " + truncateText(s.maskText(err.Error()), MinResultBytes/2), IsError: true}, nil
	}
	return Result{Text: strings.TrimSuffix(output.String(), "\n"), Paths: output.paths}, err
}

// resultBuffer collects whole lines, up to maxBytes.
type resultBuffer struct {
	strings.Builder
	maxBytes, lineCount int
	paths               []string
}

// addLine reports whether the line fits. The first line always does, truncated if necessary.
func (b *resultBuffer) addLine(line string) bool {
	if b.lineCount == 0 {
		line = truncateText(line, b.maxBytes-noticeBytes)
	} else if b.Len()+len(line) >= b.maxBytes {
		return false
	}
	b.WriteString(line + "\n")
	b.lineCount++
	return true
}

func (b *resultBuffer) addNotice(format string, args ...any) {
	fmt.Fprintf(b, "["+format+"]", args...)
}

func truncateText(content string, maxBytes int) string {
	if len(content) <= maxBytes {
		return content
	}
	for maxBytes > 0 && !utf8.RuneStart(content[maxBytes]) {
		maxBytes--
	}
	return fmt.Sprintf("%s [%d more bytes]", content[:maxBytes], len(content)-maxBytes)
}

func splitLines(content string) []string {
	if content == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(content, "\n"), "\n")
}

func (s *Snapshot) readLines(ctx context.Context, call Call, output *resultBuffer) error {
	if call.Path == "" {
		return newArgumentError("path is required")
	}
	content, err := s.ReadFile(ctx, call.Path)
	if err != nil {
		return err
	}
	output.paths = []string{call.Path}
	lines := splitLines(content)
	startLine, endLine := max(call.StartLine, 1), len(lines)
	switch {
	case len(lines) == 0:
		output.addNotice("The file is empty.")
		return nil
	case startLine > len(lines):
		return newArgumentError("startLine is %d, and the file has %s", startLine, text.Pluralize(len(lines), "line"))
	case call.EndLine > 0 && call.EndLine < startLine:
		return newArgumentError("endLine %d is before startLine %d", call.EndLine, startLine)
	case call.EndLine > 0:
		endLine = min(call.EndLine, endLine)
	}
	number := startLine
	for number <= endLine && output.lineCount < MaxReadLines &&
		output.addLine(fmt.Sprintf("%d| %s", number, truncateText(lines[number-1], maxReadLineBytes))) {
		number++
	}
	if number <= len(lines) {
		output.addNotice("The file has %d lines. To continue, set startLine to %d.", len(lines), number)
	}
	return nil
}

// matchFiles returns the files that glob selects. A glob with no slash applies at every depth, as in .gitignore,
// and a glob that matches a directory selects its files.
func (s *Snapshot) matchFiles(glob string) ([]File, error) {
	glob = strings.TrimPrefix(path.Clean("./"+strings.TrimSpace(glob)), "./")
	if glob == "." {
		return s.manifest.Files, nil
	}
	if len(glob) > maxPatternBytes || strings.Count(glob, ",") > maxGlobAlternatives || strings.Count(glob, "{") > 3 ||
		strings.Count(glob, "**") > 4 || !doublestar.ValidatePattern(glob) {
		return nil, newArgumentError("glob %q is invalid or too complex", glob)
	}
	// Models write a/**.go for a/**/*.go.
	pattern := strings.ReplaceAll(glob, "**.", "**/*.")
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	var files []File
	for _, file := range s.manifest.Files {
		if strings.HasPrefix(file.Path+"/", glob+"/") || doublestar.MatchUnvalidated(pattern, file.Path) ||
			doublestar.MatchUnvalidated(pattern+"/*/**", file.Path) {
			files = append(files, file)
		}
	}
	return files, nil
}

func (s *Snapshot) listPaths(call Call, output *resultBuffer) error {
	files, err := s.matchFiles(call.Glob)
	if err != nil {
		return err
	}
	if len(files) == 0 {
		output.addNotice("No file matches.")
		return nil
	}
	// A listing that is too long is grouped by directory, at the greatest depth that fits.
	lines := groupPaths(files, maxPathLength)
	for depth := 8; depth > 0 && !fitsResult(lines, output.maxBytes); depth-- {
		grouped := groupPaths(files, depth)
		if len(grouped) == 1 && len(files) > 1 {
			break
		}
		lines = grouped
	}
	for _, line := range lines {
		if output.lineCount == MaxListedPaths || !output.addLine(line) {
			break
		}
	}
	if output.lineCount < len(files) {
		output.addNotice("%d files match. Use a narrower glob to see them all.", len(files))
	}
	return nil
}

func fitsResult(lines []string, maxBytes int) bool {
	return len(lines) <= MaxListedPaths && len(strings.Join(lines, "\n")) < maxBytes
}

// groupPaths lists files, and replaces those with more than depth segments by their directory and a count.
func groupPaths(files []File, depth int) (lines []string) {
	for i := 0; i < len(files); {
		file, count := files[i], 1
		line := file.Path
		if segments := strings.Split(file.Path, "/"); len(segments) > depth {
			directory := strings.Join(segments[:depth], "/") + "/"
			for i+count < len(files) && strings.HasPrefix(files[i+count].Path, directory) {
				count++
			}
			if count > 1 {
				line = fmt.Sprintf("%s (%d files)", directory, count)
			}
		}
		if count == 1 && file.SkipReason != "" {
			line += " (" + file.SkipReason + ")"
		}
		lines, i = append(lines, line), i+count
	}
	return lines
}

func (s *Snapshot) searchCode(ctx context.Context, call Call, output *resultBuffer) error {
	if call.Pattern == "" || len(call.Pattern) > maxPatternBytes {
		return newArgumentError("pattern must have 1 to %d bytes", maxPatternBytes)
	}
	pattern, err := regexp.Compile(call.Pattern)
	if err != nil {
		// Models often search for code such as "open(" without escaping it.
		if pattern, err = regexp.Compile(regexp.QuoteMeta(call.Pattern)); err != nil {
			return argumentError{err}
		}
		output.addLine("[The pattern is not valid RE2, so it was searched as literal text.]")
	}
	files, err := s.matchFiles(call.Glob)
	if err != nil {
		return err
	}
	return s.searchFiles(ctx, files, pattern, output)
}
