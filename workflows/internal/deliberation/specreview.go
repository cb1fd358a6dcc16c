package deliberation

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/deliberation/scoring"
	"github.com/conclave/conclave/internal/llm/replyschema"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// SpecReview has specialists list the risks in a specification, and verifies each risk's quote against the source.
func SpecReview(ctx workflow.Context, request run.Deliberation) (run.Envelope, error) {
	result := &run.SpecReviewResult{RiskMatrix: []run.Risk{}, Reviews: []run.AreaReview{}}
	return Execute(ctx, run.SpecReview, request, result, func(d *Deliberation) error {
		risk := replyschema.Object(replyschema.NewField("quote", replyschema.OptionalText()),
			replyschema.NewField("description", replyschema.Text()),
			replyschema.NewField("severity", replyschema.Enum(run.Severities()...)),
			replyschema.NewField("mitigation", replyschema.Text()))
		schema := replyschema.Object(replyschema.NewField("summary", replyschema.Text()),
			replyschema.NewField("risks", replyschema.List(risk)))
		reviews := make([]struct {
			Summary string
			Risks   []run.Risk
		}, len(d.Plan.Seats))
		spec := execution.Stage{Name: "Reviews", Quorum: scoring.GetQuorum(len(d.Plan.Seats))}
		for i, participant := range d.Plan.Seats {
			spec.Requests = append(spec.Requests,
				execution.ModelRequest{Key: "review/" + participant.ID, Participant: participant,
					Task:        d.Plan.Tasks.Review,
					ReplySchema: &schema, DecodeTarget: &reviews[i]})
		}
		d.AddTools(spec.Requests)
		responses, missing, err := d.Stages.Run(ctx, spec)
		var risks []run.Risk
		for _, answer := range responses {
			result.Reviews = append(result.Reviews,
				run.AreaReview{Area: answer.Participant.ID, Content: reviews[answer.Index].Summary,
					Model: answer.Model})
			for _, risk := range reviews[answer.Index].Risks {
				risk.Category = answer.Participant.ID
				risks = append(risks, risk)
			}
		}
		locateQuotes(risks, d.Plan.Sources)
		result.RiskMatrix = scoring.MergeRisks(risks)
		if err != nil {
			return err
		}
		result.OverallScore = new(scoring.CalculateSpecScore(result.RiskMatrix))
		return d.gateRisks(result.RiskMatrix, len(missing))
	})
}

func locateQuotes(risks []run.Risk, sources []payload.Source) {
	for _, source := range sources {
		indexed := scoring.NewQuoteIndex(source.Text.Body)
		for i, risk := range risks {
			if line := indexed.FindLine(risk.Quote); line > 0 && !risk.Verified {
				risks[i].Verified, risks[i].File, risks[i].Line = true, source.Name, line
				if source.Tag == payload.TagContext {
					risks[i].File = source.Tag
				}
			}
		}
	}
}

// gateRisks fails closed: unverified risks count towards FailOn, and a missing review fails the gate.
func (d *Deliberation) gateRisks(risks []run.Risk, missing int) error {
	failOn := d.Request.FailOn
	unverified, blocking := 0, 0
	for _, risk := range risks {
		if !risk.Verified {
			unverified++
		}
		if risk.Severity.Rank() >= failOn.Rank() {
			blocking++
		}
	}
	if unverified > 0 {
		d.Status.AddWarning(
			"For %s, the quote is not in the specification. They are marked unverified, and still count.",
			text.Pluralize(unverified, "risk"))
	}
	switch {
	case failOn != "" && blocking > 0:
		return execution.RejectionError{Reason: fmt.Sprintf("%s of severity %s or worse",
			text.Pluralize(blocking, "risk"), failOn)}
	case failOn != "" && missing > 0:
		return fmt.Errorf("%s could not be reviewed, so the specification cannot pass", text.Pluralize(missing, "area"))
	}
	return nil
}
