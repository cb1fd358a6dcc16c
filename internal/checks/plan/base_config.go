package plan

import (
	"context"
	"fmt"
	"path"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/internal/memo"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/spec"
	"github.com/conclave/conclave/run"
)

// CommittedConfig is the project config that applies to a directory in a git revision.
type CommittedConfig struct {
	Commit, Source string
	revision       string
	// directory is relative to the repository's root. It is "" if the revision has no config.
	directory string
}

// ReadCommittedConfig returns the nearest config in repo.Dir or its ancestors at the tip of revision. It does not use
// the merge base, which a change can choose.
func ReadCommittedConfig(ctx context.Context, repo git.Repo, revision string) (CommittedConfig, error) {
	commit, err := repo.ResolveCommit(ctx, revision)
	if err != nil {
		return CommittedConfig{}, err
	}
	return readConfigAt(ctx, repo, commit, revision)
}

// configsByCommit avoids starting git in every step of a check.
var configsByCommit = memo.Cache[CommittedConfig]{MaxBytes: 1 << 20,
	Size: func(c CommittedConfig) int { return len(c.Source) }}

// readConfigAt returns the config of repo.Dir in commit. revision is the name of commit in messages.
func readConfigAt(ctx context.Context, repo git.Repo, commit, revision string) (CommittedConfig, error) {
	return configsByCommit.TryGet(repo.Dir, commit+" "+revision, func() (CommittedConfig, error) {
		c := CommittedConfig{Commit: commit, revision: revision}
		// Concurrent runs share this call, so the cancellation of one must not fail the others.
		err := c.readSource(context.WithoutCancel(ctx), repo)
		return c, err
	})
}

func (c *CommittedConfig) readSource(ctx context.Context, repo git.Repo) error {
	prefix := repo.FindPrefix()
	for relative := "."; ; relative = path.Join(relative, "..") {
		content, found, err := repo.ReadFileAt(ctx, c.Commit, path.Join(relative, config.ProjectFile))
		directory := path.Join(prefix, relative)
		if err != nil || !found && directory == "." {
			return err
		}
		if found {
			c.directory = directory
			if c.Source, err = text.Decode(content); err != nil {
				return run.Invalid("%s in %s: %v", config.ProjectFile, c.revision, err)
			}
			return nil
		}
	}
}

// ValidateRoot rejects a project whose root differs from the config's directory. Adding or deleting a config file
// moves the root, which would select other settings.
func (c CommittedConfig) ValidateRoot(project config.Project) error {
	if c.directory == "" || c.directory == path.Clean(git.Repo{Dir: project.Root}.FindPrefix()) {
		return nil
	}
	return run.Invalid("the project's config is %s in %s, but the working copy's project is %s",
		path.Join(c.directory, config.ProjectFile), c.revision, project.Root)
}

// ResolveGatePolicy returns the policy of a check that is compared with revision, or nil if it has none.
func ResolveGatePolicy(ctx context.Context, repo git.Repo, revision string,
	project config.Project) (*run.GatePolicy, error) {
	if commit := project.BaseCommit; commit != "" {
		return &run.GatePolicy{Commit: commit, Revision: fmt.Sprintf("%.12s", commit), IsTrusted: true}, nil
	}
	if revision == "" {
		return nil, nil
	}
	base, err := ReadCommittedConfig(ctx, repo, revision)
	if err != nil {
		return nil, err
	}
	policy := &run.GatePolicy{Commit: base.Commit, Revision: revision}
	if !project.HasConfigSource(base.Source) || base.ValidateRoot(project) != nil {
		head, err := ReadCommittedConfig(ctx, repo, "HEAD")
		if err != nil {
			return nil, err
		}
		policy.UsesLocalConfig = head.Source == base.Source && head.directory == base.directory
	}
	return policy, nil
}

// ValidateGateDefinitions rejects a working copy that moves the project's root, or that redefines a sequence or server
// of request. Unlike a checks setting, neither has a stricter value.
func ValidateGateDefinitions(ctx context.Context, home datadir.Home, repo git.Repo, request *run.CheckRequest,
	settings config.Settings) error {
	if !restrictsConfig(request.Policy, settings.Project) {
		return nil
	}
	base, err := readConfigAt(ctx, repo, request.Policy.Commit, request.Policy.Revision)
	if err != nil {
		return err
	}
	if err := base.ValidateRoot(settings.Project); err != nil {
		return err
	}
	return settings.ValidateBaseDefinitions(home, config.BaseGate{Revision: base.revision, Source: base.Source,
		Workflow: request.Workflow, BuiltinServers: spec.ListServerNames()})
}

// ApplyGatePolicy makes the checks settings at least as strict as those of policy, which may be nil. It returns a
// warning if it changed any.
func ApplyGatePolicy(ctx context.Context, home datadir.Home, repo git.Repo, policy *run.GatePolicy,
	settings *config.Settings) (warnings []string, err error) {
	settings.Policy = policy
	if !restrictsConfig(policy, settings.Project) {
		return nil, nil
	}
	base, err := readConfigAt(ctx, repo, policy.Commit, policy.Revision)
	if err != nil {
		return nil, err
	}
	return settings.RestrictToBase(home, config.BaseGate{Revision: base.revision, Source: base.Source})
}

// restrictsConfig reports whether the project's config can be looser than that of policy.
func restrictsConfig(policy *run.GatePolicy, project config.Project) bool {
	return policy != nil && !policy.UsesLocalConfig && policy.Commit != project.BaseCommit
}
