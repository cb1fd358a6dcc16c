package markdown

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/run"
)

func (d *document) writeToolApproval(result run.ToolApprovalResult) {
	if outcome := result.DescribeOutcome(); outcome != "" {
		d.writeParagraph("%s", escapeMarkdownStrict(outcome))
	}
	for _, id := range result.AllowanceRunIDs {
		d.writeParagraph("`conclave cancel %s` revokes the allowance.", id)
	}
	// The review shows the call, either while it is open or in the audit trail.
	if slices.ContainsFunc(d.envelope.Audit, func(entry run.AuditEntry) bool {
		return entry.Event == run.EventOpened
	}) {
		return
	}
	d.writeParagraph("**Rule:** %s", escapeMarkdownStrict(strings.Join(result.Call.ListRuleIDs(), ", ")))
	d.writeParagraph("**Agent:** %s", escapeMarkdownStrict(result.Call.DescribeAgent()))
}
