package git

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

const defaultRemote = "origin"

// ResolveCommit returns the id of the commit that revision names. A branch that the clone has only as a
// remote-tracking branch is found by its plain name.
func (r Repo) ResolveCommit(ctx context.Context, revision string) (string, error) {
	parseRevision := func(name string) (string, error) {
		return r.RunGit(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
	}
	if commit, err := parseRevision(revision); err == nil {
		return commit, nil
	}
	remotes, err := r.listRemotes(ctx)
	if err != nil {
		return "", run.Invalid("resolve revision %q: %v", revision, err)
	}
	for _, remote := range remotes {
		if commit, err := parseRevision("refs/remotes/" + remote + "/" + revision); err == nil {
			return commit, nil
		}
	}
	if len(remotes) == 0 {
		return "", run.Invalid("revision %q not found in the repository", revision)
	}
	return "", run.Invalid("revision %q not found in this clone. If it is a remote branch, run `%s`",
		revision, r.formatFetchCommand(ctx, remotes, revision))
}

// FindMergeBase returns the best common ancestor of HEAD and revision, which is resolved as by ResolveCommit.
func (r Repo) FindMergeBase(ctx context.Context, revision string) (string, error) {
	// The usual case takes one git process.
	if base, err := r.RunGit(ctx, "merge-base", "--end-of-options", revision, "HEAD"); err == nil {
		return base, nil
	}
	commit, err := r.ResolveCommit(ctx, revision)
	if err != nil {
		return "", err
	}
	base, err := r.RunGit(ctx, "merge-base", commit, "HEAD")
	exitErr, hasExited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return base, nil
	case !hasExited || exitErr.ExitCode() != 1:
		return "", run.Invalid("find the merge base of %q and HEAD: %v", revision, err)
	case r.isShallow(ctx):
		return "", run.Invalid("this shallow clone lacks the merge base of %q and HEAD. Run `git fetch --unshallow`",
			revision)
	}
	return "", run.Invalid("revision %q and HEAD have no common ancestor", revision)
}

// listRemotes returns the names of the remotes, with defaultRemote first.
func (r Repo) listRemotes(ctx context.Context) ([]string, error) {
	listing, err := r.RunGit(ctx, "remote")
	remotes := strings.Fields(listing)
	if index := slices.Index(remotes, defaultRemote); index > 0 {
		remotes[0], remotes[index] = remotes[index], remotes[0]
	}
	return remotes, err
}

func (r Repo) isShallow(ctx context.Context) bool {
	output, _ := r.RunGit(ctx, "rev-parse", "--is-shallow-repository") // The caller reports a broken repository.
	return output == "true"
}

// formatFetchCommand returns the shell command that fetches the branch named by revision, with its history.
func (r Repo) formatFetchCommand(ctx context.Context, remotes []string, revision string) string {
	remote, branch := remotes[0], strings.TrimPrefix(revision, "refs/remotes/")
	if prefix, rest, found := strings.Cut(branch, "/"); found && slices.Contains(remotes, prefix) {
		remote, branch = prefix, rest
	}
	command := "git fetch"
	if r.isShallow(ctx) {
		command += " --unshallow"
	}
	// A single-branch clone stores no remote-tracking branch unless the refspec has a destination.
	refspec := fmt.Sprintf("+refs/heads/%s:refs/remotes/%s/%s", branch, remote, branch)
	return command + " " + text.QuoteShellWord(remote) + " " + text.QuoteShellWord(refspec)
}

// ReadFileAt returns the content of a file in commit. path is slash-separated and relative to Dir. Symlinks inside
// the repository are followed. found is false if commit has no such path.
func (r Repo) ReadFileAt(ctx context.Context, commit, path string) (content []byte, found bool, err error) {
	object := commit + ":" + r.joinPrefix(path)
	if strings.Contains(object, "\n") {
		return nil, false, fmt.Errorf("object name %q contains a line break", object)
	}
	output, err := r.runGitWithInput(ctx, object+"\n", "cat-file", "--batch", "--follow-symlinks")
	if err != nil {
		return nil, false, err
	}
	header, body, _ := strings.Cut(output, "\n")
	if strings.HasSuffix(header, " missing") || strings.HasPrefix(header, "notdir ") {
		// A missing commit has the same header as a missing file.
		if _, err := r.RunGit(ctx, "cat-file", "-e", "--end-of-options", commit+"^{commit}"); err != nil {
			return nil, false, fmt.Errorf("commit %s not found in the repository: %w", commit, err)
		}
		return nil, false, nil
	}
	if fields := strings.Fields(header); len(fields) != 3 || fields[1] != "blob" {
		return nil, false, fmt.Errorf("%s in commit %s is not a regular file of the repository", path, commit)
	}
	return []byte(body), true, nil
}
