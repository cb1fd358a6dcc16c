// Package config reads the user's config.yaml and a project's .conclave.yaml,
// and joins them with the detected providers into one caller's Settings.
package config

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/governance"
	"github.com/conclave/conclave/internal/guard/rules"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// Config is the content of a config file.
type Config struct {
	Providers map[string]llm.Endpoint `yaml:"providers"`
	// Models overrides the catalogue, by "provider/model".
	Models map[string]llm.ModelSpec `yaml:"models"`
	// Roles gives the chair, judge or planner a "provider" or "provider/model".
	Roles map[string]string `yaml:"roles"`
	// Seats pins personas in every panel, as ID=PROVIDER[/MODEL].
	Seats []string `yaml:"seats"`
	// DefaultCouncil is used when a council run names none.
	DefaultCouncil string  `yaml:"defaultCouncil"`
	Effort         Efforts `yaml:"effort"`
	// MaxCost is the cost limit of runs that set none.
	MaxCost *float64 `yaml:"maxCost"`
	// Hedge, when false, disables hedged requests for stalled calls.
	Hedge *bool `yaml:"hedge"`
	// CodecKeyFile holds the keys that encrypt payloads. Only the user's config may set it.
	CodecKeyFile string `yaml:"codecKeyFile"`
	// WorkersShareFiles says that a cluster's workers see the callers' files at the same paths.
	WorkersShareFiles bool `yaml:"workersShareFiles"`

	run.Roster `yaml:",inline"`
	Governance governance.Policy `yaml:"governance"`
	Guard      rules.Policy      `yaml:"guard" json:",omitzero"` // An unset policy leaves Settings.ID unchanged.
	// SigningKey is the SSH key that signs the user's requests and decisions.
	SigningKey string `yaml:"signingKey"`
	Pipelines  `yaml:",inline"`
}

// validate checks one file's config; known holds the personas of earlier files.
func (c Config) validate(known run.Roster) *validationError {
	if c.MaxCost != nil && (!(*c.MaxCost >= 0) || math.IsInf(*c.MaxCost, 0)) {
		return newYAMLPath("maxCost").errorf("maxCost must be zero or more")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Providers)) {
		if err := c.Providers[name].Validate(name); err != nil {
			return newYAMLPath("providers", name).errorf("%v", err)
		}
	}
	for _, role := range slices.Sorted(maps.Keys(c.Roles)) {
		if roles := []string{participants.Chair, participants.Judge, participants.Planner}; !slices.Contains(roles,
			role) {
			return newYAMLPath("roles", role).errorf("unknown role %q; choose from: %s", role, strings.Join(roles, ", "))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Models)) {
		price := c.Models[name].Price
		if !strings.Contains(name, "/") {
			return newYAMLPath("models", name).errorf("invalid model %q: expected provider/model", name)
		}
		if price != nil && !(min(price.Input, price.Output, price.CacheRead, price.CacheWrite) >= 0) {
			return newYAMLPath("models", name, "price").errorf("a price must be zero or more")
		}
	}
	if path, err := c.Governance.Validate(); err != nil {
		return append(newYAMLPath("governance"), path...).errorf("%v", err)
	}
	if path, err := c.Guard.Validate(); err != nil {
		return append(newYAMLPath("guard"), path...).errorf("%v", err)
	}
	if m := cmp.Or(validateRoster(c.Roster, known), c.validateParticipants(known), c.Effort.validate()); m != nil {
		return m
	}
	return c.Pipelines.validate()
}

func (c Config) validateParticipants(known run.Roster) *validationError {
	if c.DefaultCouncil == "" && len(c.Seats) == 0 {
		return nil
	}
	roster := participants.NewRoster(known, c.Roster)
	if _, err := roster.FindCouncil(c.DefaultCouncil); c.DefaultCouncil != "" && err != nil {
		return newYAMLPath("defaultCouncil").errorf("%v", err)
	}
	for i, entry := range c.Seats {
		advisor := run.ParseAdvisor(entry)
		if advisor.Provider == "" {
			return newYAMLPath("seats", i).errorf("invalid seats entry %q: expected ID=PROVIDER or ID=PROVIDER/MODEL", entry)
		}
		if _, err := roster.FindPersona(advisor.ID); err != nil && !participants.IsLeadRole(advisor.ID) {
			return newYAMLPath("seats", i).errorf("%v", err)
		}
	}
	return nil
}

func validateRoster(custom, known run.Roster) *validationError {
	ids := map[string]bool{}
	registerID := func(kind, id string) bool {
		seen := ids[kind+text.FoldName(id)]
		ids[kind+text.FoldName(id)] = true
		return !seen && text.FoldName(id) != ""
	}
	for i, persona := range custom.Personas {
		if !registerID("persona", persona.ID) || strings.TrimSpace(persona.Prompt) == "" {
			return newYAMLPath("personas", i).errorf("a persona requires a unique id and a non-empty prompt")
		}
	}
	if len(custom.Councils) == 0 {
		return nil
	}
	roster := participants.NewRoster(known, custom)
	for i, council := range custom.Councils {
		if !registerID("council", council.ID) {
			return newYAMLPath("councils", i).errorf("a council requires a unique id")
		}
		seatCount := 0
		for j, entry := range council.Seats {
			personaID := run.ParseAdvisor(entry).ID
			if participants.IsLeadRole(personaID) {
				continue
			}
			seatCount++
			persona, err := roster.FindPersona(personaID)
			if err != nil {
				return newYAMLPath("councils", i, "seats", j).errorf("%v", err)
			}
			if !registerID(council.ID+"/", persona.ID) {
				return newYAMLPath("councils", i, "seats", j).errorf("duplicate persona %q in seats", personaID)
			}
		}
		if seatCount < 2 || seatCount > run.MaxSeats {
			return newYAMLPath("councils", i).errorf("a council must have from 2 to %d seats", run.MaxSeats)
		}
	}
	return nil
}
