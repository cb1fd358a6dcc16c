package gate

import (
	"context"
	"maps"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/conclave/conclave/run"
)

// DropFilteredFindings removes the syntax-error and not-scanned findings caused by a git filter's output, such as
// ciphertext, and returns the affected files. Secret findings are kept, because the output is what gets committed.
func (t *Target) DropFilteredFindings(
	ctx context.Context,
	findings []run.Finding,
) (kept []run.Finding, files []string, err error) {
	isUnreadable := func(f run.Finding) bool { return f.Rule == syntaxErrorRule || f.Rule == notScannedRule }
	var candidates []string
	for _, finding := range findings {
		if isUnreadable(finding) && finding.File != "" && filepath.IsLocal(finding.File) {
			candidates = append(candidates, finding.File)
		}
	}
	if len(candidates) == 0 || !t.repo.Exists() {
		return findings, nil, nil
	}
	filters, err := t.repo.GetFilters(ctx, candidates)
	if err != nil {
		return nil, nil, err
	}
	changes, err := t.getChanges()
	if err != nil {
		return nil, nil, err
	}
	configured := map[string]bool{}
	for _, name := range filters {
		if _, isKnown := configured[name]; !isKnown {
			keyPattern := `^filter\.` + regexp.QuoteMeta(name) + `\.(smudge|process)$`
			_, lookupErr := t.repo.RunGit(ctx, "config", "--get-regexp", keyPattern)
			configured[name] = lookupErr == nil
		}
	}
	if err := t.deleteNewFilters(ctx, filters, configured); err != nil {
		return nil, nil, err
	}
	for _, finding := range findings {
		name, isFiltered := filters[finding.File]
		// A configured smudge filter restores the source in the working copy, so its syntax errors are valid.
		isSource := finding.Rule == syntaxErrorRule && changes[finding.File].Blob == "" && configured[name]
		if isFiltered && isUnreadable(finding) && !isSource {
			files = append(files, finding.File)
		} else {
			kept = append(kept, finding)
		}
	}
	slices.Sort(files)
	return kept, slices.Compact(files), nil
}

// deleteNewFilters deletes from filters the paths that have no filter in the policy commit. Without `trust --base`,
// it keeps a filter that is configured in this clone, since a change cannot edit git's config.
func (t *Target) deleteNewFilters(ctx context.Context, filters map[string]string, configured map[string]bool) error {
	checks := t.Env.Checks
	if checks.PolicyCommit == "" || len(filters) == 0 {
		return nil
	}
	baseFilters, err := t.repo.GetFiltersAt(ctx, checks.PolicyCommit, slices.Collect(maps.Keys(filters)))
	maps.DeleteFunc(filters, func(path, name string) bool {
		// Most machines configure Git LFS, whose pointers are recognized by their content.
		hasLocalDriver := !checks.IsPolicyTrusted && configured[name] && name != "lfs"
		return baseFilters[path] == "" && !hasLocalDriver
	})
	return err
}
