package markdown

import (
	"github.com/conclave/conclave/run"
)

func (d *document) writeDebate(result run.DebateResult) {
	d.writeQuote("## Winner: "+result.Winner, result.Reasoning)
	if !d.includeTranscript {
		return
	}
	for _, round := range result.Rounds {
		if round.Round == 0 {
			d.writeParagraph("## Opening statements")
		} else {
			d.writeParagraph("## Rebuttal %d", round.Round)
		}
		d.writeQuote("### Pro ("+round.ProModel+")", round.Pro)
		d.writeQuote("### Con ("+round.ConModel+")", round.Con)
	}
}
