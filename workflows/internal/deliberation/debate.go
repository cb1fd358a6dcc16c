package deliberation

import (
	"cmp"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/llm/replyschema"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// Debate runs rounds between two sides, then has a judge evaluate the transcript in both orders.
func Debate(ctx workflow.Context, request run.Deliberation) (run.Envelope, error) {
	result := &run.DebateResult{Verdicts: []run.Verdict{}, Rounds: []run.Round{}}
	return Execute(ctx, run.Debate, request, result, func(prepared *Deliberation) error {
		d := debate{Deliberation: prepared, result: result}
		for round := range *d.Request.Rounds + 1 {
			if err := d.runRound(ctx, round); err != nil {
				return err
			}
		}
		return d.judgeTranscript(ctx)
	})
}

type debate struct {
	*Deliberation
	result *run.DebateResult
	// roundResponses holds each round's pro and con.
	roundResponses [][]execution.StageResponse
}

// runRound calls both sides concurrently, each with the transcript of the previous rounds.
func (d *debate) runRound(ctx workflow.Context, round int) error {
	stage, task := fmt.Sprintf("Rebuttal %d", round), d.Plan.Tasks.Rebuttal
	if round == 0 {
		stage, task = "Opening statements", d.Plan.Tasks.Opening
	}
	var requests []execution.ModelRequest
	for side, participant := range d.Plan.Seats {
		requests = append(requests, execution.ModelRequest{Key: fmt.Sprintf("speech/%d/%s", round, participant.ID),
			Participant: participant, Task: task, InputParts: d.buildTranscript(side)})
	}
	d.AddTools(requests)
	responses, err := d.Stages.RunRequired(ctx, stage, requests...)
	if err != nil {
		return err
	}
	d.roundResponses = append(d.roundResponses, responses)
	d.result.Rounds = append(d.result.Rounds, run.Round{Round: round,
		Pro: responses[0].Text.Body, Con: responses[1].Text.Body, ProModel: responses[0].Model,
		ConModel: responses[1].Model})
	return nil
}

// buildTranscript returns all speeches, with firstSide first in every round.
func (d *debate) buildTranscript(firstSide int) []payload.Part {
	var parts []payload.Part
	for round, responses := range d.roundResponses {
		for _, response := range []execution.StageResponse{responses[firstSide], responses[1-firstSide]} {
			name := fmt.Sprintf("%s, round %d", response.Participant.ID, round)
			parts = append(append(parts, response.Text.ToPart("speech", name)), listCitationParts(response, name)...)
		}
	}
	return parts
}

func (d *debate) judgeTranscript(ctx workflow.Context) error {
	verdicts := make([]run.Verdict, len(d.Plan.Seats))
	replies := make([]struct{ Rationale, Reasoning, Winner string }, len(d.Plan.Seats))
	winner := replyschema.NewField("winner", replyschema.Enum(run.Pro, run.Con, run.Undecided))
	// Anthropic rejects a property named "reasoning" as an attempt to extract the model's reasoning.
	format1Schema := replyschema.Object(replyschema.NewField("reasoning", replyschema.Text()), winner)
	schema := d.selectSchema(replyschema.Object(replyschema.NewField("rationale", replyschema.Text()), winner),
		format1Schema)
	var requests []execution.ModelRequest
	for firstSide, participant := range d.Plan.Seats {
		requests = append(requests, execution.ModelRequest{Key: "verdict/" + participant.ID + "-first",
			Participant: d.Plan.Lead,
			Task:        d.Plan.Tasks.Verdict,
			InputParts:  d.buildTranscript(firstSide), ReplySchema: schema, Format1Schema: &format1Schema,
			DecodeTarget: &replies[firstSide]})
	}
	responses, err := d.Stages.RunRequired(ctx, "Judging", requests...)
	if err != nil {
		return err
	}
	for firstSide, response := range responses {
		reply := replies[firstSide]
		verdicts[firstSide] = run.Verdict{ReadFirst: d.Plan.Seats[firstSide].ID, Winner: reply.Winner,
			Reasoning: cmp.Or(reply.Rationale, reply.Reasoning), Model: response.Model}
	}
	d.result.Verdicts, d.result.Winner, d.result.Reasoning = verdicts, verdicts[0].Winner, verdicts[0].Reasoning
	if verdicts[0].Winner != verdicts[1].Winner {
		d.result.Winner = run.Undecided
		d.result.Reasoning = fmt.Sprintf(
			"The verdict changed with the order of reading.\n\nPro first (%s): %s\n\nCon first (%s): %s",
			verdicts[0].Winner, verdicts[0].Reasoning, verdicts[1].Winner, verdicts[1].Reasoning)
	}
	return nil
}
