package toolkit

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// Skipped is a file that a tool did not analyse, or analysed only in part.
type Skipped struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// Report holds the result fields that all analysis tools share.
type Report struct {
	Findings []run.Finding `json:"findings"`
	Skipped  []Skipped     `json:"skipped"`
}

// NewSkipReport returns a report that lists file as not analysed.
func NewSkipReport(file, reason string) Report { return Report{Skipped: []Skipped{{file, reason}}} }

// Size estimates the memory that r holds, in bytes.
func (r Report) Size() int { return 400 * (len(r.Findings) + len(r.Skipped)) }

// MergeReports joins reports into one whose lists are sorted and never null.
func MergeReports(reports ...Report) Report {
	merged := Report{Findings: []run.Finding{}, Skipped: []Skipped{}}
	for _, r := range reports {
		merged.Findings = append(merged.Findings, r.Findings...)
		merged.Skipped = append(merged.Skipped, r.Skipped...)
	}
	slices.SortStableFunc(merged.Findings, func(a, b run.Finding) int {
		return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, strings.Compare(a.Rule, b.Rule))
	})
	slices.SortStableFunc(merged.Skipped, func(a, b Skipped) int { return strings.Compare(a.File, b.File) })
	return merged
}

// Document is a file loaded for analysis.
type Document struct {
	// Path is in the format of Env.Rel.
	Path, Content string
	// ReadErr is text.ErrBinary or ErrTooLarge when there is no Content.
	ReadErr error
}

// Match is a source range that matches a rule.
type Match struct {
	Line, EndLine int
	Rule          string
	Severity      run.Severity
	Message       string
	// Identity is the input of the fingerprint. If it is "", the text of the matched lines is used.
	Identity string
	// Classifier names the classifier that lowered a secret's severity.
	Classifier string
}

// BuildFindings turns matches in a document into findings. It drops those that an
// ignore comment covers, and fingerprints the rest.
func (d Document) BuildFindings(matches []Match) []run.Finding {
	if len(matches) == 0 {
		return nil
	}
	lines := strings.Split(d.Content, "\n")
	ignored := parseIgnoreComments(lines)
	slices.SortStableFunc(matches, func(a, b Match) int { return a.Line - b.Line })
	var findings []run.Finding
	seen := map[string]int{}
	for _, m := range matches {
		if ignored.isIgnored(m.Line, m.Rule) {
			continue
		}
		if m.EndLine <= m.Line {
			m.EndLine = 0
		}
		if m.Identity == "" && m.Line > 0 && max(m.Line, m.EndLine) <= len(lines) {
			m.Identity = buildExcerpt(lines[m.Line-1 : max(m.Line, m.EndLine)])
		}
		identity := m.Rule + "\x00" + d.Path + "\x00" + strings.Join(strings.Fields(m.Identity), "")
		// The occurrence count gives a duplicate of a baselined finding a new fingerprint.
		seen[identity]++
		sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%d", identity, seen[identity]))
		message, _ := secrets.Mask(text.TruncateLine(m.Message, 400))
		findings = append(findings, run.Finding{
			File: d.Path, Line: m.Line, EndLine: m.EndLine, Rule: m.Rule, Severity: m.Severity,
			Message: message, Fingerprint: fmt.Sprintf("%x", sum[:16]), Classifier: m.Classifier,
		})
	}
	return findings
}

// buildExcerpt joins lines up to a size limit, which bounds the cost of many matches on one long line.
func buildExcerpt(lines []string) string {
	const maxLines, maxLineBytes = 50, 500
	var joined strings.Builder
	for _, line := range lines[:min(len(lines), maxLines)] {
		joined.WriteString(line[:min(len(line), maxLineBytes)])
	}
	return joined.String()
}

// ignoredRulesByLine maps a line number to the rules ignored on it. "" denotes all rules.
type ignoredRulesByLine map[int][]string

// IgnoreMarker starts an ignore comment.
const IgnoreMarker = "conclave:ignore"

var ignoredRulesPattern = text.NewLazyRegexp(`^[ \t\[:=(]*(\w[\w/-]*(?: *, *\w[\w/-]*)*)`)

// ParseIgnoreComment returns the rules listed in a line's ignore comment, where "" denotes all rules. rules is nil if
// the line has no such comment.
func ParseIgnoreComment(line string) (rules []string, coversNextLine bool) {
	before, after, ok := strings.Cut(line, IgnoreMarker)
	if !ok || after != "" && (after[0] == '-' && !strings.HasPrefix(after, "-->") || unicode.IsLetter(rune(after[0]))) {
		return nil, false
	}
	rules = []string{""}
	if m := ignoredRulesPattern().FindStringSubmatch(after); m != nil {
		rules = strings.Split(strings.ReplaceAll(strings.ToLower(m[1]), " ", ""), ",")
	}
	// A comment that follows code applies to that code, not to the next line.
	return rules, !strings.ContainsFunc(before, unicode.IsLetter)
}

func parseIgnoreComments(lines []string) ignoredRulesByLine {
	found := ignoredRulesByLine{}
	for i, line := range lines {
		if rules, coversNextLine := ParseIgnoreComment(line); rules != nil {
			found[i+1] = append(found[i+1], rules...)
			if coversNextLine {
				found[i+2] = rules
			}
		}
	}
	return found
}

func (i ignoredRulesByLine) isIgnored(line int, rule string) bool {
	family, _, _ := strings.Cut(rule, "/")
	return slices.ContainsFunc(i[line], func(name string) bool { return name == "" || name == rule || name == family })
}
