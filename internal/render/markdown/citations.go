package markdown

import (
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

const maxCitedQuoteLength = 120

// writeCitations lists each distinct citation once, with those who gave it. Missing ones come first.
func (d *document) writeCitations() {
	var citations []run.Citation
	authors := map[run.Citation][]string{}
	for _, citation := range d.envelope.Citations {
		participant := text.EscapeMarkdown(citation.Who)
		citation.Who, citation.Stage = "", ""
		if authors[citation] == nil {
			citations = append(citations, citation)
		}
		if !slices.Contains(authors[citation], participant) {
			authors[citation] = append(authors[citation], participant)
		}
	}
	// The envelope has the order in which the calls finished, which differs in a retry.
	slices.SortFunc(citations, run.CompareCitations)
	var items []string
	for _, citation := range citations {
		status := "Found"
		if citation.Status != run.CitationFound {
			status = "**Missing**"
		}
		slices.Sort(authors[citation])
		items = append(items, fmt.Sprintf("%s: %s %s (%s)", status, formatCodeSpan(citation.FormatLocation()),
			formatCodeSpan(text.TruncateLine(citation.Quote, maxCitedQuoteLength)),
			strings.Join(authors[citation], ", ")))
	}
	d.writeList("Citations", items)
}

// writeToolCalls lists the tool calls of each turn in the trace.
func (d *document) writeToolCalls() {
	var items []string
	for _, call := range d.envelope.Trace {
		var descriptions []string
		for _, toolCall := range call.ToolCalls {
			description := formatCodeSpan(toolCall.String())
			if toolCall.Error != "" {
				description += " (" + text.EscapeMarkdown(toolCall.Error) + ")"
			}
			descriptions = append(descriptions, description)
		}
		if len(descriptions) > 0 {
			items = append(items, text.EscapeMarkdown(call.Who)+": "+strings.Join(descriptions, ", "))
		}
	}
	d.writeList("Tool calls", items)
}
