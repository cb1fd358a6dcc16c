package change

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/codereview"
	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/snapshot"
	"github.com/conclave/conclave/run"
)

// maxRuleBytes bounds the text of all rule files together.
const maxRuleBytes = 128 << 10

func isRuleFile(name string) bool {
	ruleNames := []string{"agents.md", "claude.md", "gemini.md", "review.md", ".cursorrules"}
	name = strings.ToLower(name)
	return slices.Contains(ruleNames, path.Base(name)) || name == ".github/copilot-instructions.md"
}

// loadRules reads the base's rule files that cover a reviewed file. One that cannot be used has a Warning and no Text.
func (l Loader) loadRules(
	ctx context.Context, change *run.CodeChange, blobs *git.BlobReader,
) (rules []run.Attachment, err error) {
	if change.RulesCommit == "" {
		return nil, nil
	}
	entries, err := l.Repo.ListTree(ctx, change.RulesCommit)
	if err != nil {
		return nil, err
	}
	totalBytes, isLoaded := 0, map[string]bool{}
	for _, entry := range entries {
		name, blob := entry.Path, entry.Blob
		if !isRuleFile(name) || entry.Mode == modeSubmodule {
			continue
		}
		rule := run.Attachment{Name: snapshot.FormatPath(name, l.Keys)}
		isCovered := func(file run.ChangedFile) bool {
			return file.Patch != "" && codereview.IsRuleApplicable(rule.Name, file.Path)
		}
		if !slices.ContainsFunc(change.Files, isCovered) {
			continue
		}
		if entry.Mode == modeLink {
			if blob = l.resolveLink(ctx, change, name, blob); blob == "" {
				rule.Warning = fmt.Sprintf("The rule file %s was not used: it is a link to no file of the base.",
					rule.Name)
				rules = append(rules, rule)
				continue
			}
		}
		// CLAUDE.md is often a copy of AGENTS.md, or a link to it.
		copyKey := blob + path.Dir(name)
		if isLoaded[copyKey] {
			continue
		}
		isLoaded[copyKey] = true
		content, skipReason, err := readBlobText(blobs, blob)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", rule.Name, err)
		}
		if totalBytes+len(content) > maxRuleBytes {
			skipReason = "over the limit of 128 KiB for all rule files"
		}
		if skipReason != "" {
			rule.Warning = fmt.Sprintf("The rule file %s was not used: it is %s.", rule.Name, skipReason)
		} else {
			rule.Text, _ = secrets.Mask(content, l.Keys...)
			totalBytes += len(content)
		}
		if rule.Warning != "" || strings.TrimSpace(rule.Text) != "" {
			rules = append(rules, rule)
		}
	}
	return rules, nil
}

// resolveLink returns the blob of the regular file that the link at name points to in the base, or "" if the project
// has none there.
func (l Loader) resolveLink(ctx context.Context, change *run.CodeChange, name, linkBlob string) string {
	target, err := l.Repo.RunGit(ctx, "cat-file", "blob", linkBlob)
	targetPath := path.Join(path.Dir(name), target)
	if err != nil || path.IsAbs(target) || !filepath.IsLocal(targetPath) {
		return ""
	}
	listing, _ := l.Repo.RunGit(ctx, "ls-tree", "--end-of-options", change.RulesCommit, ":(literal)"+targetPath)
	if fields := strings.Fields(listing); len(fields) > 2 && fields[0] != modeLink && fields[1] == "blob" {
		return fields[2]
	}
	return ""
}
