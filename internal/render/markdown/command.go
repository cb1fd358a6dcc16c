package markdown

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/render"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// maxCommandOutputBytes bounds the text that a summary shows for one run step.
const maxCommandOutputBytes = 4000

// joinCommandStreams returns the stdout and stderr of a run step, or of each of its items below a header line. If
// some items did not succeed, it returns only theirs. isComplete is false if step does not hold all of that text.
func joinCommandStreams(step run.StepResult) (joined string, isComplete bool) {
	isUnsuccessful := func(item run.StepResult) bool { return !item.Success && item.Attempts > 0 }
	hasUnsuccessfulItem := slices.ContainsFunc(step.Items, isUnsuccessful)
	var lines []string
	isComplete = true
	for i, output := range render.ListCommandOutputs(step) {
		if hasUnsuccessfulItem && !isUnsuccessful(step.Items[i]) {
			continue
		}
		if output == nil {
			isComplete = isComplete && step.Stored == ""
			continue
		}
		if len(step.Items) > 0 && len(output.Streams) > 0 {
			lines = append(lines, "==> "+step.Items[i].Item+" <==")
		}
		for _, stream := range output.Streams {
			lines = append(lines, stream.Text)
		}
	}
	return strings.Join(lines, "\n"), isComplete
}

// writeCommandOutput writes what a run step printed. It reports false, and writes nothing, if that text is stored
// outside the envelope.
func (d *document) writeCommandOutput(step run.StepResult) bool {
	displayText, isComplete := joinCommandStreams(step)
	if !isComplete || displayText == "" {
		return isComplete
	}
	isShortened := !d.includeTranscript && len(displayText) > maxCommandOutputBytes
	if isShortened {
		displayText = strings.ToValidUTF8(displayText[len(displayText)-maxCommandOutputBytes:], "")
	}
	d.writeParagraph("## %s", text.EscapeMarkdown(text.CollapseWhitespace(step.Name)))
	d.writeParagraph("%s", text.FormatCodeBlock("text", displayText+"\n"))
	if isShortened {
		d.writeParagraph("This is the end of its output. `conclave output %s %s` prints all of it.",
			d.envelope.RunID, text.TruncateLine(step.Name, 100))
	}
	return true
}
