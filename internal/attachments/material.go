// Package attachments reads attachments and masks the secrets in what a run will send.
package attachments

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/attachments/document"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/workspace"
	"github.com/conclave/conclave/run"
)

// loadTimeout bounds git and directory listing.
const loadTimeout = 2 * time.Minute

// Load moves Files and the diff to Attachments. Relative paths start from dir,
// and when confined none may leave it.
func Load(m *run.Material, dir string, confined bool) error {
	if err := validateEncoding(*m); err != nil || !m.NeedsProject() {
		return err
	}
	if dir == "" {
		return run.Invalid("files and diff require a projectPath")
	}
	ctx, cancel := context.WithTimeout(context.Background(), loadTimeout)
	defer cancel()
	l := loader{project: workspace.Workspace{Project: dir, Confined: confined}, material: m, seen: map[string]bool{}}
	paths, hasDiff, diffBase := m.Files, m.HasDiff(), m.DiffBase
	m.Files, m.Diff, m.DiffBase = nil, false, ""
	for _, path := range paths {
		if err := l.selectPath(ctx, path); err != nil {
			return err
		}
	}
	if hasDiff {
		if err := l.attachDiff(ctx, diffBase); err != nil {
			return err
		}
	}
	if err := l.attachSelected(); err != nil {
		return err
	}
	if len(l.skipped) > 0 {
		m.LoadWarnings = append(slices.Clip(m.LoadWarnings), fmt.Sprintf("Not attached (%s with no readable text): %s.",
			text.Pluralize(len(l.skipped), "file"), summarizeNames(l.skipped)))
	}
	if len(l.emptyNames) > 0 {
		m.LoadWarnings = append(slices.Clip(m.LoadWarnings), "Attached, but empty: "+summarizeNames(l.emptyNames)+".")
	}
	return m.CheckSize()
}

// validateEncoding refuses text that JSON encoding would corrupt, and so hide from the detectors.
func validateEncoding(m run.Material) error {
	if err := text.ValidateUTF8(m.Context); err != nil {
		return run.Invalid("the context: %v", err)
	}
	for _, attachment := range m.Attachments {
		if err := text.ValidateUTF8(attachment.Text); err != nil {
			return newAttachError(attachment.Name, err)
		}
	}
	return nil
}

// loader selects every file, and checks the limits, before it reads any in full.
type loader struct {
	project  workspace.Workspace
	material *run.Material
	selected []selectedFile
	// seen holds the names in selected.
	seen map[string]bool
	// textBytes is the size on disk of the selected text files.
	textBytes int64
	skipped   []string
	// emptyNames lists the named files that have no content, as after a failed export.
	emptyNames []string
}

type selectedFile struct {
	name, absolutePath string
	// isNamed is false for a file that a directory or a glob selected.
	isNamed bool
}

// selectPath selects a file, or the files of a directory or a glob.
func (l *loader) selectPath(ctx context.Context, path string) error {
	if path == "" || path == "-" {
		return run.Invalid("attach %q: expected the path of a file or a directory, or a glob", path)
	}
	directory, pattern := splitGlob(l.project, path)
	absolutePath, err := l.project.ResolvePath(directory)
	if err != nil {
		return run.Invalid("attach %v", err)
	}
	if info, err := os.Stat(absolutePath); pattern == "" && (err != nil || !info.IsDir()) {
		if err := l.selectFile(absolutePath, true); err != nil {
			return newAttachError(l.project.Rel(absolutePath), err)
		}
		return nil
	}
	matches, err := listFiles(ctx, absolutePath, pattern, maxListedFiles)
	if err != nil {
		return newAttachError(path, err)
	}
	skippedBefore := len(l.skipped)
	for _, match := range matches {
		name := l.project.Rel(match)
		// Links are not followed: one in a cloned repository could point at any of the user's files.
		if info, err := os.Lstat(match); err == nil && !info.Mode().IsRegular() {
			l.skipped = append(l.skipped, name+" (link, submodule or special file)")
		} else if err := l.selectFile(match, false); errors.Is(err, errUnsupported) {
			l.skipped = append(l.skipped, name)
		} else if err != nil {
			return run.Invalid("attach %s: %s: %v", path, name, err)
		}
	}
	switch len(matches) {
	case 0:
		return run.Invalid("attach %s: no such file, or git ignores every match", path)
	case len(l.skipped) - skippedBefore:
		return run.Invalid("attach %s: %v; skipped every match: %s", path, errUnsupported,
			summarizeNames(l.skipped[skippedBefore:]))
	}
	return nil
}

func (l *loader) selectFile(absolutePath string, isNamed bool) error {
	name := l.project.Rel(absolutePath)
	if l.seen[name] {
		return nil
	}
	header, size, err := readFile(absolutePath, headerBytes)
	if err != nil {
		return err
	}
	fileFormat, err := detectFormat(name, header)
	if err != nil {
		return err
	}
	if err := checkFileSize(fileFormat, size); err != nil {
		return err
	}
	if fileFormat == formatText {
		l.textBytes += size
	}
	l.seen[name], l.selected = true, append(l.selected, selectedFile{name, absolutePath, isNamed})
	switch {
	case len(l.selected)+len(l.material.Attachments) > run.MaxFiles:
		return fmt.Errorf("too many files are attached, and the limit is %d; select fewer", run.MaxFiles)
	case l.textBytes > maxEncodedBytes:
		return fmt.Errorf("the input is too large: over %d bytes, and the limit is 1 MiB; select fewer files",
			maxEncodedBytes)
	}
	return nil
}

func (l *loader) attachSelected() error {
	for _, file := range l.selected {
		data, _, err := readFile(file.absolutePath, MaxDocumentBytes+1)
		if err != nil {
			return newAttachError(file.name, err)
		}
		attachment, err := extractAttachment(file.name, data)
		if !file.isNamed && (errors.Is(err, errUnsupported) || errors.Is(err, document.ErrNoText)) {
			l.skipped = append(l.skipped, file.name)
			continue
		}
		if err != nil {
			return newAttachError(file.name, err)
		}
		if file.isNamed && len(data) == 0 {
			l.emptyNames = append(l.emptyNames, file.name)
		}
		l.material.Attachments = append(l.material.Attachments, attachment)
		if err := l.material.CheckSize(); err != nil {
			return err
		}
	}
	if len(l.material.Attachments) == 0 {
		return run.Invalid("attach %s: no file has extractable text", summarizeNames(l.skipped))
	}
	return nil
}

// readFile returns at most maxBytes of a regular file, and its size. Its errors do not repeat the path.
func readFile(path string, maxBytes int64) (data []byte, size int64, err error) {
	defer func() {
		if pathError, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathError.Err
		}
	}()
	// Stat comes first because opening a named pipe would block.
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, errors.New("not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	data, err = io.ReadAll(io.LimitReader(file, maxBytes))
	return data, info.Size(), err
}

// summarizeNames lists the first names, and counts the rest.
func summarizeNames(names []string) string {
	const maxNameCount = 20
	if len(names) <= maxNameCount {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNameCount], ", "), len(names)-maxNameCount)
}
