package deliberation

import (
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/deliberation/scoring"
	"github.com/conclave/conclave/internal/llm/replyschema"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// Evaluate has a panel score every option on every criterion, then computes the weighted ranking in code.
func Evaluate(ctx workflow.Context, request run.Deliberation) (run.Envelope, error) {
	result := &run.EvaluateResult{Criteria: []run.Criterion{}, OptionScores: []run.OptionScore{},
		Panel: []run.Panelist{}}
	return Execute(ctx, run.Evaluate, request, result, func(d *Deliberation) error {
		scorecards, err := scoreOptions(ctx, d)
		if err == nil {
			*result = scoring.EvaluateOptions(d.Plan.Options, d.Plan.Criteria, scorecards)
		}
		return err
	})
}

type optionAssessment struct {
	Pros, Cons []string
	Scores     map[string]float64
}

func scoreOptions(ctx workflow.Context, d *Deliberation) ([]scoring.PanelistScores, error) {
	labels := execution.MakeLetterLabels(len(d.Plan.Options))
	criteria := execution.MakeNumberedLabels("C", len(d.Plan.Criteria))
	textList := replyschema.List(replyschema.Text())
	schema := replyschema.MapOf(labels, replyschema.Object(replyschema.NewField("pros", textList),
		replyschema.NewField("cons", textList),
		replyschema.NewField("scores", replyschema.MapOf(criteria, replyschema.Score()))))
	// The prompt omits the weights, so that a panelist cannot bias the scores towards an option.
	var rubric []string
	for i, criterion := range d.Plan.Criteria {
		rubric = append(rubric, strings.TrimSuffix(criteria[i]+": "+criterion.Name+": "+criterion.Description, ": "))
	}
	shuffled := scoring.ShuffleIndexes(len(d.Plan.Options), d.Status.Envelope.RunID)
	orders := make([][]int, len(d.Plan.Seats))
	replies := make([]map[string]optionAssessment, len(d.Plan.Seats))
	spec := execution.Stage{Name: "Scoring", Quorum: scoring.GetQuorum(len(d.Plan.Seats))}
	for i, participant := range d.Plan.Seats {
		// Rotate the option order for each panelist to avoid position bias.
		orders[i] = slices.Concat(shuffled[i%len(shuffled):], shuffled[:i%len(shuffled)])
		request := execution.ModelRequest{Key: "evaluation/" + participant.ID, Participant: participant,
			Task: d.Plan.Tasks.Evaluation, ReplySchema: &schema, DecodeTarget: &replies[i],
			InputParts: []payload.Part{{Tag: "criteria", Text: strings.Join(rubric, "\n")}}}
		for position, option := range orders[i] {
			request.InputParts = append(request.InputParts,
				payload.Part{Tag: "option", Name: labels[position], Text: d.Plan.Options[option]})
		}
		spec.Requests = append(spec.Requests, request)
	}
	d.AddTools(spec.Requests)
	responses, _, err := d.Stages.Run(ctx, spec)
	var scorecards []scoring.PanelistScores
	for _, answer := range responses {
		scorecard := scoring.PanelistScores{Advisor: answer.Participant.ID, Model: answer.Model,
			Options: make([]scoring.OptionRating, len(d.Plan.Options))}
		for position, option := range orders[answer.Index] {
			optionReply := replies[answer.Index][labels[position]]
			optionScores := scoring.OptionRating{Pros: optionReply.Pros, Cons: optionReply.Cons}
			for _, criterion := range criteria {
				optionScores.Scores = append(optionScores.Scores, optionReply.Scores[criterion])
			}
			scorecard.Options[option] = optionScores
		}
		scorecards = append(scorecards, scorecard)
	}
	return scorecards, err
}
