package plan

import (
	"context"
	"os"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/internal/i18n"
	"github.com/conclave/conclave/internal/workspace"
	"github.com/conclave/conclave/run"
)

// ResolveScope rejects files that are missing or outside the project, and resolves scope.BaseRef to the merge base.
func ResolveScope(ctx context.Context, scope *run.Scope, repo git.Repo) (err error) {
	project := workspace.Workspace{Project: repo.Dir, Confined: !scope.Unconfined}
	files := make([]string, len(scope.Files))
	for i, file := range scope.Files {
		absolute, err := project.ResolvePath(file)
		if err != nil {
			return run.Invalid("%v", err)
		}
		if _, err := os.Stat(absolute); err != nil || file == "" {
			return run.Invalid("file %q not found in %s", project.Rel(file), repo.Dir)
		}
		files[i] = project.Rel(file)
	}
	scope.Files = files
	if scope.BaseRef != "" {
		scope.BaseRef, err = repo.FindMergeBase(ctx, scope.BaseRef)
	}
	return err
}

// SelectStagedFiles scopes a pre-commit check without files or a base to the staged changes. If nothing is staged and
// isExplicit is false, a check outside a hook covers the whole project.
func SelectStagedFiles(ctx context.Context, request *run.CheckRequest, repo git.Repo, isExplicit bool) error {
	if request.Workflow != config.PreCommit || len(request.Files) > 0 || request.BaseRef != "" ||
		request.Staged != nil {
		return nil
	}
	l := i18n.Language(request.Language)
	staged, skippedPaths, err := repo.ListStagedChanges(ctx)
	switch {
	case !isExplicit && !request.Hook && (err == nil && len(staged.Changes) == 0 || err != nil && !repo.Exists()):
		request.Files = []string{"."}
		request.Warnings = append(request.Warnings, l.Sprintf("Nothing is staged, so the whole project was checked."))
		return nil
	case err != nil:
		return err
	case len(skippedPaths) > 0:
		request.Warnings = append(request.Warnings,
			l.Sprintf("Not checked (links, submodules, or outside the project): %s", l.FormatList(skippedPaths)))
	case len(staged.Changes) == 0:
		request.Warnings = append(request.Warnings, l.Sprintf("No new content is staged, so nothing was checked."))
	}
	request.Staged = staged
	return request.Normalize()
}
