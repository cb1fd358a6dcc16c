package security

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/internal/workspace"
	"github.com/conclave/conclave/run"
)

// scanUndecoded scans a document that has no Content, because it has a NUL byte or is too large.
func scanUndecoded(env toolkit.Env, d toolkit.Document) Result {
	err := d.ReadErr
	if errors.Is(err, text.ErrBinary) {
		d.Content, err = readStrings(env, d.Path)
	}
	matches := findSecretMatches(d)
	for i := range matches {
		if matches[i].Identity == "" {
			matches[i].Identity = " " // A key store's fingerprint does not depend on its bytes.
		}
	}
	result := Result{Report: toolkit.NewSkipReport(d.Path, d.ReadErr.Error())}
	switch {
	case err == nil:
		result = Result{Scanned: 1,
			Report: toolkit.NewSkipReport(d.Path, "scanned for secrets only: "+d.ReadErr.Error())}
	case !errors.Is(err, text.ErrBinary):
		message := fmt.Sprintf("This file was not scanned (%v), so it may hold secrets that were not found.", err)
		matches = append(matches, toolkit.Match{Rule: "not-scanned", Severity: run.High, Message: message})
	}
	result.Findings = d.BuildFindings(matches)
	return result
}

// readStrings returns a file's bytes without NULs. It returns text.ErrBinary for media, compressed archives and
// oversized binaries, which are not scanned.
func readStrings(env toolkit.Env, path string) (string, error) {
	const headSize = 8 << 10
	data, err := env.ReadBytes(path, headSize)
	if err != nil {
		return "", err
	}
	isText := isMostlyText(data)
	if !isText && http.DetectContentType(data) != "application/octet-stream" {
		return "", text.ErrBinary
	}
	if len(data) == headSize {
		data, err = env.ReadBytes(path, workspace.MaxFileSize+1)
	}
	switch {
	case err != nil:
		return "", err
	case len(data) <= workspace.MaxFileSize:
		return strings.ReplaceAll(removeNULs(data), "\r\n", "\n"), nil
	case isText:
		return "", workspace.ErrTooLarge
	}
	return "", text.ErrBinary
}

// isMostlyText reports fewer than 2% control characters other than NUL. Compressed data has about 10%.
func isMostlyText(data []byte) bool {
	data = bytes.ReplaceAll(data, []byte{0}, nil)
	printable := slices.DeleteFunc(slices.Clone(data), func(c byte) bool { return c < '\t' || '\r' < c && c < ' ' })
	return 50*(len(data)-len(printable)) <= len(data)
}

// removeNULs drops the NULs that pad UTF-16 and UTF-32 characters. Any other NUL ends a string, so it becomes a space.
func removeNULs(data []byte) string {
	isNUL := func(index int) bool { return 0 <= index && index < len(data) && data[index] == 0 }
	result := make([]byte, 0, len(data))
	for start := 0; start < len(data); {
		end := start
		for isNUL(end) {
			end++
		}
		switch isPadding := (end-start == 1 || end-start == 3) && (isNUL(start-2) || isNUL(end+1)); {
		case end == start:
			result, end = append(result, data[start]), start+1
		case !isPadding:
			result = append(result, ' ')
		}
		start = end
	}
	return string(result)
}
