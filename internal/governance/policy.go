// Package governance holds the governance pipeline's policy, prompts, routing scores and cost estimates.
package governance

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/conclave/conclave/internal/signing"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// Policy is the governance section of a config. A request cannot relax it.
type Policy struct {
	// Rules are added to the default ones, in plain language.
	Rules []string `yaml:"rules"`
	// DefaultRules, when false, leaves the default rules out.
	DefaultRules *bool  `yaml:"defaultRules"`
	Teams        []Team `yaml:"teams"`

	MinConfidence *float64 `yaml:"minConfidence"`
	QAMean        *float64 `yaml:"qaMean"`
	QAFloor       *float64 `yaml:"qaFloor"`
	// CriticalCost is the estimated cost above which a request of critical priority requires review.
	CriticalCost *float64 `yaml:"criticalCost"`

	// Reviews is keyed by severity, case-insensitively.
	Reviews Levels `yaml:"reviews"`
	// Reviewers, if not empty, lists the only identities whose decisions are accepted.
	Reviewers []signing.Identity `yaml:"reviewers"`
	// Webhook is a secret: it stays in the settings, and out of histories.
	Webhook string `yaml:"webhook"`
	Desktop *bool  `yaml:"desktop"`
}

// Levels maps a severity to its review settings.
type Levels map[Severity]Level

// Severity is a run.Severity that can be decoded from YAML.
type Severity run.Severity

// UnmarshalYAML parses a severity case-insensitively.
func (s *Severity) UnmarshalYAML(node *yaml.Node) error {
	severity, err := run.ParseChoice("severity", node.Value, run.Severities())
	*s = Severity(severity)
	return wrapWithLineNumber(node, err)
}

// Duration is written like 30m, 8h or 2d.
type Duration time.Duration

// UnmarshalYAML implements yaml.Unmarshaler.
func (d *Duration) UnmarshalYAML(node *yaml.Node) error {
	duration, err := run.ParseDuration(node.Value)
	*d = Duration(duration)
	return wrapWithLineNumber(node, err)
}

func wrapWithLineNumber(node *yaml.Node, err error) error {
	if err != nil {
		return fmt.Errorf("line %d: %w", node.Line, err)
	}
	return nil
}

// Level holds the review settings of one severity.
type Level struct {
	Deadline Duration `json:"deadline" yaml:"deadline"`
	Assignee string   `json:"assignee,omitempty" yaml:"assignee"`
	// SecondAssignee receives the reminder before the deadline.
	SecondAssignee string `json:"secondAssignee,omitempty" yaml:"secondAssignee"`
	// Approvals is how many distinct reviewers must approve.
	Approvals    int  `json:"approvals" yaml:"approvals"`
	BarRequester bool `json:"barRequester,omitempty" yaml:"barRequester"`
}

// GetLevel returns the review settings for severity, with defaults applied.
func (p Policy) GetLevel(severity run.Severity) Level {
	level := p.Reviews[Severity(severity)]
	hours := map[run.Severity]Duration{run.Critical: 2, run.High: 8, run.Medium: 24, run.Low: 72}[severity]
	level.Deadline, level.Approvals = cmp.Or(level.Deadline, hours*Duration(time.Hour)), max(level.Approvals, 1)
	return level
}

// ExcludesRequester reports whether any severity sets BarRequester, which requires an authenticated requester.
func (p Policy) ExcludesRequester() bool {
	return slices.ContainsFunc(run.Severities(),
		func(severity run.Severity) bool { return p.GetLevel(severity).BarRequester })
}

// Thresholds holds the limits that trigger a review.
type Thresholds struct {
	MinConfidence float64 `json:"minConfidence"`
	QAMean        float64 `json:"qaMean"`
	QAFloor       float64 `json:"qaFloor"`
	CriticalCost  float64 `json:"criticalCost"`
}

// GetThresholds returns the policy's thresholds, with defaults applied.
func (p Policy) GetThresholds() Thresholds {
	return Thresholds{*cmp.Or(p.MinConfidence, new(0.7)), *cmp.Or(p.QAMean, new(7.0)), *cmp.Or(p.QAFloor, new(5.0)),
		*cmp.Or(p.CriticalCost, new(0.5))}
}

// Validate returns the first validation error, and the YAML path of the invalid value.
func (p Policy) Validate() (path []any, err error) {
	limits := p.GetThresholds()
	for _, number := range []struct {
		name        string
		value, most float64
	}{{"minConfidence", limits.MinConfidence, 1}, {"qaMean", limits.QAMean, 10}, {"qaFloor", limits.QAFloor, 10},
		{"criticalCost", limits.CriticalCost, 1e6}} {
		if !(number.value >= 0 && number.value <= number.most) {
			return []any{number.name}, fmt.Errorf("%s must be from 0 to %.0f", number.name, number.most)
		}
	}
	for i, team := range p.Teams {
		if text.FoldName(team.ID) == "" || len(team.Members) == 0 ||
			slices.ContainsFunc(team.Members, func(m Member) bool { return m.Name == "" || m.Prompt == "" }) {
			return []any{"teams", i}, errors.New("a team requires an id and at least one member, each with a name and a prompt")
		}
	}
	reviewerNames, keys := map[string]bool{}, map[string]bool{}
	for i, reviewer := range p.Reviewers {
		key, err := reviewer.PublicKey()
		if err != nil || strings.TrimSpace(reviewer.Name) == "" || keys[string(key.Marshal())] {
			return []any{"reviewers", i}, errors.New("a reviewer requires a name and a valid, unique SSH public key")
		}
		reviewerNames[strings.ToLower(reviewer.Name)], keys[string(key.Marshal())] = true, true
	}
	for _, severity := range slices.Sorted(maps.Keys(p.Reviews)) {
		level := p.Reviews[severity]
		if (level.Approvals > 1 || level.BarRequester) && len(reviewerNames) < max(level.Approvals, 1) {
			return []any{"reviews", severity},
				errors.New(
					"approvals and barRequester require at least as many distinct reviewers as approvals, because unsigned names are not authenticated",
				)
		}
	}
	return nil, nil
}

// MergeProjectPolicy merges a project's policy into p. Stricter values always apply; others only if isAllowed returns true.
func (p *Policy) MergeProjectPolicy(project Policy, isAllowed func(setting string) bool) {
	p.Rules = append(p.Rules, project.Rules...)
	if project.DefaultRules != nil && (*project.DefaultRules || isAllowed("defaultRules")) {
		p.DefaultRules = project.DefaultRules
	}
	for _, team := range project.Teams {
		if !slices.ContainsFunc(p.ListTeams(),
			func(existing Team) bool { return text.FoldName(existing.ID) == text.FoldName(team.ID) }) ||
			isAllowed("teams."+team.ID) {
			p.Teams = append(p.Teams, team)
		}
	}
	current := p.GetThresholds()
	mergeThreshold := func(name string, userValue **float64, projectValue *float64, isStricter func(float64) bool) {
		if projectValue != nil && (isStricter(*projectValue) || isAllowed(name)) {
			*userValue = projectValue
		}
	}
	mergeThreshold("minConfidence", &p.MinConfidence, project.MinConfidence,
		func(v float64) bool { return v >= current.MinConfidence })
	mergeThreshold("qaMean", &p.QAMean, project.QAMean, func(v float64) bool { return v >= current.QAMean })
	mergeThreshold("qaFloor", &p.QAFloor, project.QAFloor, func(v float64) bool { return v >= current.QAFloor })
	mergeThreshold("criticalCost", &p.CriticalCost, project.CriticalCost,
		func(v float64) bool { return v <= current.CriticalCost })
	signed := len(project.Reviewers) > 0 && isAllowed("reviewers")
	if signed {
		p.Reviewers = project.Reviewers
	}
	p.mergeReviewLevels(project.Reviews, signed, isAllowed)
	if project.Webhook != "" && isAllowed("webhook") {
		p.Webhook = project.Webhook
	}
	if project.Desktop != nil && (*project.Desktop || isAllowed("desktop")) {
		p.Desktop = project.Desktop
	}
}

func (p *Policy) mergeReviewLevels(project Levels, signed bool, isAllowed func(string) bool) {
	levels := Levels{}
	for _, severity := range run.Severities() {
		level, projectValue, name := p.GetLevel(severity), project[Severity(severity)], "reviews."+string(severity)
		if projectValue.Deadline > 0 && (projectValue.Deadline <= level.Deadline || isAllowed(name+".deadline")) {
			level.Deadline = projectValue.Deadline
		}
		if projectValue.Assignee+projectValue.SecondAssignee != "" && isAllowed(name+".assignee") {
			level.Assignee, level.SecondAssignee = cmp.Or(projectValue.Assignee, level.Assignee),
				cmp.Or(projectValue.SecondAssignee, level.SecondAssignee)
		}
		if signed {
			level.Approvals, level.BarRequester = max(level.Approvals, projectValue.Approvals), level.BarRequester ||
				projectValue.BarRequester
		}
		levels[Severity(severity)] = level
	}
	p.Reviews = levels
}
