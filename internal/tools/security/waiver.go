package security

import (
	"regexp"
	"strings"
	"sync"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/run"
)

// secretWaiver matches the comments that make Bandit, Ruff, gosec or a secret scanner accept a secret.
var secretWaiver = text.NewLazyRegexp(
	`allowlist secret|trufflehog:ignore|ggignore|(nosec|noqa)\b.*\b([BS]10[567]|G101)\b`,
)

// getWaivers maps each rule family to the pattern of its waivers.
var getWaivers = sync.OnceValue(func() map[string]func() *regexp.Regexp {
	waivers := map[string]func() *regexp.Regexp{"secret": secretWaiver}
	for _, r := range codeRules {
		if r.waiverCodes != "" {
			waivers[r.ID] = text.NewLazyRegexp(
				`(nosec|noqa)\b.*\b(` + r.waiverCodes + `)\b|# ?nosec\s*$|nolint:[\w,]*gosec`)
		}
	}
	return waivers
})

// downgradeWaivedMatches lowers to Medium the matches on lines that have another security scanner's waiver.
func downgradeWaivedMatches(d toolkit.Document, matches []toolkit.Match) []toolkit.Match {
	lines := sync.OnceValue(func() syntax.Lines { return syntax.SplitLines(d.Content) })
	for i, m := range matches {
		family, _, _ := strings.Cut(m.Rule, "/")
		if waiver := getWaivers()[family]; waiver != nil && m.Severity != run.Medium {
			if line := lines().Line(m.Line); waiver().MatchString(line[max(0, len(line)-contextLength):]) {
				matches[i].Severity, matches[i].Classifier = run.Medium, "scanner-waiver"
			}
		}
	}
	return matches
}

// MayHaveWaiver is a fast filter: it is false for text in which HasWaiver matches no line.
func MayHaveWaiver(content string) bool {
	return text.ContainsAny(content,
		"nosec", "noqa", "nolint:", "allowlist secret", "trufflehog:ignore", "ggignore", "gitleaks:allow")
}

// HasWaiver reports whether a line has another scanner's waiver that lowers or removes a finding.
func HasWaiver(line string) bool {
	if !MayHaveWaiver(line) {
		return false
	}
	for _, pattern := range getWaivers() {
		if pattern().MatchString(line) {
			return true
		}
	}
	return strings.Contains(line, "gitleaks:allow")
}
