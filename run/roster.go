package run

// Roster is a set of personas and councils.
type Roster struct {
	Personas []Persona           `json:"personas,omitempty" yaml:"personas"`
	Councils []CouncilDefinition `json:"councils,omitempty" yaml:"councils"`
}

// Persona is a point of view that an advisor adopts.
type Persona struct {
	ID         string `json:"id" yaml:"id"`
	Name       string `json:"name" yaml:"name"`
	Stance     string `json:"stance,omitempty" yaml:"stance"`
	Speciality string `json:"speciality,omitempty" yaml:"speciality"`
	// Language is the persona's fixed response language; empty means the question's language.
	Language string `json:"language,omitempty" yaml:"language"`
	Prompt   string `json:"prompt,omitempty" yaml:"prompt"`
}

// CouncilDefinition is a named council. Each of Seats is ID or ID=PROVIDER[/MODEL].
type CouncilDefinition struct {
	ID          string   `json:"id" yaml:"id"`
	Name        string   `json:"name" yaml:"name"`
	Description string   `json:"description,omitempty" yaml:"description"`
	Seats       []string `json:"seats" yaml:"seats"`
}
