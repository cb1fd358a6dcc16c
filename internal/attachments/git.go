package attachments

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/internal/text"
)

var errOutputTooLarge = errors.New("git's output exceeds the size limit")

func newRepo(directory string) git.Repo {
	return git.Repo{Dir: directory, Environ: append(datadir.GetChildEnviron(), "GIT_OPTIONAL_LOCKS=0")}
}

// runGit returns git's output, and kills git once that exceeds maxBytes. Git does not write the index.
func runGit(ctx context.Context, directory string, maxBytes int, args ...string) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	settings := []string{"-c", "core.fsmonitor=false", "-c", "diff.autoRefreshIndex=false", "-c",
		"core.quotePath=false"}
	command := exec.CommandContext(ctx, "git", append(settings, args...)...)
	var stderr strings.Builder
	command.Dir, command.Env, command.Stderr = directory, newRepo(directory).Environ, &stderr
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	output, readErr := io.ReadAll(io.LimitReader(stdout, int64(maxBytes)+1))
	if len(output) > maxBytes {
		cancel()
		_ = command.Wait() // It was killed.
		return "", errOutputTooLarge
	}
	if err := errors.Join(readErr, command.Wait()); err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, text.TruncateLine(stderr.String(), 300))
	}
	return string(output), nil
}

func splitNUL(listing string) []string {
	return strings.FieldsFunc(listing, func(r rune) bool { return r == 0 })
}

// IsRevision reports whether name is a commit in the repository that contains directory.
func IsRevision(ctx context.Context, directory, name string) bool {
	_, err := newRepo(directory).RunGit(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
	return err == nil
}

// getHead returns the commit at HEAD, or the empty tree in a repository that has no commit.
func getHead(ctx context.Context, directory string) (string, error) {
	repo := newRepo(directory)
	if commit, err := repo.RunGit(ctx, "rev-parse", "--verify", "--quiet", "HEAD"); err == nil {
		return commit, nil
	}
	return repo.RunGit(ctx, "hash-object", "-t", "tree", "--stdin")
}

// listUntrackedPaths lists the files below directory that git neither tracks nor ignores.
func listUntrackedPaths(ctx context.Context, directory string) ([]string, error) {
	listing, err := runGit(ctx, directory, maxListingBytes, "ls-files", "-z", "--others", "--exclude-standard")
	return splitNUL(listing), err
}
