package change

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"golang.org/x/sync/errgroup"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/run"
)

// contextLineCount is more than git's default, because one finder has no tools to read further.
const contextLineCount = 8

// computePatches sets the Patch of each pending file, or skips it if its masked sides are equal. One git process
// compares numbered copies, so that neither the repository's attributes nor a file's name can affect the diff.
func (l Loader) computePatches(ctx context.Context, comparisons []comparison) error {
	directory, err := os.MkdirTemp("", "conclave-diff-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(directory)
	err = errors.Join(os.Mkdir(filepath.Join(directory, "old"), 0o700),
		os.Mkdir(filepath.Join(directory, "new"), 0o700))
	for i := range comparisons {
		switch compared := &comparisons[i]; {
		case compared.Status == run.FileSkipped:
		case compared.oldText == "" && compared.newText == "":
			compared.markSkipped("an empty file")
		case compared.oldText == compared.newText:
			compared.markSkipped("only line endings, the encoding or a masked secret changed")
		case err == nil:
			err = errors.Join(
				os.WriteFile(filepath.Join(directory, "old", strconv.Itoa(i)), []byte(compared.oldText), 0o600),
				os.WriteFile(filepath.Join(directory, "new", strconv.Itoa(i)), []byte(compared.newText), 0o600))
		}
	}
	if err != nil {
		return fmt.Errorf("write the files to compare: %w", err)
	}
	files, err := compareDirectories(ctx, directory)
	if err != nil {
		return err
	}
	for _, file := range files {
		index, err := strconv.Atoi(path.Base(file.NewName))
		if err != nil {
			return fmt.Errorf("unexpected file %q in the output of git diff", file.NewName)
		}
		var patch strings.Builder
		for _, fragment := range file.TextFragments {
			patch.WriteString(fragment.String())
		}
		// Git truncates a hunk's heading at a byte count.
		comparisons[index].Patch = strings.ToValidUTF8(patch.String(), "")
	}
	isMissing := func(c comparison) bool { return c.Status != run.FileSkipped && c.Patch == "" }
	if index := slices.IndexFunc(comparisons, isMissing); index >= 0 {
		return fmt.Errorf("git diff returned no hunk for %s", comparisons[index].Path)
	}
	return nil
}

func compareDirectories(ctx context.Context, directory string) ([]*gitdiff.File, error) {
	repo := git.Repo{Dir: directory, Environ: append(datadir.GetChildEnviron(), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CEILING_DIRECTORIES="+filepath.Dir(directory))}
	_, err := repo.RunGit(ctx, "diff", "--no-index", "--text", "--no-renames", "--no-ext-diff", "--no-textconv",
		"--no-color", "--histogram", fmt.Sprint("--unified=", contextLineCount), "--output=patch", "old", "new")
	// Exit code 1 means that the directories differ.
	if exitErr, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exitErr.ExitCode() != 1) {
		return nil, err
	}
	output, err := os.Open(filepath.Join(directory, "patch"))
	if err != nil {
		return nil, err
	}
	defer output.Close()
	files, _, err := gitdiff.Parse(output)
	if err != nil {
		return nil, fmt.Errorf("parse the output of git diff: %w", err)
	}
	return files, nil
}

func forEachInParallel[T any](items []T, update func(*T)) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range items {
		group.Go(func() error {
			update(&items[i])
			return nil
		})
	}
	_ = group.Wait() // No task fails.
}
