package run

import "encoding/json"

// Simulation is one stage's prompts, for a caller that answers for every participant.
type Simulation struct {
	Prompts []Prompt `json:"prompts"`
	// Texts are what the prompts cite as {{name}}, each given once.
	Texts []Attachment `json:"texts"`
}

// Prompt is one participant's task.
type Prompt struct {
	ID     string `json:"id"`
	Who    string `json:"who"`
	Prompt string `json:"prompt"`
	// Schema, when present, is the JSON Schema that the answer must follow.
	Schema json.RawMessage `json:"schema,omitempty"`
}

// Answer replies to the Prompt with the same ID.
type Answer struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}
