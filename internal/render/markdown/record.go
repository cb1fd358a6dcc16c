package markdown

import (
	"fmt"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// maxSummaryInputs is how many inputs a report without the transcript names.
const maxSummaryInputs = 10

// writeRecord writes the run's start and end times, the run that it follows up, and its inputs.
func (d *document) writeRecord(envelope run.Envelope) {
	var items []string
	if !envelope.StartedAt.IsZero() {
		items = append(items, "Started: "+formatTime(envelope.StartedAt))
	}
	if !envelope.EndedAt.IsZero() {
		items = append(items, "Ended: "+formatTime(envelope.EndedAt))
	}
	if envelope.FollowUpTo != "" {
		items = append(items, "Follow-up to: "+text.EscapeMarkdown(envelope.FollowUpTo))
	}
	var inputs []string
	for i, input := range envelope.Inputs {
		if !d.includeTranscript && i == maxSummaryInputs {
			inputs = append(inputs, fmt.Sprintf("and %d more", len(envelope.Inputs)-i))
			break
		}
		inputs = append(inputs, fmt.Sprintf("%s (%s)", formatCodeSpan(input.Name), text.Pluralize(input.Bytes, "byte")))
	}
	if len(inputs) > 0 {
		items = append(items, "Inputs: "+strings.Join(inputs, ", "))
	}
	if len(items) > 0 {
		d.writeBullets(items)
	}
}

func formatTime(t time.Time) string { return t.Local().Format(time.DateTime + " -07:00") }

// formatCodeSpan keeps a name such as __init__.py from being read as emphasis.
func formatCodeSpan(name string) string {
	fence := "`"
	for strings.Contains(name, fence) {
		fence += "`"
	}
	if fence != "`" {
		name = " " + name + " "
	}
	return fence + name + fence
}
