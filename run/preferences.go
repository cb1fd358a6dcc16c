package run

// Preference is the routing bias of a model or an agent, computed from performance records.
type Preference struct {
	Name string `json:"name"`
	// Bias runs from -1 (avoid) to 1 (favour).
	Bias float64 `json:"bias"`
}

// Preferences holds the biases of models and of agents (teams, advisors and strategies).
type Preferences struct {
	Models []Preference `json:"models"`
	Agents []Preference `json:"agents"`
}
