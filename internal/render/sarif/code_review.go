package sarif

import "github.com/conclave/conclave/run"

var codeReviewRuleText = ruleText{"code-review", "Code review finding",
	"A model reported a defect in the change. The message says so if the verifier did not confirm it.",
	"Check the claim against the code. `conclave show RUN` prints the verifier's rationale and any suggested fix.", ""}

// decodeResult returns the result of a check or a sequence, or a code review's findings in that form.
func decodeResult(envelope run.Envelope) (run.PipelineResult, error) {
	if envelope.Kind != run.CodeReview {
		return run.ResultOf[run.PipelineResult](envelope)
	}
	review, err := run.ResultOf[run.CodeReviewResult](envelope)
	return run.PipelineResult{Workflow: string(run.CodeReview), Findings: review.ListReportedFindings()}, err
}
