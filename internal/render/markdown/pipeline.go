package markdown

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/conclave/conclave/internal/i18n"
	"github.com/conclave/conclave/internal/render"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

func (d *document) writePipeline(result run.PipelineResult) {
	localizer := i18n.Language(result.Language)
	var rows [][]string
	for _, step := range result.Steps {
		rows = append(rows,
			[]string{text.EscapeMarkdown(step.Name), string(step.Status), fmt.Sprint(step.Duration, " ms"),
				text.EscapeMarkdown(render.FormatStepOutcome(step, localizer))})
	}
	if len(rows) > 0 {
		d.writeParagraph("## %s", localizer.Sprintf("Steps"))
		d.writeTable([]string{localizer.Sprintf("Step"), localizer.Sprintf("Status"), localizer.Sprintf("Time"),
			localizer.Sprintf("Result")}, rows)
	}
	shown, note := render.SelectFindings(d.envelope.RunID, result, d.includeTranscript)
	var items []string
	for _, finding := range shown {
		if item := text.EscapeMarkdown(render.FormatFinding(finding)); finding.Blocking {
			items = append(items, "**"+localizer.Sprintf("Blocking:")+"** "+item)
		} else {
			items = append(items, item)
		}
	}
	d.writeList(localizer.Sprintf("Findings"), items)
	if note != "" {
		d.writeParagraph("%s", note)
	}
	for _, step := range result.Steps {
		if step.Action != "run" || !d.writeCommandOutput(step) {
			d.writeStepOutput(d.envelope.RunID, step)
		}
	}
}

// writeStepOutput writes the data of a step that has no summary metric.
func (d *document) writeStepOutput(id string, step run.StepResult) {
	const maxInlineBytes = 1500
	var indented bytes.Buffer
	metricName, _ := step.Figure()
	if metricName != "" ||
		step.Stored == "" &&
			(json.Indent(&indented, run.UnescapeJSON(step.Data), "", "  ") != nil || indented.String() == "null") {
		return
	}
	d.writeParagraph("## %s", text.EscapeMarkdown(text.CollapseWhitespace(step.Name)))
	if step.Stored != "" || !d.includeTranscript && indented.Len() > maxInlineBytes {
		d.writeParagraph("`conclave output %s %s` prints its %d bytes.", id, text.TruncateLine(step.Name, 100),
			max(step.Bytes, len(step.Data)))
		return
	}
	d.writeParagraph("```json\n%s\n```", &indented) // No line of indented JSON starts with a backtick.
}
