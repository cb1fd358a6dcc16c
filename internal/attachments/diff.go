package attachments

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

const diffHeaderPrefix = "diff --git "

var errDiffTooLarge = errors.New("diff too large: the limit is 1 MiB; choose a later base, or attach single files")

// attachDiff attaches the working copy's changes since HEAD, or since the merge base with base.
func (l *loader) attachDiff(ctx context.Context, base string) error {
	name, emptyReason := "uncommitted.diff", "there are no uncommitted changes; give a base revision to include commits"
	if base != "" {
		name = "since-" + strings.ReplaceAll(base, "/", "-") + ".diff"
		emptyReason = fmt.Sprintf("there are no changes since the merge base with %q", base)
	}
	patch, err := l.readDiff(ctx, base)
	if err == nil && patch == "" {
		err = errors.New(emptyReason)
	}
	if err == nil {
		err = l.inspectPatch(patch)
	}
	if err != nil {
		return newAttachError("the diff", err)
	}
	patch = strings.ReplaceAll(patch, "\r\n", "\n")
	l.material.Attachments = append(l.material.Attachments, run.Attachment{Name: name, Text: patch})
	return l.material.CheckSize()
}

// readDiff covers the whole repository, or only the project directory when confined.
func (l *loader) readDiff(ctx context.Context, base string) (string, error) {
	directory := l.project.Project
	if !newRepo(directory).Exists() {
		return "", fmt.Errorf("%s is not in a git repository", directory)
	}
	commit, err := resolveDiffBase(ctx, directory, base)
	if err == nil && !l.project.Confined {
		directory, err = newRepo(directory).RunGit(ctx, "rev-parse", "--show-toplevel")
	}
	if err != nil {
		return "", err
	}
	// These options override config that would run a program or change the format.
	patch, err := runGit(ctx, directory, maxEncodedBytes, "diff", "--no-ext-diff", "--no-textconv", "--no-color",
		"--src-prefix=a/", "--dst-prefix=b/", "--find-renames", "--submodule=short", "--relative", commit, "--")
	if errors.Is(err, errOutputTooLarge) {
		return "", errDiffTooLarge
	}
	if err != nil {
		return "", err
	}
	untrackedPaths, err := listUntrackedPaths(ctx, directory)
	if err != nil {
		return "", err
	}
	var combined strings.Builder
	combined.WriteString(patch)
	for _, name := range untrackedPaths {
		filePatch, err := formatNewFile(directory, name)
		if err != nil {
			return "", fmt.Errorf("untracked file %s: %w", name, err)
		}
		combined.WriteString(filePatch)
		if combined.Len() > maxEncodedBytes {
			return "", errDiffTooLarge
		}
	}
	return combined.String(), nil
}

func resolveDiffBase(ctx context.Context, directory, base string) (string, error) {
	switch {
	case base == "":
		return getHead(ctx, directory)
	case strings.HasPrefix(base, "-"):
		return "", fmt.Errorf("the base %q is not a git revision", base)
	}
	return newRepo(directory).FindMergeBase(ctx, base)
}

// formatNewFile formats an untracked file as a patch. Git would need an index entry or a process for each one.
func formatNewFile(directory, name string) (string, error) {
	path := filepath.Join(directory, name)
	info, err := os.Lstat(path)
	if err != nil {
		return "", err
	}
	mode, content, isText := "100644", "", false
	switch {
	case info.Mode()&os.ModeSymlink != 0:
		mode, isText = "120000", true
		content, err = os.Readlink(path)
	case info.Mode().IsRegular():
		if info.Mode()&0o100 != 0 {
			mode = "100755"
		}
		content, isText, err = readIfText(path)
	}
	if err != nil {
		return "", err
	}
	oldPath, newPath := text.QuotePath("a/"+name), text.QuotePath("b/"+name)
	var patch strings.Builder
	fmt.Fprintf(&patch, "%s%s %s\nnew file mode %s\n", diffHeaderPrefix, oldPath, newPath, mode)
	switch {
	case !isText:
		fmt.Fprintf(&patch, "Binary files /dev/null and %s differ\n", newPath)
	case content != "":
		lines := strings.Split(strings.TrimSuffix(content, "\n"), "\n")
		fmt.Fprintf(&patch, "--- /dev/null\n+++ %s\n@@ -0,0 +1,%d @@\n+%s\n", newPath, len(lines),
			strings.Join(lines, "\n+"))
		if !strings.HasSuffix(content, "\n") {
			patch.WriteString("\\ No newline at end of file\n")
		}
	}
	return patch.String(), nil
}

func readIfText(path string) (content string, isText bool, err error) {
	header, size, err := readFile(path, headerBytes)
	if err != nil {
		return "", false, err
	}
	if fileFormat, err := detectFormat(path, header); err != nil || fileFormat != formatText {
		return "", false, nil //nolint:nilerr // An unsupported format is a binary file in the patch.
	}
	if err := checkFileSize(formatText, size); err != nil {
		return "", false, err
	}
	data, _, err := readFile(path, maxEncodedBytes)
	if err == nil {
		content, err = text.DecodeStrict(data)
	}
	return content, true, err
}

// inspectPatch refuses a file that is not UTF-8, and records the binary files, whose content a patch omits.
func (l *loader) inspectPatch(patch string) error {
	var name string
	for line := range strings.Lines(patch) {
		if paths, isHeader := strings.CutPrefix(line, diffHeaderPrefix); isHeader {
			_, name, _ = strings.CutLast(strings.ReplaceAll(strings.TrimSpace(paths), `"`, ""), " b/")
		}
		if strings.HasPrefix(line, "Binary files ") {
			l.skipped = append(l.skipped, name+" (binary in the diff)")
		}
		if encodingError, isInvalid := errors.AsType[*text.EncodingError](text.ValidateUTF8(line)); isInvalid {
			return fmt.Errorf("%s has invalid UTF-8 (byte 0x%02X), probably a legacy encoding such as Windows-1252; "+
				"convert the file to UTF-8 and commit it, or pipe in `git diff | iconv -f WINDOWS-1252 -t UTF-8`",
				name, encodingError.Byte)
		}
	}
	return nil
}
