package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/run"
)

// overlay decides which of a project's settings apply. An untrusted project may only add entries and make limits
// stricter; its other settings are ignored and reported.
type overlay struct {
	trusted bool
	// restrictedSettings names the settings that need trust, whether or not the project has it.
	restrictedSettings []string
}

// checkTrust records that setting requires trust, and reports whether the project is trusted.
func (o *overlay) checkTrust(setting string) bool {
	o.restrictedSettings = append(o.restrictedSettings, setting)
	return o.trusted
}

// overlayMap adds a project's entries to the user's, if the project is trusted.
func overlayMap[V any](o *overlay, setting string, user *map[string]V, project map[string]V) {
	if len(project) == 0 || !o.checkTrust(setting) {
		return
	}
	if *user == nil {
		*user = map[string]V{}
	}
	maps.Copy(*user, project)
}

func (c *Config) applyOverlay(project Config, o *overlay) {
	overlayMap(o, "providers", &c.Providers, project.Providers)
	overlayMap(o, "models", &c.Models, project.Models)
	overlayMap(o, "roles", &c.Roles, project.Roles)
	overlayMap(o, "effort", (*map[string]run.Effort)(&c.Effort), project.Effort)
	if len(project.Seats) > 0 && o.checkTrust("seats") {
		c.Seats = slices.Concat(c.Seats, project.Seats)
	}
	if project.DefaultCouncil != "" && o.checkTrust("defaultCouncil") {
		c.DefaultCouncil = project.DefaultCouncil
	}
	if project.MaxCost != nil && (*project.MaxCost <= c.GetMaxCost() || o.checkTrust("maxCost")) {
		c.MaxCost = project.MaxCost
	}
	if project.Hedge != nil && (!*project.Hedge || c.IsHedgingEnabled() || o.checkTrust("hedge")) {
		c.Hedge = project.Hedge
	}
	c.Governance.MergeProjectPolicy(project.Governance, func(setting string) bool {
		return o.checkTrust("governance." + setting)
	})
	c.Guard.MergeProjectPolicy(project.Guard, func(setting string) bool { return o.checkTrust("guard." + setting) })
	c.overlayRoster(project.Roster, o)
	c.Pipelines.applyOverlay(project.Pipelines, o)
}

// overlayRoster requires trust to replace an entry, because a replaced reviewer could approve anything.
func (c *Config) overlayRoster(project run.Roster, o *overlay) {
	if len(project.Personas)+len(project.Councils) == 0 {
		return
	}
	known := participants.NewRoster(c.Roster)
	for _, persona := range project.Personas {
		if _, err := known.FindPersona(persona.ID); err != nil || o.checkTrust("persona "+persona.ID) {
			c.Personas = append(c.Personas, persona)
		}
	}
	for _, council := range project.Councils {
		choosesModels := slices.ContainsFunc(council.Seats, func(entry string) bool {
			return strings.Contains(entry, "=")
		})
		if choosesModels && !o.checkTrust("the models of council "+council.ID) {
			council.Seats = slices.Clone(council.Seats)
			for i, entry := range council.Seats {
				council.Seats[i] = run.ParseAdvisor(entry).ID
			}
		}
		if _, err := known.FindCouncil(council.ID); err != nil || o.checkTrust("council "+council.ID) {
			c.Councils = append(c.Councils, council)
		}
	}
}

// GetMaxCost returns the maximum cost of a run that sets none.
func (c Config) GetMaxCost() float64 {
	if c.MaxCost == nil {
		return run.DefaultMaxCost
	}
	return *c.MaxCost
}

// IsHedgingEnabled reports whether stalled calls may be sent twice.
func (c Config) IsHedgingEnabled() bool { return c.Hedge == nil || *c.Hedge }
