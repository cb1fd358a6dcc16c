package attachments_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/attachments"
	"github.com/conclave/conclave/internal/attachments/document/documenttest"
	"github.com/conclave/conclave/internal/testutil/gitrepo"
	"github.com/conclave/conclave/run"
)

const (
	pngContent         = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"
	windows1252Content = "M\xF3vil: 612345678\n"
)

func writeFiles(t *testing.T, directory string, files map[string]string) {
	gitrepo.Repo{T: t, Dir: directory}.WriteFiles(files)
}

func runGit(t *testing.T, directory string, args ...string) {
	gitrepo.Repo{T: t, Dir: directory}.RunGit(args...)
}

// newRepository commits files, if there are any.
func newRepository(t *testing.T, files map[string]string) string {
	t.Setenv("HOME", t.TempDir())
	directory := gitrepo.New(t, t.TempDir()).Dir
	if len(files) > 0 {
		commitFiles(t, directory, files)
	}
	return directory
}

func commitFiles(t *testing.T, directory string, files map[string]string) {
	writeFiles(t, directory, files)
	runGit(t, directory, "add", ".")
	runGit(t, directory, "commit", "-qm", "commit")
}

func listNames(m run.Material) (names []string) {
	for _, attachment := range m.Attachments {
		names = append(names, attachment.Name)
	}
	return names
}

func TestLoadSelectsFiles(t *testing.T) {
	files := map[string]string{
		".gitignore": "build/\n*.log\n", "main.go": "a", "pkg/a.go": "b", "pkg/sub/b.go": "c", "pkg/notes.md": "BMW",
		"pkg/debug.log": "d", "build/out.go": "e", "app/[id]/page.tsx": "f",
	}
	plainDirectory := t.TempDir()
	writeFiles(t, plainDirectory, files)
	for kind, directory := range map[string]string{"repository": newRepository(t, files),
		"plain directory": plainDirectory} {
		for paths, expected := range map[string]string{
			".":                         ".gitignore app/[id]/page.tsx main.go pkg/a.go pkg/notes.md pkg/sub/b.go",
			"**/*.go":                   "main.go pkg/a.go pkg/sub/b.go",
			"pkg/*.go":                  "pkg/a.go",
			"*/*/*.{go,tsx}":            "app/[id]/page.tsx pkg/sub/b.go",
			"pkg/sub pkg/sub/b.go":      "pkg/sub/b.go",
			"app/[id]/page.tsx":         "app/[id]/page.tsx",
			"app/[id]/*.tsx":            "app/[id]/page.tsx",
			"build pkg/debug.log":       "build/out.go pkg/debug.log",
			directory + "/pkg/**/b*.go": "pkg/sub/b.go",
		} {
			m := run.Material{Files: strings.Fields(paths)}
			require.NoError(t, attachments.Load(&m, directory, true), "%s: %s", kind, paths)
			assert.Equal(t, strings.Fields(expected), listNames(m), "%s: %s", kind, paths)
			assert.False(t, m.NeedsProject())
			assert.Empty(t, m.LoadWarnings)
		}
	}
}

func TestLoadReportsOmissions(t *testing.T) {
	directory, outside := t.TempDir(), t.TempDir()
	writeFiles(t, outside, map[string]string{"private.txt": "private"})
	docx := documenttest.BuildDOCX(t, documenttest.FormatParagraph("Spec")+"<blip/>", nil)
	writeFiles(t, directory, map[string]string{"empty.txt": "", "logo.png": pngContent, "spec.docx": string(docx)})
	require.NoError(t, os.Symlink(filepath.Join(outside, "private.txt"), filepath.Join(directory, "link.txt")))

	m := run.Material{Files: []string{"empty.txt", "."}}
	require.NoError(t, attachments.Load(&m, directory, false))
	var masker attachments.Masker
	masker.MaskMaterial(&m)
	assert.Equal(t, []run.Attachment{{Name: "empty.txt"}, {Name: "spec.docx", Text: "Spec\n[image, not included]\n"}},
		m.Attachments)
	assert.Equal(t, []string{
		"Not attached (2 files with no readable text): link.txt (link, submodule or special file), logo.png.",
		"Attached, but empty: empty.txt.",
		"Not read in spec.docx: 1 image.",
	}, masker.Warnings)
}

func TestLoadRefusals(t *testing.T) {
	root := t.TempDir()
	directory := filepath.Join(root, "project")
	files := map[string]string{
		"../outside/private.txt": "private", "images/logo.png": pngContent, "legacy/notes.txt": windows1252Content,
		"large.txt": strings.Repeat("a", 2<<20), "old.doc": "\xD0\xCF\x11\xE0\x00",
		"bomb.docx": string(documenttest.BuildDOCX(t, documenttest.FormatParagraph(strings.Repeat("a", 2<<20)), nil)),
	}
	// Reading any of these would fail on its encoding, so the size and count errors show that none was read.
	for i := range run.MaxFiles + 1 {
		files[fmt.Sprintf("many/%d.txt", i)] = windows1252Content
	}
	for i := range 5 {
		files[fmt.Sprintf("heavy/%d.txt", i)] = windows1252Content + strings.Repeat("a", 1<<20)
	}
	writeFiles(t, directory, files)
	require.NoError(t, os.Symlink(filepath.Join(root, "outside"), filepath.Join(directory, "link")))
	for path, expected := range map[string]string{
		"images/logo.png":  "unsupported format: image (image/png)",
		"images":           "skipped every match: images/logo.png",
		"legacy/notes.txt": "attach legacy/notes.txt: invalid UTF-8 (byte 0xF3 on line 1), probably a legacy encoding such as Windows-1252; save it as UTF-8",
		"legacy":           "attach legacy/notes.txt: invalid UTF-8",
		"old.doc":          "legacy or password-protected Office file",
		"large.txt":        "the limit is 1 MiB",
		"bomb.docx":        "exceeds the size limit of 1 MiB",
		"many":             "too many files",
		"heavy":            "the input is too large",
		"missing.txt":      "no such file",
		"**/*.rs":          "no such file",
		"[":                "not a valid glob",
		"-":                "expected the path",
		"":                 "expected the path",
		"../outside":       "outside the project",
		"../outside/*.txt": "outside the project",
		"../*/private.txt": "outside the project",
		"link/*.txt":       "outside the project",
		"link":             "outside the project",
		"*/private.txt":    "no such file",
	} {
		err := attachments.Load(&run.Material{Files: []string{path}}, directory, true)
		assert.ErrorContains(t, err, expected, path)
		assert.True(t, run.IsInvalid(err), path)
	}
	assert.ErrorContains(t, attachments.Load(&run.Material{Context: windows1252Content}, directory, true),
		"invalid UTF-8")
}

func TestLoadDoesNotFollowTrackedDirectoryLink(t *testing.T) {
	directory, outside := newRepository(t, map[string]string{"a.txt": "a", "data/private.txt": "tracked"}), t.TempDir()
	writeFiles(t, outside, map[string]string{"private.txt": "private"})
	require.NoError(t, os.RemoveAll(filepath.Join(directory, "data")))
	require.NoError(t, os.Symlink(outside, filepath.Join(directory, "data")))

	m := run.Material{Files: []string{"."}}
	require.NoError(t, attachments.Load(&m, directory, true))
	assert.Equal(t, []string{"a.txt"}, listNames(m))
}
