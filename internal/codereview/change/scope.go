// Package change resolves a code review's scope in a git repository, and loads the masked diff and the project's
// rules. It changes no ref, index or working file.
package change

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/snapshot"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

const maxTitleLength = 100

// Loader loads the change that Options selects.
type Loader struct {
	// Repo is the project's directory, with git's environment.
	Repo    git.Repo
	Options run.CodeReviewOptions
	GitHub  config.GitHub
	// Keys and HomeDirectory are as in snapshot.Options.
	Keys          []string
	HomeDirectory string
}

// Load returns the change and a snapshot of its new side. If Options.Change is set, its commits are used, and its
// files too unless the project has been edited since they were read.
func (l Loader) Load(ctx context.Context) (change run.CodeChange, manifest *snapshot.Manifest, err error) {
	if !l.Repo.Exists() {
		return change, nil, run.Invalid("code-review requires a git repository, and %s is not in one", l.Repo.Dir)
	}
	l.Repo.Environ = append(slices.Clip(l.Repo.Environ), "GIT_OPTIONAL_LOCKS=0")
	if l.Options.Change != nil {
		change = *l.Options.Change
	} else if change, err = l.resolveScope(ctx); err != nil {
		return change, nil, err
	}
	if change.IndexFile != "" {
		l.Repo.Environ = append(l.Repo.Environ, "GIT_INDEX_FILE="+change.IndexFile)
	}
	options := snapshot.Options{
		Directory: l.Repo.Dir, IsStaged: l.Options.Staged, Commit: change.HeadCommit,
		Keys: l.Keys, HomeDirectory: l.HomeDirectory, Environ: l.Repo.Environ,
	}
	manifest, err = snapshot.Capture(ctx, options)
	// An older git fails on a missing blob instead of reporting it.
	isMissing := func(file snapshot.File) bool { return strings.HasPrefix(file.SkipReason, "missing") }
	if (err != nil || slices.ContainsFunc(manifest.Files, isMissing)) && l.fetchBlobs(ctx, change.HeadCommit) {
		manifest, err = snapshot.Capture(ctx, options)
	}
	if err != nil {
		return change, nil, err
	}
	if digest := computeSnapshotDigest(manifest); digest != change.SnapshotDigest {
		change.SnapshotDigest = digest
		err = l.loadFiles(ctx, &change, manifest)
	}
	return change, manifest, err
}

// fetchBlobs makes a partial clone download the files of commit, as a checkout would. It reports whether it did.
func (l Loader) fetchBlobs(ctx context.Context, commit string) bool {
	emptyTree, err := l.getEmptyTree(ctx)
	if err != nil || commit == "" {
		return false
	}
	_, err = l.Repo.RunGit(ctx, "diff", "--shortstat", "--no-ext-diff", "--no-textconv", "--end-of-options",
		emptyTree, commit, "--")
	return err == nil
}

func (l Loader) getEmptyTree(ctx context.Context) (string, error) {
	return l.Repo.RunGit(ctx, "hash-object", "-t", "tree", "--stdin")
}

func (l Loader) resolveScope(ctx context.Context) (change run.CodeChange, err error) {
	switch options := l.Options; {
	case options.PullRequest != 0:
		change, err = l.resolvePullRequest(ctx)
	case options.Commit != "":
		change, err = l.resolveCommit(ctx)
	case options.BaseRef != "":
		change, err = l.resolveBase(ctx)
	default:
		// A repository with no commit has no HEAD, and every file is new.
		change.BaseCommit = l.findCommit(ctx, "HEAD")
	}
	if err != nil {
		return change, err
	}
	if change.Branch == "" {
		// A detached HEAD has no name, so its reviews share one.
		change.Branch, _ = l.Repo.RunGit(ctx, "symbolic-ref", "--quiet", "HEAD")
	}
	change.Title, _ = secrets.Mask(change.Title, l.Keys...)
	change.Branch, _ = secrets.Mask(change.Branch, l.Keys...)
	change.Title = text.TruncateLine(change.Title, maxTitleLength)
	change.RulesCommit = cmp.Or(change.RulesCommit, change.BaseCommit)
	change.PathPrefix, change.IndexFile = l.Repo.FindPrefix(), l.Repo.GetIndexFile()
	return change, nil
}

// CheckInstructions refuses instructions that are only a revision or a number, if no scope is set. The review would
// read the uncommitted changes, and pass without reading the change that the user meant.
func (l Loader) CheckInstructions(ctx context.Context, instructions string) error {
	options, words := l.Options, strings.Fields(instructions)
	if len(words) != 1 || options.BaseRef != "" || options.Staged || options.Commit != "" || options.PullRequest != 0 {
		return nil
	}
	word := words[0]
	firstRevision, _, _ := strings.Cut(word, "..")
	if l.findCommit(ctx, firstRevision) != "" || l.findCommit(ctx, "origin/"+firstRevision) != "" {
		return run.Invalid("%q is a git revision, not instructions; select it with --base or --commit", word)
	}
	if _, err := strconv.Atoi(strings.TrimPrefix(word, "#")); err == nil {
		return run.Invalid("%q is a number, not instructions; select a pull request with --pr", word)
	}
	return nil
}

// findCommit returns "" if revision does not name a commit of this clone.
func (l Loader) findCommit(ctx context.Context, revision string) string {
	commit, _ := l.Repo.RunGit(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	return commit
}

func (l Loader) resolveBase(ctx context.Context) (change run.CodeChange, err error) {
	base := l.Options.BaseRef
	if change.BaseCommit, err = l.Repo.FindMergeBase(ctx, base); err != nil {
		return change, err
	}
	// The branch's author chooses the merge base, so the rules come from the base's tip.
	change.RulesCommit, err = l.Repo.ResolveCommit(ctx, base)
	return change, err
}

// resolveCommit reads the commit object itself, because git shows a shallow clone's oldest commit with no parent.
func (l Loader) resolveCommit(ctx context.Context) (change run.CodeChange, err error) {
	if change.HeadCommit = l.findCommit(ctx, l.Options.Commit); change.HeadCommit == "" {
		return change, run.Invalid("invalid value %q for --commit: this clone has no such commit", l.Options.Commit)
	}
	object, err := l.Repo.RunGit(ctx, "cat-file", "commit", change.HeadCommit)
	if err != nil {
		return change, err
	}
	header, message, _ := strings.Cut(object, "\n\n")
	subject, _, _ := strings.Cut(message, "\n")
	change.Title = fmt.Sprintf("Commit %.7s: %s", change.HeadCommit, strings.ToValidUTF8(subject, "\uFFFD"))
	if _, parents, hasParent := strings.Cut(header, "\nparent "); hasParent {
		change.BaseCommit, _, _ = strings.Cut(parents, "\n")
		if l.findCommit(ctx, change.BaseCommit) == "" {
			return change,
				run.Invalid("this shallow clone lacks the parent of commit %.12s; run `git fetch --deepen=1`",
					change.HeadCommit)
		}
	}
	return change, nil
}
