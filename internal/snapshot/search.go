package snapshot

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/internal/memo"
	"github.com/conclave/conclave/internal/text"
)

// searchTimeout bounds one search. A model chooses the pattern, and matching time grows with its size.
const searchTimeout = 20 * time.Second

// searchedBlobs lets the seats of a run read each blob once. In a project that exceeds it, concurrent searches still
// share their reads.
var searchedBlobs = memo.Cache[string]{MaxBytes: 64 << 20, Size: func(content string) int { return len(content) }}

func (s *Snapshot) searchFiles(ctx context.Context, files []File, pattern *regexp.Regexp, output *resultBuffer) error {
	// Other searches wait for this reader's blobs, so its cancellation must not fail a read.
	blobs := s.newBlobReader(context.WithoutCancel(ctx))
	defer blobs.Close()
	matchCount, deadline := 0, time.Now().Add(searchTimeout)
	filter := newLiteralFilter(pattern)
	for index, file := range files {
		if err := ctx.Err(); err != nil {
			return err
		}
		if time.Now().After(deadline) {
			output.addNotice("The search timed out after %d of %d files. Use a narrower glob.", index, len(files))
			return nil
		}
		content, err := s.readSharedContent(blobs, file)
		if IsFileError(err) {
			continue
		}
		if err != nil {
			return err
		}
		if !filter.mayMatch(content) {
			continue
		}
		// Only the files that match are masked, which is much slower than matching.
		lines := splitLines(content)
		if !slices.ContainsFunc(lines, pattern.MatchString) {
			continue
		}
		for i, maskedLine := range splitLines(s.maskContent(file, content)) {
			offset := findMatchOutsideSecrets(pattern, lines[min(i, len(lines)-1)], maskedLine)
			if offset < 0 {
				continue
			}
			line := fmt.Sprintf("%s:%d| %s", file.Path, i+1, formatExcerpt(maskedLine, offset))
			if matchCount == MaxMatches || !output.addLine(line) {
				output.addNotice("More lines match. Use a narrower pattern or glob.")
				return nil
			}
			output.paths = slices.Compact(append(output.paths, file.Path))
			matchCount++
		}
	}
	if matchCount == 0 {
		output.addNotice("No line matches in %s.", text.Pluralize(len(files), "file"))
	}
	return nil
}

// readSharedContent is readContent through searchedBlobs.
func (s *Snapshot) readSharedContent(blobs *git.BlobReader, file File) (string, error) {
	if file.Blob == "" || file.SkipReason != "" {
		return readContent(blobs, file)
	}
	return searchedBlobs.TryGet(s.manifest.GitDir, file.Blob,
		func() (string, error) { return readContent(blobs, file) })
}

// findMatchOutsideSecrets returns the offset of a match in maskedLine, or -1. On a line with a secret, only a match
// that does not touch the mask counts. Such a match is also one in line, so whether a line is reported never depends
// on the secret, and a series of patterns cannot recover it.
func findMatchOutsideSecrets(pattern *regexp.Regexp, line, maskedLine string) int {
	if line == maskedLine {
		if match := pattern.FindStringIndex(line); match != nil {
			return match[0]
		}
		return -1
	}
	prefixLength, suffixLength, shorterLength := 0, 0, min(len(line), len(maskedLine))
	for prefixLength < shorterLength && line[prefixLength] == maskedLine[prefixLength] {
		prefixLength++
	}
	for suffixLength < shorterLength && line[len(line)-1-suffixLength] == maskedLine[len(maskedLine)-1-suffixLength] {
		suffixLength++
	}
	for _, match := range pattern.FindAllStringIndex(maskedLine, MaxMatches) {
		if match[1] < prefixLength || match[0] > len(maskedLine)-suffixLength {
			return match[0]
		}
	}
	return -1
}

// formatExcerpt returns the part of a long line that contains offset.
func formatExcerpt(line string, offset int) string {
	if len(line) > maxMatchLineBytes && offset > maxMatchLineBytes/2 {
		line = "… " + strings.ToValidUTF8(line[offset-maxMatchLineBytes/4:], "")
	}
	return truncateText(strings.TrimSpace(line), maxMatchLineBytes)
}
