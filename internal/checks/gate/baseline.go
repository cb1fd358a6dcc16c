package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// BaselineFile is the file in the project directory that lists accepted findings.
const BaselineFile = ".conclave-baseline"

const baselineHeader = "# Findings that Conclave accepts: fingerprint, rule, file. " +
	"`conclave baseline` rewrites this file.\n"

func (t *Target) loadBaseline() (map[string]bool, error) {
	if t.scope.NoBaseline {
		return nil, nil
	}
	content, err := t.Env.Read(BaselineFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	accepted := collectFingerprints(content)
	if err != nil || !t.Env.Checks.IsPolicyTrusted {
		return accepted, err
	}
	// A change may remove entries from the trusted baseline, but not add any.
	trustedContent, err := t.Env.Checks.ReadPolicyFile(BaselineFile)
	trusted := collectFingerprints(trustedContent)
	maps.DeleteFunc(accepted, func(fingerprint string, _ bool) bool { return !trusted[fingerprint] })
	return accepted, err
}

func collectFingerprints(baseline string) map[string]bool {
	fingerprints := map[string]bool{}
	for _, entry := range parseBaseline(baseline) {
		fingerprints[entry.fingerprint] = true
	}
	return fingerprints
}

type baselineEntry struct {
	line                     int
	fingerprint, description string
}

func parseBaseline(content string) (entries []baselineEntry) {
	for i, line := range strings.Split(content, "\n") {
		if fields := strings.Fields(line); len(fields) > 0 && line[0] != '#' {
			entries = append(entries, baselineEntry{i + 1, fields[0], strings.Join(fields[1:], " ")})
		}
	}
	return entries
}

// WriteBaseline replaces the baseline with findings. It writes one line per finding and omits line numbers, to minimize
// merge conflicts.
func WriteBaseline(project string, findings []run.Finding) (count int, err error) {
	findings = slices.Clone(findings)
	slices.SortStableFunc(findings, func(a, b run.Finding) int { return strings.Compare(a.File, b.File) })
	content := []byte(baselineHeader)
	for _, finding := range findings {
		if finding.Fingerprint != "" {
			file := text.TruncateLine(finding.File, 1000)
			content = fmt.Appendf(content, "%s %s %s\n", finding.Fingerprint, finding.Rule, file)
			count++
		}
	}
	// os.Root prevents a symlink in a cloned repository from redirecting the write outside the project.
	root, err := os.OpenRoot(project)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	if info, err := root.Lstat(BaselineFile); err == nil && !info.Mode().IsRegular() {
		return 0, run.Invalid("%s is not a regular file", BaselineFile)
	}
	return count, root.WriteFile(BaselineFile, content, 0o644)
}
