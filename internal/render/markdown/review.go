package markdown

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// writeReviewContent writes the summary and exhibits of review.
func (d *document) writeReviewContent(review run.Review) {
	// A review that an earlier release opened has only its brief.
	d.writeParagraph("%s", cmp.Or(review.Summary, review.Brief))
	for _, exhibit := range review.Exhibits {
		d.writeExhibit(exhibit)
	}
}

// writeExhibit uses a code block, which Markdown renders verbatim.
func (d *document) writeExhibit(exhibit run.Exhibit) {
	d.writeParagraph("### %s", escapeMarkdownStrict(exhibit.Name))
	body := exhibit.GetDisplayText()
	fenceLength, backtickCount := 3, 0
	for _, r := range body {
		backtickCount++
		if r != '`' {
			backtickCount = 0
		}
		fenceLength = max(fenceLength, backtickCount+1)
	}
	fence := strings.Repeat("`", fenceLength)
	d.WriteString(fence + "text\n" + strings.TrimSuffix(body, "\n") + "\n" + fence + "\n\n")
	if exhibit.IsTruncated() {
		d.writeParagraph("**This is %d of %d bytes.** `conclave show RUN` prints the whole text.", len(exhibit.Text),
			exhibit.Bytes)
	}
}

// escapeMarkdownStrict also escapes underscores, as in __init__.py, and character entities.
func escapeMarkdownStrict(line string) string {
	escaper := strings.NewReplacer(`\_`, `\_`, `\&`, `\&`, `\\`, `\\`, "_", `\_`, "&", `\&`)
	return escaper.Replace(text.EscapeMarkdown(line))
}

// writeAuditTrail lists a run's review events, then what each closed review showed and each reviewer wrote.
func (d *document) writeAuditTrail(envelope run.Envelope) {
	var lines []string
	for _, entry := range envelope.Audit {
		lines = append(lines, formatAuditEntry(entry))
	}
	d.writeList("Audit trail", lines)
	open := envelope.Review()
	var writtenRefs []string
	for _, entry := range envelope.Audit {
		isOpen := open != nil && open.ID == entry.ReviewID
		if isOpen || len(entry.Exhibits) == 0 {
			continue
		}
		if entry.Event == run.EventOpened {
			d.writeParagraph("## Shown in %s", entry.ReviewID)
			d.writeParagraph("%s", entry.Summary)
		} else {
			d.writeParagraph("## Written by %s in %s", escapeMarkdownStrict(entry.Actor), entry.ReviewID)
		}
		for _, exhibit := range entry.Exhibits {
			const maxRepeatedBytes = 1 << 10
			if exhibit.Bytes > maxRepeatedBytes && slices.Contains(writtenRefs, exhibit.Name+exhibit.Ref) {
				d.writeParagraph("### %s\n\nThe same text as above.", escapeMarkdownStrict(exhibit.Name))
				continue
			}
			writtenRefs = append(writtenRefs, exhibit.Name+exhibit.Ref)
			d.writeExhibit(exhibit)
		}
	}
}

func formatAuditEntry(entry run.AuditEntry) string {
	event := entry.Event
	if entry.Decision != "" {
		event += " (" + text.EscapeMarkdown(string(entry.Decision)) + ")"
	}
	line := fmt.Sprintf("%s · %s · **%s** %s", entry.At.Local().Format(time.DateTime),
		text.EscapeMarkdown(entry.Actor), event,
		text.EscapeMarkdown(entry.Detail))
	if entry.Effect != "" {
		line += " → " + text.EscapeMarkdown(entry.Effect)
	}
	return line
}
