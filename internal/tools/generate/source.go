package generate

import (
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// Source is a successfully parsed source file.
type Source struct {
	// Path is the project-relative path.
	Path string
	// RawContent is the file's bytes, and Text is the decoded content.
	RawContent, Text string
	Lines            []string
	*syntax.File
}

// OpenSource reads and parses a file of the working copy.
func OpenSource(env toolkit.Env, file string) (*Source, error) {
	env.Staged = nil
	content, err := env.Read(file)
	if err != nil {
		return nil, err
	}
	if err := text.ValidateUTF8(content); err != nil {
		return nil, fmt.Errorf("%s: %w", env.Rel(file), err)
	}
	s, err := ParseSource(env.Rel(file), content)
	if err != nil {
		return nil, err
	}
	absolute, err := env.ResolvePath(file)
	if err != nil {
		return nil, err
	}
	rawContent, err := os.ReadFile(absolute)
	s.RawContent = string(rawContent)
	return s, err
}

// ParseSource parses decoded content in the language of path.
func ParseSource(path, content string) (*Source, error) {
	s := &Source{Path: path, RawContent: content, Text: content, Lines: SplitLines(content)}
	if syntax.DetectLanguage(path) == "" {
		return nil, fmt.Errorf("%s is not Go, TypeScript, JavaScript or Python", path)
	}
	switch s.File = syntax.Parse(path, content); {
	case s.Error != nil:
		return nil, fmt.Errorf("%s:%d: syntax error: %s", path, s.Error.Line, s.Error.Message)
	case s.Tree == nil:
		return nil, fmt.Errorf("%s cannot be analysed: %s", path, s.Skipped)
	}
	return s, nil
}

// NewUnsupportedError returns the error of a tool that has no adapter for the language of s.
func (s *Source) NewUnsupportedError() error {
	return fmt.Errorf("%s: this tool does not support %s", s.Path, s.Language)
}

// CheckPatchable returns an error if a patch cannot apply because of the file's encoding or line endings.
func (s *Source) CheckPatchable() error {
	if !utf8.ValidString(s.RawContent) {
		return fmt.Errorf("%s is not UTF-8, so a patch would not apply to it: save it as UTF-8", s.Path)
	}
	if strings.Count(text.NormalizeLineEndings(s.RawContent), "\n") > strings.Count(s.RawContent, "\n") {
		return fmt.Errorf("%s has CR-only line endings, so a patch would not apply to it: convert them to LF or CRLF",
			s.Path)
	}
	return nil
}

// PrefixLines prepends prefix to each line, without trailing whitespace on blank lines.
func PrefixLines(prefix string, lines []string) []string {
	out := make([]string, len(lines))
	for i, line := range lines {
		out[i] = prefix + line
		if strings.TrimSpace(line) == "" {
			out[i] = strings.TrimRight(prefix, " \t")
		}
	}
	return out
}
