// Package rules defines the guard's rules: their config format, their patterns and the defaults.
package rules

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/conclave/conclave/run"
)

// Decision is the guard's verdict on a call.
type Decision string

// Decisions, from the least to the most strict.
const (
	Allow  Decision = "allow"
	Review Decision = "review"
	Deny   Decision = "deny"
)

// Access is what a call does to a file.
type Access string

// Kinds of access. Overwrite and Delete are also writes.
const (
	Read      Access = "read"
	Write     Access = "write"
	Overwrite Access = "overwrite"
	Delete    Access = "delete"
	// Mention is an argument of a program whose use of it is not known.
	Mention Access = "mention"
)

// Selector selects calls by any of its patterns.
type Selector struct {
	// Commands holds patterns for ParseCommandPattern.
	Commands []string `json:"commands,omitempty" yaml:"commands"`
	// Paths holds globs that are absolute, or relative to "~" or to the project. A leading "!" excludes.
	Paths []string `json:"paths,omitempty" yaml:"paths"`
	// Tools holds tool names, in which "*" is a wildcard.
	Tools []string `json:"tools,omitempty" yaml:"tools"`
}

func (s Selector) isEmpty() bool { return len(s.Commands)+len(s.Paths)+len(s.Tools) == 0 }

func (s Selector) validate() error {
	for _, pattern := range s.Commands {
		if _, err := ParseCommandPattern(pattern); err != nil {
			return err
		}
	}
	for _, pattern := range s.Paths {
		if strings.TrimSpace(pattern) == "" || strings.Contains(pattern, `\`) || !doublestar.ValidatePattern(pattern) {
			return fmt.Errorf("invalid paths entry %q: expected a glob with forward slashes", pattern)
		}
	}
	if slices.Contains(s.Tools, "") {
		return errors.New("a tools entry must not be empty")
	}
	return nil
}

// Rule holds or denies the calls that it selects. The evaluator also applies some default rules in code, by id.
type Rule struct {
	ID       string       `json:"id" yaml:"id"`
	Decision Decision     `json:"decision" yaml:"decision"`
	Severity run.Severity `json:"severity" yaml:"severity"`
	Reason   string       `json:"reason" yaml:"reason"`
	Selector `yaml:",inline"`
	// Access limits Paths to one kind of access. Empty means any.
	Access Access `json:"access,omitempty" yaml:"access"`
	// Source is "default" or "config".
	Source string `json:"source" yaml:"-"`
}

// CoversAccess reports whether the rule's paths apply to access.
func (r Rule) CoversAccess(access Access) bool {
	switch r.Access {
	case Write:
		return access == Write || access == Overwrite || access == Delete
	case Overwrite:
		return access == Overwrite || access == Delete
	}
	return r.Access == "" || r.Access == access
}

// The rules that protect the guard itself. No setting disables them.
const (
	AnswerReview  = "answer-review"
	GrantTrust    = "grant-trust"
	GuardSettings = "guard-settings"
)

// IsLocked reports whether id names a rule that no setting disables.
func IsLocked(id string) bool { return id == AnswerReview || id == GrantTrust || id == GuardSettings }

//go:embed data/rules.yaml
var defaultRulesYAML []byte

var getDefaultRules = sync.OnceValue(func() (defaults []Rule) {
	if err := yaml.Unmarshal(defaultRulesYAML, &defaults); err != nil {
		panic(fmt.Errorf("read the embedded guard rules: %w", err))
	}
	for i := range defaults {
		defaults[i].Decision, defaults[i].Source = cmp.Or(defaults[i].Decision, Review), "default"
	}
	return defaults
})

func hasRule(list []Rule, id string) bool {
	return slices.ContainsFunc(list, func(rule Rule) bool { return strings.EqualFold(rule.ID, id) })
}

// Policy is the guard section of a config.
type Policy struct {
	// Rules are added to the defaults.
	Rules []Rule `yaml:"rules"`
	// Disable lists the ids of rules that do not apply.
	Disable []string `yaml:"disable"`
	// Allow exempts calls from every rule that is not locked.
	Allow Selector `yaml:"allow"`
	// ApprovalLifetime is how long an unused approval, or a rejection, stays in force, such as "30m".
	ApprovalLifetime string `yaml:"approvalLifetime"`
}

// GetApprovalLifetime returns ApprovalLifetime or its default.
func (p Policy) GetApprovalLifetime() time.Duration {
	lifetime, _ := run.ParseDuration(p.ApprovalLifetime) // Validate has reported any error.
	return cmp.Or(lifetime, run.DefaultApprovalLifetime)
}

// ListRules returns the rules in force, with defaults applied.
func (p Policy) ListRules() []Rule {
	list := slices.Clone(getDefaultRules())
	for _, rule := range p.Rules {
		rule, _ = rule.normalize() // Validate has reported any error.
		list = append(list, rule)
	}
	return slices.DeleteFunc(list, func(rule Rule) bool {
		return !IsLocked(rule.ID) &&
			slices.ContainsFunc(p.Disable, func(id string) bool { return strings.EqualFold(id, rule.ID) })
	})
}

func (r Rule) normalize() (Rule, error) {
	var decisionErr, severityErr, accessErr error
	r.Decision, decisionErr = run.ParseChoice("decision", string(cmp.Or(r.Decision, Review)), []Decision{Review, Deny})
	r.Severity, severityErr = run.ParseChoice("severity", string(cmp.Or(r.Severity, run.High)), run.Severities())
	if r.Access != "" {
		r.Access, accessErr = run.ParseChoice("access", string(r.Access), []Access{Read, Write, Overwrite, Delete})
	}
	r.Reason, r.Source = cmp.Or(strings.TrimSpace(r.Reason), "The configuration restricts this call."), "config"
	return r, cmp.Or(decisionErr, severityErr, accessErr)
}

// Validate returns the first validation error, and the YAML path of the invalid value.
func (p Policy) Validate() (path []any, err error) {
	const maxIDLength, maxReasonLength = 80, 500
	for i, rule := range p.Rules {
		_, err := rule.normalize()
		switch {
		case rule.ID == "" || len(rule.ID) > maxIDLength || strings.ContainsAny(rule.ID, " \t\r\n/"):
			err = fmt.Errorf("a guard rule requires an id of at most %d characters, without spaces or slashes",
				maxIDLength)
		case hasRule(p.Rules[:i], rule.ID) || hasRule(getDefaultRules(), rule.ID):
			err = fmt.Errorf("the guard rule id %q is already in use", rule.ID)
		case len(rule.Reason) > maxReasonLength:
			err = fmt.Errorf("the reason of guard rule %q exceeds %d bytes", rule.ID, maxReasonLength)
		case rule.isEmpty():
			err = fmt.Errorf("guard rule %q requires commands, paths or tools", rule.ID)
		}
		if err := cmp.Or(err, rule.validate()); err != nil {
			return []any{"rules", i}, err
		}
	}
	for i, id := range p.Disable {
		switch {
		case IsLocked(strings.ToLower(id)):
			return []any{"disable", i}, fmt.Errorf("guard rule %q cannot be disabled", id)
		case !hasRule(getDefaultRules(), id):
			return []any{"disable", i}, fmt.Errorf("unknown default guard rule %q; `conclave guard rules` lists them",
				id)
		}
	}
	if _, err := run.ParseDuration(p.ApprovalLifetime); err != nil && p.ApprovalLifetime != "" {
		return []any{"approvalLifetime"}, err
	}
	return []any{"allow"}, p.Allow.validate()
}

// MergeProjectPolicy merges a project's policy into p. Stricter values always apply; others only if isAllowed returns
// true.
func (p *Policy) MergeProjectPolicy(project Policy, isAllowed func(setting string) bool) {
	for _, rule := range project.Rules {
		// A session allowance names a rule by id, so a project's rule must not share the id of the user's.
		if hasRule(p.Rules, rule.ID) {
			rule.ID = "project/" + rule.ID
		}
		p.Rules = append(p.Rules, rule)
	}
	if len(project.Disable) > 0 && isAllowed("disable") {
		p.Disable = append(p.Disable, project.Disable...)
	}
	if !project.Allow.isEmpty() && isAllowed("allow") {
		p.Allow = Selector{slices.Concat(p.Allow.Commands, project.Allow.Commands),
			slices.Concat(p.Allow.Paths, project.Allow.Paths), slices.Concat(p.Allow.Tools, project.Allow.Tools)}
	}
	isShorter := project.GetApprovalLifetime() <= p.GetApprovalLifetime()
	if project.ApprovalLifetime != "" && (isShorter || isAllowed("approvalLifetime")) {
		p.ApprovalLifetime = project.ApprovalLifetime
	}
}
