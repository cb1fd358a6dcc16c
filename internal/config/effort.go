package config

import (
	"cmp"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/run"
)

const defaultRole = "default"

// Efforts holds reasoning efforts by role. In YAML, a scalar is shorthand for {default: value}.
type Efforts map[string]run.Effort

// UnmarshalYAML accepts a value or a mapping.
func (e *Efforts) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*e = Efforts{defaultRole: run.Effort(node.Value)}
		return nil
	}
	return node.Decode((*map[string]run.Effort)(e))
}

// Get returns the effort for a role, or "" if none is configured.
func (e Efforts) Get(role string) run.Effort { return cmp.Or(e[role], e[defaultRole]) }

// validate checks roles and values, and normalizes the spelling of values.
func (e Efforts) validate() *validationError {
	roles := []string{defaultRole, participants.Advisor, participants.Reviewer, participants.Chair, participants.Judge,
		participants.Planner}
	for _, role := range slices.Sorted(maps.Keys(e)) {
		if !slices.Contains(roles, role) {
			return newYAMLPath("effort", role).errorf("unknown role %q; choose from: %q", role, roles)
		}
		effort, err := run.ParseChoice("effort", string(e[role]), run.Efforts())
		if err != nil {
			return newYAMLPath("effort", role).errorf("%v", err)
		}
		e[role] = effort
	}
	return nil
}
