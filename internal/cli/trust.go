package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/conclave/conclave/internal/checks/plan"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

func (a *app) newTrustCommand() *cobra.Command {
	revoke, base := false, ""
	var command *cobra.Command
	command = a.newCommand("trust [DIR]", "Let a project run commands, loosen gates and choose where data goes",
		cobra.MaximumNArgs(1),
		func(ctx context.Context, _ *starter.Client, args []string) error {
			directory := append(args, ".")[0]
			settings, err := config.Read(a.home, directory)
			if err != nil {
				return err
			}
			project := settings.Project
			if revoke {
				return a.reportSuccess(project.RevokeTrust(a.home), project.Root+" is no longer trusted.")
			}
			// An unset variable in a CI script must not trust the pull request's own config.
			if command.Flags().Changed("base") && base == "" {
				return run.Invalid("--base is empty: expected a git revision")
			}
			if base = cmp.Or(base, getPullRequestBase()); base == "" {
				err = project.Trust(a.home)
			} else {
				err = a.trustBase(ctx, project, directory, base)
			}
			if err == nil {
				settings, err = config.Read(a.home, directory)
			}
			return a.reportSuccess(err, describeTrust(settings.Project, base))
		})
	command.Flags().BoolVar(&revoke, "revoke", false, "withdraw the trust")
	command.Flags().StringVar(&base, "base", "", "trust the config and baseline of `REF`, so that a change cannot "+
		"loosen them (default: the target branch, in the CI job of a pull request)")
	command.MarkFlagsMutuallyExclusive("revoke", "base")
	return command
}

// getPullRequestBase returns the target branch in a GitHub or GitLab job for a pull request, and otherwise "".
func getPullRequestBase() string {
	return cmp.Or(os.Getenv("GITHUB_BASE_REF"), os.Getenv("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"))
}

// trustBase trusts the config that revision has for directory.
func (a *app) trustBase(ctx context.Context, project config.Project, directory, revision string) error {
	directory, err := filepath.Abs(directory)
	if err != nil {
		return err
	}
	base, err := plan.ReadCommittedConfig(ctx, git.Repo{Dir: directory, Environ: git.GetProcessEnviron()}, revision)
	if err == nil {
		err = base.ValidateRoot(project)
	}
	if err != nil {
		return err
	}
	return project.TrustBase(a.home, base.Commit, base.Source)
}

func describeTrust(project config.Project, base string) string {
	message := "Trusted " + project.Root + ", until its " + config.ProjectFile + " changes."
	if base != "" {
		message = fmt.Sprintf("Trusted %s with the config and baseline of %s (%.12s).", project.Root, base,
			project.BaseCommit)
	}
	message += " Its tests may now be run"
	if len(project.Risky) > 0 {
		message += ", and these settings apply: " + strings.Join(project.Risky, ", ")
	}
	return message + "."
}
