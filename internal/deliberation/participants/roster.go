// Package participants defines the personas, councils and prompts, and selects the participants of a run.
package participants

import (
	"cmp"
	_ "embed"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

//go:embed data/roster.yaml
var rosterYAML []byte

var getBuiltInRoster = sync.OnceValue(func() run.Roster { return MustParse[run.Roster](rosterYAML) })

// MustParse reads embedded YAML.
func MustParse[T any](data []byte) T {
	var value T
	if err := yaml.Unmarshal(data, &value); err != nil {
		panic("embedded data is malformed: " + err.Error())
	}
	return value
}

// Roster holds the built-in and user-defined personas and councils.
type Roster run.Roster

// NewRoster adds customRosters to the built-in roster. An entry replaces an earlier one with the same id.
func NewRoster(customRosters ...run.Roster) Roster {
	roster := Roster{
		Personas: slices.Clone(getBuiltInRoster().Personas),
		Councils: slices.Clone(getBuiltInRoster().Councils),
	}
	for _, customRoster := range customRosters {
		for _, persona := range customRoster.Personas {
			persona.Name = cmp.Or(persona.Name, persona.ID)
			roster.Personas = upsert(roster.Personas, persona, func(p run.Persona) string { return p.ID })
		}
		for _, council := range customRoster.Councils {
			council.Name = cmp.Or(council.Name, council.ID)
			roster.Councils = upsert(roster.Councils, council, func(c run.CouncilDefinition) string { return c.ID })
		}
	}
	return roster
}

func upsert[T any](list []T, item T, id func(T) string) []T {
	for i, known := range list {
		if isSameName(id(known), id(item)) {
			list[i] = item
			return list
		}
	}
	return append(list, item)
}

// FindPersona finds a persona by id or name, ignoring case, accents and punctuation.
func (r Roster) FindPersona(name string) (run.Persona, error) {
	return findByName("advisor", name, r.Personas, func(p run.Persona) (string, string) { return p.ID, p.Name })
}

// FindCouncil finds a council by id or name, ignoring case, accents and punctuation.
func (r Roster) FindCouncil(name string) (run.CouncilDefinition, error) {
	return findByName("council", name, r.Councils, func(c run.CouncilDefinition) (string, string) { return c.ID, c.Name })
}

func findByName[T any](entryKind, name string, list []T, names func(T) (id, name string)) (found T, err error) {
	ids := make([]string, len(list))
	byName := -1
	for i, item := range list {
		id, title := names(item)
		if isSameName(id, name) {
			return item, nil
		}
		if byName < 0 && isSameName(title, name) {
			byName = i
		}
		ids[i] = id
	}
	if byName >= 0 {
		return list[byName], nil
	}
	_, err = run.ParseChoice(entryKind, name, ids)
	return found, err
}

func isSameName(a, b string) bool { return text.FoldName(a) == text.FoldName(b) }
