package gate

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/run"
)

// ScanFunc runs the security scanner on paths, reading their content through env.
type ScanFunc func(ctx context.Context, env toolkit.Env, paths []string) ([]run.Finding, error)

// FindRemovedSecrets scans the commits since the base for secrets that were added and later
// removed, since a merge publishes those commits too. current holds the working copy's findings.
func (t *Target) FindRemovedSecrets(ctx context.Context, scan ScanFunc, current []run.Finding) ([]run.Finding, error) {
	if !t.hasBase() {
		return nil, nil
	}
	finalChanges, err := t.getChanges()
	if err != nil {
		return nil, err
	}
	commits, err := t.repo.ListCommitsSince(ctx, t.scope.BaseRef)
	if err != nil {
		return nil, err
	}
	var added []addedSecret
	for _, commit := range commits {
		superseded := slices.DeleteFunc(
			commit.Changes,
			func(c run.Change) bool { return c.Blob == finalChanges[c.Path].Blob },
		)
		commitSecrets, err := t.findAddedSecrets(ctx, scan, superseded)
		if err != nil {
			return nil, err
		}
		for _, secret := range commitSecrets {
			secret.Commit = commit.ID
			added = append(added, secret)
		}
	}
	handled, err := t.findHandledSecrets(listValues(added), current)
	if err != nil {
		return nil, err
	}
	reported := map[string]bool{}
	for _, finding := range current {
		reported[finding.Fingerprint] = true
	}
	var removed []run.Finding
	for _, secret := range added {
		isHandled := handled[handledSecret{value: secret.value}] || handled[handledSecret{secret.value, secret.File}]
		if !isHandled && !reported[secret.Fingerprint] {
			reported[secret.Fingerprint] = true
			secret.Message = describeRemovedSecret(secret.Finding)
			removed = append(removed, secret.Finding)
		}
	}
	return removed, nil
}

func describeRemovedSecret(finding run.Finding) string {
	prefix := "Commit " + finding.Commit[:12]
	if finding.Rule == notScannedRule {
		return prefix + ": " + finding.Message
	}
	return prefix + " added a secret here. It was moved or removed later, but the branch's history still has it. " +
		"Revoke it, or rewrite that history before it is pushed."
}

type addedSecret struct {
	run.Finding
	// value is "" for a finding about a whole file.
	value string
}

// findAddedSecrets returns the blocking secrets in one commit's changes that none of its parents has.
func (t *Target) findAddedSecrets(ctx context.Context, scan ScanFunc, changes []run.Change) ([]addedSecret, error) {
	if len(changes) == 0 {
		return nil, nil
	}
	changesByPath, paths := map[string]run.Change{}, []string{}
	for _, change := range changes {
		changesByPath[change.Path], paths = change, append(paths, change.Path)
	}
	env := t.Env
	env.ListStaged = nil
	env.Staged = func(path string) ([]byte, bool, error) { return t.readBlob(changesByPath[path].Blob) }
	findings, err := scan(ctx, env, paths)
	if err != nil {
		return nil, err
	}
	findingsByPath := map[string][]run.Finding{}
	for _, finding := range findings {
		if isSecretFinding(finding) && finding.Severity == run.Critical || finding.Rule == notScannedRule {
			findingsByPath[finding.File] = append(findingsByPath[finding.File], finding)
		}
	}
	var added []addedSecret
	for _, path := range slices.Sorted(maps.Keys(findingsByPath)) {
		document, err := env.ReadDocument(path)
		if err != nil {
			return nil, err
		}
		parents, err := t.readParents(changesByPath[path])
		if err != nil {
			return nil, err
		}
		fileSecrets := findSecretValues(path, document.Content, findingsByPath[path])
		values, inherited := listValues(fileSecrets), map[string]bool{}
		for _, parent := range parents {
			secrets.ForEachOccurrence(parent, values, func(index, _ int) { inherited[values[index]] = true })
		}
		added = append(added, slices.DeleteFunc(fileSecrets, func(s addedSecret) bool { return inherited[s.value] })...)
	}
	return added, nil
}

func isSecretFinding(finding run.Finding) bool { return strings.HasPrefix(finding.Rule, "secret/") }

// listValues returns the non-empty values of added.
func listValues(added []addedSecret) (values []string) {
	for _, secret := range added {
		if secret.value != "" {
			values = append(values, secret.value)
		}
	}
	return values
}

// findSecretValues extracts from content the secret value of each finding, because findings never store it.
func findSecretValues(path, content string, findings []run.Finding) (found []addedSecret) {
	type location struct {
		line int
		rule string
	}
	valuesByLocation := map[location][]string{}
	line, offset := 1, 0
	for _, secret := range secrets.Find(path, content) {
		line, offset = line+strings.Count(content[offset:secret.Start], "\n"), secret.Start
		key := location{line, "secret/" + secret.Rule}
		valuesByLocation[key] = append(valuesByLocation[key], content[secret.Start:secret.End])
	}
	findingsByLocation := map[location][]run.Finding{}
	for _, finding := range findings {
		key := location{finding.Line, finding.Rule}
		findingsByLocation[key] = append(findingsByLocation[key], finding)
	}
	lines := syntax.SplitLines(content)
	for _, finding := range findings {
		key := location{finding.Line, finding.Rule}
		values, candidates := valuesByLocation[key], findingsByLocation[key]
		if len(values) == 0 {
			found = append(found, addedSecret{finding, strings.TrimSpace(lines.Line(finding.Line))})
		} else if candidates != nil {
			// A finding has no column, so a line's findings are paired with its values in order.
			for index, value := range values {
				found = append(found, addedSecret{candidates[min(index, len(candidates)-1)], value})
			}
			delete(findingsByLocation, key)
		}
	}
	return found
}

// handledSecret is a secret that the final version reports or suppresses. A non-empty path restricts the entry to
// secrets that the history added to the same file.
type handledSecret struct{ value, path string }

// findHandledSecrets returns the values that a changed file still has on a line with a finding or a suppression
// comment. An occurrence that no rule matches does not exempt the commit that added the value.
func (t *Target) findHandledSecrets(values []string, current []run.Finding) (map[handledSecret]bool, error) {
	changes, err := t.getChanges()
	if err != nil || len(values) == 0 {
		return nil, err
	}
	findingsByPath := map[string][]run.Finding{}
	for _, finding := range current {
		if isSecretFinding(finding) {
			findingsByPath[finding.File] = append(findingsByPath[finding.File], finding)
		}
	}
	handled := map[handledSecret]bool{}
	for path := range changes {
		content, err := t.readChangedFile(path)
		if err != nil {
			return nil, err
		}
		// coversAnyPath has an entry for each handled line. It is false where a classifier lowered the severity.
		coversAnyPath := map[int]bool{}
		for _, finding := range findingsByPath[path] {
			coversAnyPath[finding.Line] = coversAnyPath[finding.Line] || finding.Severity == run.Critical
		}
		for _, comment := range findSuppressionComments(content) {
			coversAnyPath[comment.line] = true
			if comment.coversNextLine {
				coversAnyPath[comment.line+1] = true
			}
		}
		if len(coversAnyPath) == 0 {
			continue
		}
		lineStarts := []int{0}
		for line := range strings.Lines(content) {
			lineStarts = append(lineStarts, lineStarts[len(lineStarts)-1]+len(line))
		}
		secrets.ForEachOccurrence(content, values, func(index, offset int) {
			line, _ := slices.BinarySearch(lineStarts, offset+1)
			if isGlobal, isHandled := coversAnyPath[line]; isGlobal {
				handled[handledSecret{value: values[index]}] = true
			} else if isHandled {
				handled[handledSecret{values[index], path}] = true
			}
		})
	}
	return handled, nil
}
