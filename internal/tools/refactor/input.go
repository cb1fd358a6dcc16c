package refactor

import (
	"errors"
	"fmt"
	"strings"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/spec"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

func loadSource(env toolkit.Env, in spec.SourceArguments) (*generate.Source, error) {
	if in.Code == "" {
		if in.FilePath == "" {
			return nil, fmt.Errorf("%w: code or filePath is required", toolkit.ErrInvalidArguments)
		}
		return generate.OpenSource(env, in.FilePath)
	}
	if in.FilePath != "" {
		if _, err := env.ResolvePath(in.FilePath); err != nil {
			return nil, err
		}
		inlineSource, err := parseSource(env.Rel(in.FilePath), in.Code)
		// Prefer the file on disk, because the diff must match its line endings.
		if saved, openErr := generate.OpenSource(env, in.FilePath); err == nil && openErr == nil &&
			saved.Text == inlineSource.Text {
			return saved, nil
		}
		return inlineSource, err
	}
	failures := []error{errors.New("code is not valid in any supported language")}
	for _, name := range []string{"snippet.go", "snippet.py", "snippet.ts", "snippet.tsx"} {
		s, err := parseSource(name, in.Code)
		if err == nil {
			return s, nil
		}
		failures = append(failures, err)
	}
	return nil, fmt.Errorf("%w: %w", toolkit.ErrInvalidArguments, errors.Join(failures...))
}

func parseSource(path, saved string) (*generate.Source, error) {
	content, err := text.Decode([]byte(saved))
	if err != nil {
		return nil, err
	}
	prefix := ""
	if getPrefix := adapters[syntax.DetectLanguage(path)].getSnippetPrefix; getPrefix != nil {
		prefix = getPrefix(content)
	}
	s, err := generate.ParseSource(path, prefix+content)
	if err != nil {
		return nil, err
	}
	s.RawContent, s.Lines[0] = saved, strings.TrimPrefix(s.Lines[0], prefix)
	return s, nil
}
