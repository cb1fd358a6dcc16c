package gate

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/memo"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/security"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/run"
)

// suppression is a comment or config entry that removes findings or lowers their severity.
type suppression struct {
	line          int
	kind, message string
	// identity is equal for two versions of a file that have the same suppression.
	identity string
	// coversNextLine is set for a comment that is alone on its line.
	coversNextLine bool
}

// ListNewSuppressions returns a finding for each suppression that the change adds. Without
// staged content or a base there is no change, and so there are none.
func (t *Target) ListNewSuppressions() ([]run.Finding, error) {
	changes, err := t.getChanges()
	if err != nil {
		return nil, err
	}
	var findings []run.Finding
	for _, file := range slices.Sorted(maps.Keys(changes)) {
		added, err := t.readSuppressions(changes[file])
		if err != nil {
			return nil, err
		}
		if len(added) == 0 {
			continue
		}
		parents, err := t.readParents(changes[file])
		if err != nil {
			return nil, err
		}
		for _, s := range subtractInherited(file, added, parents) {
			message, _ := secrets.Mask(s.message)
			findings = append(findings, run.Finding{File: file, Line: s.line, Rule: run.SuppressionRulePrefix + s.kind,
				Severity: run.Low, Message: text.TruncateLine(message, 400)})
		}
	}
	return findings, nil
}

var suppressionsByBlob = memo.Cache[[]suppression]{MaxBytes: 4 << 20, Size: func(found []suppression) (size int) {
	for _, s := range found {
		size += len(s.identity) + len(s.message)
	}
	return size
}}

// readSuppressions lists a changed file's suppressions. The result is shared, and must not be modified.
func (t *Target) readSuppressions(change run.Change) ([]suppression, error) {
	find := func() ([]suppression, error) {
		content, err := t.readChangedFile(change.Path)
		return findSuppressions(change.Path, content), err
	}
	if change.Blob == "" {
		return find()
	}
	return suppressionsByBlob.TryGet(change.Path, change.Blob, find)
}

func subtractInherited(file string, current []suppression, parents []string) []suppression {
	inherited := map[string]int{}
	for _, parent := range parents {
		counts := map[string]int{}
		for _, s := range findSuppressions(file, parent) {
			counts[s.identity]++
			inherited[s.identity] = max(inherited[s.identity], counts[s.identity])
		}
	}
	return slices.DeleteFunc(slices.Clone(current), func(s suppression) bool {
		inherited[s.identity]--
		return inherited[s.identity] >= 0
	})
}

func findSuppressions(file, content string) []suppression {
	switch {
	case file == BaselineFile:
		return findBaselineEntries(content)
	case file == config.ProjectFile:
		return append(findExcludePatterns(content), findSuppressionComments(content)...)
	case path.Base(file) == ".gitattributes":
		return append(findFilterAttributes(content), findSuppressionComments(content)...)
	case syntax.DetectLanguage(file) != "" || syntax.IsUnsupportedCode(file):
		return append(findCoveragePragmas(content), findSuppressionComments(content)...)
	}
	return findSuppressionComments(content)
}

var coveragePragmaPattern = text.NewLazyRegexp(`/[/*][*\s]*(?:istanbul|[cv]8|node:coverage)\s+(?:ignore|disable)\b|` +
	`#\s*(?:pragma|PRAGMA)[:\s]?\s*(?:no|NO)\s*(?:cover|COVER)|(?://|/\*|#)\s*[GL]COVR?_EXCL_(?:LINE|START)|` +
	`^\s*\[(?:assembly:\s*)?[\w.]*ExcludeFromCodeCoverage`)

// mayHaveCoveragePragma avoids compiling and running coveragePragmaPattern for most files.
func mayHaveCoveragePragma(content string) bool {
	keywords := []string{"istanbul", "8 ignore", "node:coverage", "pragma", "PRAGMA", "_EXCL_", "CodeCoverage"}
	return slices.ContainsFunc(keywords, func(keyword string) bool { return strings.Contains(content, keyword) })
}

func findCoveragePragmas(content string) (found []suppression) {
	if !mayHaveCoveragePragma(content) {
		return nil
	}
	for i, line := range syntax.SplitLines(content) {
		if mayHaveCoveragePragma(line) && coveragePragmaPattern().MatchString(line) {
			const message = "This change excludes code from test coverage."
			identity := "coverage\n" + strings.Join(strings.Fields(line), "")
			found = append(found, suppression{i + 1, "coverage", message, identity, false})
		}
	}
	return found
}

func findSuppressionComments(content string) (found []suppression) {
	if !strings.Contains(content, toolkit.IgnoreMarker) && !security.MayHaveWaiver(content) {
		return nil
	}
	lines := syntax.SplitLines(content)
	for i, line := range lines {
		identity := strings.Join(strings.Fields(line), "")
		if rules, coversNextLine := toolkit.ParseIgnoreComment(line); rules != nil {
			if coversNextLine {
				identity += "\n" + strings.Join(strings.Fields(lines.Line(i+2)), "")
			}
			message := "This change adds an ignore comment for: " + cmp.Or(strings.Join(rules, ", "), "every rule")
			found = append(found, suppression{i + 1, "ignore-comment", message, identity, coversNextLine})
		} else if security.HasWaiver(line) {
			const message = "This change adds another scanner's waiver."
			found = append(found, suppression{i + 1, "waiver", message, identity, false})
		}
	}
	return found
}

func findBaselineEntries(content string) (found []suppression) {
	for _, entry := range parseBaseline(content) {
		message := "This change adds a baseline entry: " + cmp.Or(entry.description, entry.fingerprint)
		found = append(found, suppression{entry.line, "baseline", message, entry.fingerprint, false})
	}
	return found
}

func findExcludePatterns(content string) (found []suppression) {
	var project struct {
		Checks struct {
			Exclude         yaml.Node
			CoverageExclude yaml.Node `yaml:"coverageExclude"`
		}
	}
	_ = yaml.Unmarshal([]byte(content), &project) // A config that does not parse excludes nothing.
	addPatterns := func(list yaml.Node, kind, messagePrefix string) {
		var patterns []string
		_ = list.Decode(&patterns) // An invalid list excludes nothing. Decode resolves aliases.
		for i, pattern := range patterns {
			line := list.Line
			if i < len(list.Content) {
				line = list.Content[i].Line
			}
			found = append(found, suppression{line, kind, messagePrefix + pattern, kind + "\n" + pattern, false})
		}
	}
	addPatterns(project.Checks.Exclude, "exclude", "This change adds a checks.exclude pattern: ")
	addPatterns(project.Checks.CoverageExclude, "coverage", "This change adds a checks.coverageExclude pattern: ")
	return found
}

func findFilterAttributes(content string) (found []suppression) {
	for i, line := range syntax.SplitLines(content) {
		fields := strings.Fields(line)
		hasFilter := slices.ContainsFunc(fields, func(field string) bool { return strings.HasPrefix(field, "filter=") })
		if hasFilter && fields[0][0] != '#' {
			message := "This change adds a git filter, which turns off syntax checks for: " + fields[0]
			found = append(found, suppression{i + 1, "filter", message, fields[0], false})
		}
	}
	return found
}
