package participants

import (
	"cmp"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// DefaultCouncil is used when a council run names none, and CodeCouncil when its input is also source code.
const (
	DefaultCouncil = "executive_board"
	CodeCouncil    = "tech_review"
)

// Roles for which the config can set a model.
const (
	Chair   = "chair"
	Judge   = "judge"
	Planner = "planner"
)

// Roles for which the config can set only a reasoning effort: a participant's answer, and its ballot.
const (
	Advisor  = "advisor"
	Reviewer = "reviewer"
)

const fastModeParticipantCount = 3

// Participant is one advisor, chair or judge of a run.
type Participant struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// PersonaPrompt is the persona instruction in each of the participant's prompts.
	PersonaPrompt string `json:"voice,omitempty"`
	Language      string `json:"language,omitempty"`
	// Models holds the primary model, then the failover models.
	Models []llm.Model `json:"models,omitempty"`
	// Pin is the user's choice of provider and model, if any.
	Pin run.Advisor `json:"-"`
	// CouncilPin is the provider and model that the council definition sets, if any.
	CouncilPin run.Advisor `json:"-"`
	// alias is an alternative name for the participant in --advisor.
	alias string
}

// Panel holds the participants of a run.
type Panel struct {
	// Name is the council name, if the run uses a council.
	Name  string        `json:"name,omitempty"`
	Seats []Participant `json:"seats"`
	// Lead is the chair or the judge. Its ID is empty where the strategy has neither.
	Lead Participant `json:"lead"`
}

// Layout is a strategy's default panel, before a request's council and advisors are applied.
type Layout struct {
	Lead  Participant
	Seats []Participant
	// Personas are seated after Seats, unless a council applies: the request's, or else Council.
	Personas []string
	Council  string
	// HasSides is true if Seats are opposing sides. Personas then play them and the lead, and add no seats.
	HasSides bool
}

// NewChair returns the lead who writes a synthesis.
func NewChair() Participant { return Participant{ID: Chair, Name: "Chair"} }

// NewJudge returns the lead who scores or decides.
func NewJudge() Participant { return Participant{ID: Judge, Name: "Judge"} }

// NewParticipant returns a participant with the given persona.
func NewParticipant(persona run.Persona) Participant {
	return Participant{
		ID:            persona.ID,
		Name:          persona.Name,
		PersonaPrompt: FormatPersonaPrompt(persona),
		Language:      persona.Language,
	}
}

// HasName reports whether name is the participant's id, display name or persona.
func (s Participant) HasName(name string) bool {
	return isSameName(s.ID, name) || isSameName(s.Name, name) || s.alias != "" && isSameName(s.alias, name)
}

// BuildPanel applies the council and advisors of a normalized request to layout. It assigns no models.
func (r Roster) BuildPanel(request *run.Deliberation, layout Layout) (Panel, error) {
	panel, err := r.buildDefaultPanel(cmp.Or(request.Council, layout.Council), layout)
	if err != nil {
		return Panel{}, err
	}
	if request.FastMode {
		panel.Seats = panel.Seats[:min(len(panel.Seats), fastModeParticipantCount)]
	}
	for _, advisor := range request.Advisors {
		if err := r.applyAdvisor(&panel, layout.HasSides, advisor); err != nil {
			return Panel{}, err
		}
	}
	if len(panel.Seats) > run.MaxSeats {
		return Panel{}, run.Invalid("the panel has %d seats, and the limit is %d", len(panel.Seats), run.MaxSeats)
	}
	hasOtherLanguage := func(seat Participant) bool { return seat.Language != panel.Seats[0].Language }
	if len(panel.Seats) > 0 && !slices.ContainsFunc(panel.Seats, hasOtherLanguage) {
		panel.Lead.Language = panel.Seats[0].Language
	}
	return panel, nil
}

func (r Roster) buildDefaultPanel(council string, layout Layout) (Panel, error) {
	panel, personas := Panel{Lead: layout.Lead, Seats: layout.Seats}, layout.Personas
	if council != "" {
		definition, err := r.FindCouncil(council)
		if err != nil {
			return Panel{}, err
		}
		panel.Name, personas = definition.Name, definition.Seats
	}
	personaCount := 0
	for _, entry := range personas {
		advisor := run.ParseAdvisor(entry)
		if IsLeadRole(advisor.ID) {
			if panel.Lead.HasName(advisor.ID) {
				panel.Lead.CouncilPin = advisor
			}
			continue
		}
		if personaCount++; layout.HasSides && personaCount > len(panel.Seats) {
			continue
		}
		if err := r.applyAdvisor(&panel, layout.HasSides, advisor); err != nil {
			return Panel{}, err
		}
	}
	for i := range panel.Seats {
		participant := &panel.Seats[i]
		participant.CouncilPin, participant.Pin = participant.Pin, run.Advisor{ID: participant.Pin.ID}
	}
	return panel, nil
}

// IsLeadRole reports whether id names the chair or the judge.
func IsLeadRole(id string) bool { return isSameName(id, Chair) || isSameName(id, Judge) }

// applyAdvisor pins the participant that advisor names, first adding its persona to panel if it is absent.
func (r Roster) applyAdvisor(panel *Panel, hasSides bool, advisor run.Advisor) error {
	if panel.Lead.ID != "" && panel.Lead.HasName(advisor.ID) {
		panel.Lead.Pin = advisor
		return nil
	}
	if index := slices.IndexFunc(panel.Seats, func(s Participant) bool { return s.HasName(advisor.ID) }); index >= 0 {
		panel.Seats[index].Pin = advisor
		return nil
	}
	persona, err := r.FindPersona(advisor.ID)
	if err != nil {
		return err
	}
	participant := NewParticipant(persona)
	participant.Pin = advisor
	if !hasSides {
		panel.Seats = append(panel.Seats, participant)
		return nil
	}
	// A debate has three slots, which are assigned to personas in order.
	for _, slot := range []*Participant{&panel.Seats[0], &panel.Seats[1], &panel.Lead} {
		if slot.Pin.ID == "" {
			slot.PersonaPrompt = strings.TrimSpace(participant.PersonaPrompt + "\n\n" + slot.PersonaPrompt)
			slot.Language, slot.Pin, slot.alias = participant.Language, advisor, persona.ID
			return nil
		}
	}
	return run.Invalid("cannot add advisor %q: all three debate roles (pro, con and judge) are assigned", advisor.ID)
}

// ListDebaters returns the two sides of a debate.
func ListDebaters() []Participant {
	sides := getBuiltInPrompts().Sides
	return []Participant{
		{ID: run.Pro, Name: "Pro", PersonaPrompt: sides[run.Pro]},
		{ID: run.Con, Name: "Con", PersonaPrompt: sides[run.Con]},
	}
}

// ListSpecialists returns one reviewer for each area in names, which may be any subject. Empty names selects the
// default areas.
func ListSpecialists(names []string) []Participant {
	var known []Participant
	for _, area := range getBuiltInPrompts().Areas {
		participant := newSpecialist(area.ID, area.ID+": "+area.Focus)
		participant.alias = area.Persona
		known = append(known, participant)
	}
	if len(names) == 0 {
		return known
	}
	var seats []Participant
	for _, name := range names {
		name = strings.TrimSpace(name)
		participant := newSpecialist(text.TruncateLine(name, 60), name)
		if index := slices.IndexFunc(known, func(s Participant) bool { return s.HasName(name) }); index >= 0 {
			participant = known[index]
		}
		if !slices.ContainsFunc(seats, func(s Participant) bool { return s.ID == participant.ID }) {
			seats = append(seats, participant)
		}
	}
	return seats
}

func newSpecialist(id, focus string) Participant {
	return Participant{ID: id, Name: id, PersonaPrompt: "You are a specialist reviewer. Your speciality is " + focus + "."}
}
