package execution

import "github.com/conclave/conclave/internal/temporal/payload"

// ToPart returns a part that references text. It is for a text that is neither a source nor a reply, which a
// simulation's prompts could not otherwise show.
func (c *ModelCaller) ToPart(text payload.Text, tag, name string) payload.Part {
	if c.simulation != nil {
		c.simulation.texts[text.Ref] = text.Body
	}
	return text.ToPart(tag, name)
}
