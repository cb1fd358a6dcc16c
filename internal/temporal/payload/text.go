package payload

import "github.com/conclave/conclave/internal/deliberation/participants"

// Text is content-addressed model input. It is stored once, in an activity's result, and calls reference it by
// Ref: inlining it in each call would exceed Temporal's size limit for one workflow task.
type Text struct {
	Ref  string `json:"ref"`
	Body string `json:"body"`
	// Tokens is the estimated token count of Body. It is 0 in a format 1 history.
	Tokens int `json:"tokens,omitempty"`
}

// Part is a piece of a prompt: a literal Text, or the text that Ref names.
type Part struct {
	Text string `json:"text,omitempty"`
	Ref  string `json:"ref,omitempty"`
	// Bytes is the length of the text that Ref names.
	Bytes int `json:"bytes,omitempty"`
	// Tokens is the estimated token count of that text, or 0 if unknown.
	Tokens int `json:"tokens,omitempty"`
	// HasLineNumbers numbers the lines of that text in the prompt.
	HasLineNumbers bool `json:"hasLineNumbers,omitempty"`
	// Tag and Name wrap the part in a section that marks it as data rather than instructions.
	Tag  string `json:"tag,omitempty"`
	Name string `json:"name,omitempty"`
	// AuthorNames lists the author's names, which are removed for anonymous peer review.
	AuthorNames []string `json:"conceal,omitempty"`
}

// ToPart returns a Part that references t as a tagged section.
func (t Text) ToPart(tag, name string) Part {
	return Part{Ref: t.Ref, Bytes: len(t.Body), Tokens: t.Tokens, Tag: tag, Name: name}
}

// Size bounds the bytes of the part in a prompt.
func (p Part) Size() int {
	const wrapperBytes = 64
	return len(p.Text) + p.Bytes + 2*len(p.Tag) + 2*len(p.Name) + wrapperBytes
}

// EstimateTokens returns the part's expected tokens. Text that has no estimate counts as two bytes a token, which is
// high.
func (p Part) EstimateTokens() int {
	if p.Tokens > 0 {
		return p.Tokens + (p.Size()-p.Bytes)/4
	}
	return p.Size() / 2
}

// FormatBody returns body as a model reads it.
func (p Part) FormatBody(body string) string {
	if p.HasLineNumbers {
		return participants.NumberLines(body)
	}
	return body
}

// Render formats the part with body, which is its literal or referenced text.
func (p Part) Render(body string) string {
	if p.Tag == "" {
		return body + "\n\n"
	}
	return participants.FormatSection(p.Tag, p.Name, body)
}

// Tags of a Source.
const (
	TagFile     = "file"
	TagContext  = "context"
	TagQuestion = "question"
)

// Source is one part of a run's input.
type Source struct {
	Tag  string `json:"tag"`
	Name string `json:"name,omitempty"`
	Text Text   `json:"text"`
	// HasLineNumbers is set on source code.
	HasLineNumbers bool `json:"hasLineNumbers,omitempty"`
}
