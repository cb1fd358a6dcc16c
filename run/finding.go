package run

import "strings"

// Severity ranks a finding or a risk.
type Severity string

// Severities, from the least to the most serious.
const (
	Low      Severity = "low"
	Medium   Severity = "medium"
	High     Severity = "high"
	Critical Severity = "critical"
)

// Severities lists every severity, least serious first.
func Severities() []Severity { return []Severity{Low, Medium, High, Critical} }

// Rank orders severities: 1 for Low up to 4 for Critical, and 0 for anything else.
func (s Severity) Rank() int {
	for i, known := range Severities() {
		if s == known {
			return i + 1
		}
	}
	return 0
}

// Finding is one problem that a check found in a file.
type Finding struct {
	// File is relative to the project, with forward slashes.
	File string `json:"file"`
	// Line counts from 1. It is 0 for a finding about the whole file.
	Line int `json:"line"`
	// EndLine is set when the finding spans several lines.
	EndLine  int      `json:"endLine,omitempty"`
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	// Message never contains a secret.
	Message string `json:"message"`
	// Fingerprint identifies the finding across line moves and line endings.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Classifier names the classifier that lowered a secret's severity.
	Classifier string `json:"classifier,omitempty"`
	// Commit is set when File and Line refer to an earlier commit of the branch, not to the working copy.
	Commit string `json:"commit,omitempty"`
	// Blocking is set on the findings that caused the gate to reject the run.
	Blocking bool `json:"blocking,omitempty"`
}

// SuppressionRulePrefix starts the rule of a finding that lists a suppression which the change adds.
const SuppressionRulePrefix = "suppression/"

// IsSuppression reports whether f lists a new suppression. Such a finding never blocks.
func (f Finding) IsSuppression() bool { return strings.HasPrefix(f.Rule, SuppressionRulePrefix) }
