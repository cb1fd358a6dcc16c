package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/github"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

var commitIDPattern = text.NewLazyRegexp(`^[0-9a-f]{40}([0-9a-f]{24})?$`)

func (l Loader) resolvePullRequest(ctx context.Context) (change run.CodeChange, err error) {
	number := l.Options.PullRequest
	if l.Options.Post && l.GitHub.Token == "" {
		return change, run.Invalid("--post requires a token in GITHUB_TOKEN or GH_TOKEN")
	}
	repository, remote, err := github.SelectRepository(l.GitHub, l.listRemotes(ctx))
	if err != nil {
		return change, err
	}
	client, err := github.NewClient(l.GitHub, repository)
	if err != nil {
		return change, err
	}
	pull, err := client.GetPullRequest(ctx, number)
	if err != nil {
		return change, github.ClassifyError(err)
	}
	err = cmp.Or(l.fetchCommit(ctx, remote, pull.HeadCommit, fmt.Sprintf("refs/pull/%d/head", number)),
		l.fetchCommit(ctx, remote, pull.BaseCommit, "refs/heads/"+pull.BaseBranch))
	if err != nil {
		return change, err
	}
	mergeBase, err := l.Repo.RunGit(ctx, "merge-base", pull.BaseCommit, pull.HeadCommit)
	if isShallow, _ := l.Repo.RunGit(ctx, "rev-parse", "--is-shallow-repository"); err != nil || isShallow == "true" {
		// A shallow clone may lack the merge base, or find an older common ancestor.
		if reported, reportErr := client.FindMergeBase(ctx, pull); reportErr == nil {
			mergeBase, err = reported, l.fetchCommit(ctx, remote, reported, "")
		} else if err != nil {
			err = github.ClassifyError(reportErr)
		}
	}
	return run.CodeChange{
		Title: fmt.Sprintf("Pull request %d: %s", number, pull.Title), Branch: fmt.Sprint("refs/pull/", number),
		BaseCommit: mergeBase, HeadCommit: pull.HeadCommit, RulesCommit: pull.BaseCommit, Repository: repository,
	}, err
}

// listRemotes puts upstream and origin first: in a clone of a fork, the pull requests are upstream's.
func (l Loader) listRemotes(ctx context.Context) (remotes []github.Remote) {
	listing, _ := l.Repo.RunGit(ctx, "config", "--get-regexp", `^remote\..*\.url$`) // It fails if there are none.
	for line := range strings.Lines(listing) {
		key, url, _ := strings.Cut(strings.TrimSpace(line), " ")
		name := strings.TrimSuffix(strings.TrimPrefix(key, "remote."), ".url")
		remotes = append(remotes, github.Remote{Name: name, URL: url})
	}
	getPriority := func(remote github.Remote) int { return slices.Index([]string{"origin", "upstream"}, remote.Name) }
	slices.SortStableFunc(remotes, func(a, b github.Remote) int { return getPriority(b) - getPriority(a) })
	return remotes
}

// fetchCommit downloads a missing commit through ref, or else by its id. It writes only objects.
func (l Loader) fetchCommit(ctx context.Context, remote, commit, ref string) (err error) {
	if !commitIDPattern().MatchString(commit) {
		return fmt.Errorf("GitHub returned the invalid commit id %q", text.TruncateLine(commit, 80))
	}
	if l.findCommit(ctx, commit) != "" {
		return nil
	}
	repo := l.Repo
	repo.Environ = append(slices.Clip(repo.Environ), "GIT_TERMINAL_PROMPT=0")
	for _, source := range []string{ref, commit} {
		// A colon would name a local ref to update.
		if source == "" || remote == "" || strings.Contains(source, ":") {
			continue
		}
		_, err = repo.RunGit(ctx, "fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--refmap=",
			"--no-recurse-submodules", "--no-auto-gc", "--end-of-options", remote, source)
		if l.findCommit(ctx, commit) != "" {
			return nil
		}
	}
	cause, _ := secrets.Mask(fmt.Sprint(cmp.Or(err, errors.New("no remote has the commit"))), l.Keys...)
	return run.Invalid("cannot fetch commit %.12s of pull request %d: %s", commit, l.Options.PullRequest, cause)
}
