package toolkit

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/conclave/conclave/internal/memo"
	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/workspace"
)

// InspectFiles reads each distinct path and applies process to it in parallel. Results are sorted by path. A read error
// fails the whole call.
func InspectFiles[Out any](ctx context.Context, env Env, paths []string, process func(Document) Out) ([]Out, error) {
	return MapParallel(ctx, env.deduplicatePaths(paths), func(name string) (Out, error) {
		return inspectFile(env, name, process)
	})
}

func (e Env) deduplicatePaths(paths []string) []string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = e.Rel(path)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func inspectFile[Out any](env Env, name string, process func(Document) Out) (out Out, err error) {
	document, err := env.ReadDocument(name)
	if err != nil {
		return out, err
	}
	return process(document), nil
}

// ReadDocument reads a file for analysis. Binary or oversized content is not an error, but sets ReadErr.
func (e Env) ReadDocument(name string) (Document, error) {
	content, err := e.ReadDecoded(name, func(data []byte) (string, error) { return DecodeForAnalysis(name, data) })
	document := Document{Path: name, Content: content}
	switch {
	case errors.Is(err, text.ErrBinary):
		document.ReadErr = text.ErrBinary
	case errors.Is(err, workspace.ErrTooLarge):
		document.ReadErr = workspace.ErrTooLarge
	case err != nil:
		return document, err
	}
	return document, nil
}

// DecodeForAnalysis is text.Decode, except that a source file which is text apart from its
// NUL bytes is decoded without them. Otherwise one NUL would hide the whole file from the checks.
func DecodeForAnalysis(name string, data []byte) (string, error) {
	content, err := text.Decode(data)
	if !errors.Is(err, text.ErrBinary) || syntax.DetectLanguage(name) == "" && !syntax.IsUnsupportedCode(name) {
		return content, err
	}
	data = bytes.ReplaceAll(data, []byte{0}, nil)
	controlCount := 0
	for _, b := range data {
		if b < '\t' || b > '\r' && b < ' ' {
			controlCount++
		}
	}
	// About one byte in ten of compressed or encrypted data is a control character.
	if 50*controlCount >= len(data) {
		return "", err
	}
	return text.Decode(data)
}

// InspectChangedFiles is like InspectFiles, but returns the cached result for a file whose metadata is unchanged.
// process must depend only on the document.
func InspectChangedFiles[Out any](
	ctx context.Context, env Env, paths []string, cache *memo.Cache[Out], process func(Document) Out,
) ([]Out, error) {
	return MapParallel(ctx, env.deduplicatePaths(paths), func(name string) (Out, error) {
		read := func() (Out, error) { return inspectFile(env, name, process) }
		if version := env.GetFileVersion(name); version != "" {
			return cache.TryGet(name, version, read)
		}
		return read()
	})
}
