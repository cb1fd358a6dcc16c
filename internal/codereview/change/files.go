package change

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/snapshot"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// maxTotalFileBytes bounds the text that is masked and compared.
const maxTotalFileBytes = 64 << 20

const narrowingHint = "review fewer commits, or skip files with --exclude"

// comparison is a changed file with the text of both sides.
type comparison struct {
	run.ChangedFile
	oldText, newText string
	// isNewTextMasked is set if the snapshot has masked newText already.
	isNewTextMasked bool
}

func (c *comparison) markSkipped(reason string) {
	c.Status, c.Reason, c.oldText, c.newText = run.FileSkipped, reason, "", ""
}

func computeSnapshotDigest(manifest *snapshot.Manifest) string {
	hash := sha256.New()
	for _, file := range manifest.Files {
		_, _ = fmt.Fprintf(hash, "%s\x00%s\x00%s\x00%s\x00", file.Path, file.Blob, file.SkipReason, file.MaskedText)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

// loadFiles sets the Files and Rules of change. Each size limit is checked before the work that it bounds.
func (l Loader) loadFiles(ctx context.Context, change *run.CodeChange, manifest *snapshot.Manifest) error {
	if err := validateGlobs(l.Options.Exclude); err != nil {
		return err
	}
	entries, err := l.listEntries(ctx, change)
	if err != nil {
		return err
	}
	blobs := l.Repo.NewBlobReader(ctx, "")
	defer blobs.Close()
	comparisons, err := l.readEntries(entries, manifest, blobs)
	if err != nil {
		return err
	}
	// A file's diff is at least as large as the difference between its sides.
	getMinimumSize := func(c comparison) int {
		return max(len(c.newText)-len(c.oldText), len(c.oldText)-len(c.newText))
	}
	if err := checkLimits(comparisons, getMinimumSize); err != nil {
		return err
	}
	l.maskComparisons(comparisons)
	if err := l.computePatches(ctx, comparisons); err != nil {
		return err
	}
	if err := checkLimits(comparisons, func(c comparison) int { return len(c.Patch) }); err != nil {
		return err
	}
	change.Files = make([]run.ChangedFile, len(comparisons))
	for i, compared := range comparisons {
		change.Files[i] = compared.ChangedFile
	}
	change.Rules, err = l.loadRules(ctx, change, blobs)
	return err
}

func (l Loader) readEntries(
	entries []entry, manifest *snapshot.Manifest, blobs *git.BlobReader,
) (comparisons []comparison, err error) {
	newFiles := make(map[string]snapshot.File, len(manifest.Files))
	for _, file := range manifest.Files {
		newFiles[file.Path] = file
	}
	totalBytes := 0
	for _, listed := range entries {
		listed.Path = snapshot.FormatPath(listed.Path, l.Keys)
		listed.OldPath = snapshot.FormatPath(listed.OldPath, l.Keys)
		newFile, isInSnapshot := newFiles[listed.Path]
		hasSameBlob := listed.oldBlob != "" && listed.oldBlob == newFile.Blob
		if hasSameBlob && listed.mayBeUnchanged {
			continue
		}
		compared := comparison{ChangedFile: run.ChangedFile{ReviewedFile: listed.ReviewedFile}}
		compared.Status = run.FilePending
		switch reason := getPathSkipReason(listed, l.Options.Exclude); {
		case reason != "":
			compared.markSkipped(reason)
		case hasSameBlob && listed.Change == run.FileRenamed:
			compared.markSkipped("renamed with no change")
		case hasSameBlob && listed.oldMode != listed.newMode:
			compared.markSkipped("only the file mode changed")
		case listed.isIgnored:
			compared.markSkipped("no longer tracked, and ignored by git")
		case !isInSnapshot && listed.Change != run.FileDeleted:
			// An untracked file is omitted only by design, if it is in Conclave's home.
			compared.markSkipped("not in the checkout, or in Conclave's home")
			compared.Unchecked = listed.newMode != ""
		default:
			if err := compared.readTexts(listed, newFile, blobs); err != nil {
				return nil, fmt.Errorf("read %s: %w", listed.Path, err)
			}
		}
		comparisons, totalBytes = append(comparisons, compared), totalBytes+len(compared.oldText)+len(compared.newText)
		if len(comparisons) > run.MaxChangedFiles {
			return nil, run.Invalid("the change has more than the limit of %d files; review fewer commits, "+
				"or list untracked files in .gitignore", run.MaxChangedFiles)
		}
		if totalBytes > maxTotalFileBytes {
			return nil, run.Invalid("the changed files exceed the limit of 64 MiB; %s", narrowingHint)
		}
	}
	return comparisons, nil
}

// readTexts decodes both sides, or marks the file as skipped. Source code that cannot be read is unchecked.
func (c *comparison) readTexts(listed entry, newFile snapshot.File, blobs *git.BlobReader) (err error) {
	oldSkipReason, newSkipReason := "", newFile.SkipReason
	c.newText, c.isNewTextMasked = newFile.MaskedText, newFile.Blob == ""
	if newFile.Blob != "" && newSkipReason == "" {
		if c.newText, newSkipReason, err = readBlobText(blobs, newFile.Blob); err != nil {
			return err
		}
	}
	// If the old side is not text, the whole new side is shown as added.
	if listed.oldBlob != "" && listed.oldMode != modeSubmodule && newSkipReason == "" {
		if c.oldText, oldSkipReason, err = readBlobText(blobs, listed.oldBlob); err != nil {
			return err
		}
	}
	switch contentSkipReason := getContentSkipReason(listed, c.oldText, c.newText); {
	case newSkipReason != "":
		c.markSkipped(newSkipReason)
		isUnreadable := strings.Contains(newSkipReason, "unreadable") || strings.Contains(newSkipReason, "missing")
		// Encrypted source code is unchecked too, since the change's own .gitattributes can name the filter.
		isOmittedByDesign := strings.Contains(newSkipReason, "link") || strings.Contains(newSkipReason, "submodule")
		c.Unchecked = isUnreadable || isSourceFile(c.Path) && !isOmittedByDesign
	case oldSkipReason != "" && c.Change == run.FileDeleted:
		c.markSkipped(oldSkipReason)
	case contentSkipReason != "":
		c.markSkipped(contentSkipReason)
	}
	return nil
}

func readBlobText(blobs *git.BlobReader, id string) (content, skipReason string, err error) {
	data, err := blobs.Read(id, snapshot.MaxFileBytes+1)
	if err != nil {
		return "", "", err
	}
	if len(data) > snapshot.MaxFileBytes {
		return "", "larger than 2 MiB", nil
	}
	content, decodeErr := text.Decode(data)
	switch isBinary := decodeErr != nil; {
	case isBinary && bytes.HasPrefix(data, []byte("#!")):
		// A shell runs a script that has a NUL byte, and its name may have no extension.
		return "", "a script that is unreadable as text", nil
	case isBinary:
		return "", "a binary file", nil //nolint:nilerr // Undecodable content is a skip reason.
	}
	return strings.ToValidUTF8(content, "\uFFFD"), "", nil
}

// maskComparisons masks whole files, because a diff's markers and gaps would hide a secret of several lines.
func (l Loader) maskComparisons(comparisons []comparison) {
	forEachInParallel(comparisons, func(c *comparison) {
		c.oldText, _ = secrets.Mask(c.oldText, l.Keys...)
		if !c.isNewTextMasked {
			c.newText, _ = secrets.Mask(c.newText, l.Keys...)
		}
	})
}

// checkLimits names the largest files of a change that is too large.
func checkLimits(comparisons []comparison, getSize func(comparison) int) error {
	reviewed := slices.DeleteFunc(slices.Clone(comparisons), func(c comparison) bool {
		return c.Status == run.FileSkipped
	})
	if len(reviewed) > run.MaxReviewedFiles {
		return run.Invalid("the change has %d files to review, and the limit is %d; %s",
			len(reviewed), run.MaxReviewedFiles, narrowingHint)
	}
	slices.SortStableFunc(reviewed, func(a, b comparison) int { return cmp.Compare(getSize(b), getSize(a)) })
	totalBytes, largestPaths := 0, []string{}
	for _, compared := range reviewed {
		totalBytes += getSize(compared)
		if len(largestPaths) < 3 {
			largestPaths = append(largestPaths, compared.Path)
		}
	}
	if totalBytes > run.MaxDiffBytes {
		return run.Invalid("the diff has at least %d bytes, and the limit is 1 MiB; %s (the largest: %s)",
			totalBytes, narrowingHint, strings.Join(largestPaths, ", "))
	}
	return nil
}
