package deliberation

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/deliberation/scoring"
	"github.com/conclave/conclave/internal/llm/replyschema"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// Council collects independent opinions, has the advisors rank them anonymously, and has the chair synthesize them.
func Council(ctx workflow.Context, request run.Deliberation) (run.Envelope, error) {
	result := &run.CouncilResult{Ranking: []run.Standing{}, AdvisorResponses: []run.Opinion{},
		PeerReviews: []run.PeerReview{}}
	return Execute(ctx, run.Council, request, result, func(d *Deliberation) error {
		c := council{Deliberation: d, result: result}
		result.Council = d.Plan.Name
		if err := c.collectOpinions(ctx); err != nil {
			return err
		}
		if err := c.collectBallots(ctx); err != nil {
			return err
		}
		return c.synthesizeVerdict(ctx)
	})
}

type council struct {
	*Deliberation
	result   *run.CouncilResult
	opinions []execution.StageResponse
}

func (c *council) collectOpinions(ctx workflow.Context) (err error) {
	spec := execution.Stage{Name: "Opinions", Quorum: scoring.GetQuorum(len(c.Plan.Seats)), NextRequestKind: "ballot"}
	for _, participant := range c.Plan.Seats {
		spec.Requests = append(spec.Requests,
			execution.ModelRequest{Key: "opinion/" + participant.ID, Participant: participant,
				Task: c.Plan.Tasks.Opinion})
	}
	c.AddTools(spec.Requests)
	c.opinions, _, err = c.Stages.Run(ctx, spec)
	var models []string
	for _, opinion := range c.opinions {
		c.result.AdvisorResponses = append(c.result.AdvisorResponses,
			run.Opinion{Advisor: opinion.Participant.ID, Name: opinion.Participant.Name, Opinion: opinion.Text.Body,
				Model: opinion.Model})
		// Count a model once across providers. OpenRouter's ids have dots where Anthropic's have hyphens.
		models = append(models, strings.ReplaceAll(path.Base(opinion.Model), ".", "-"))
	}
	slices.Sort(models)
	c.result.DistinctModels = len(slices.Compact(models))
	return err
}

type ballot struct {
	Errors    []struct{ Answer, Description string }
	BlindSpot string
	Ranking   []string
}

func (c *council) collectBallots(ctx workflow.Context) error {
	assigned := scoring.AssignReviews(len(c.opinions), c.Status.Envelope.RunID)
	labels := execution.MakeLetterLabels(len(assigned[0]))
	ranking := replyschema.NewField("ranking", replyschema.Ranking(labels...))
	answerError := replyschema.Object(replyschema.NewField("answer", replyschema.Enum(labels...)),
		replyschema.NewField("description", replyschema.OptionalText()))
	format1Schema := replyschema.Object(replyschema.NewField("blindSpot", replyschema.Text()), ranking)
	schema := c.selectSchema(replyschema.Object(replyschema.OptionalField("errors", replyschema.List(answerError)),
		replyschema.NewField("blindSpot", replyschema.OptionalText()), ranking), format1Schema)
	ballots := make([]ballot, len(c.opinions))
	spec := execution.Stage{Name: "Peer review", NextRequestKind: "synthesis"}
	for reviewer, opinion := range c.opinions {
		request := execution.ModelRequest{Key: "ballot/" + opinion.Participant.ID, Participant: opinion.Participant,
			ReplySchema:   schema,
			Format1Schema: &format1Schema, DecodeTarget: &ballots[reviewer],
			Task: c.Plan.Tasks.Ballot + " The letters are " + strings.Join(labels, ", ") + "."}
		for position, author := range assigned[reviewer] {
			request.InputParts = append(request.InputParts, newAnonymousPart(c.opinions[author], labels[position]))
			request.InputParts = append(request.InputParts, listCitationParts(c.opinions[author], labels[position])...)
		}
		spec.Requests = append(spec.Requests, request)
	}
	validVotes, abstained, err := c.Stages.Run(ctx, spec)
	if err != nil {
		return err
	}
	c.result.PeerReviews = make([]run.PeerReview, len(c.opinions))
	for _, vote := range abstained {
		c.result.PeerReviews[vote.Index] = run.PeerReview{Reviewer: vote.Participant.ID, Ranking: []string{},
			Abstained: execution.GetErrorMessage(vote.Err)}
	}
	var orders [][]int
	for _, vote := range validVotes {
		review := run.PeerReview{Reviewer: vote.Participant.ID, BlindSpot: ballots[vote.Index].BlindSpot}
		// Small models sometimes put an answer label in blindSpot. Their ranking is still valid.
		if slices.Contains(labels, review.BlindSpot) {
			review.BlindSpot = ""
			c.Status.AddWarning("%s named no blind spot.", vote.Participant.Name)
		}
		for _, reportedError := range ballots[vote.Index].Errors {
			if reportedError.Description != "" {
				author := assigned[vote.Index][slices.Index(labels, reportedError.Answer)]
				review.Errors = append(review.Errors,
					run.AnswerError{Advisor: c.opinions[author].Participant.ID, Description: reportedError.Description})
			}
		}
		var order []int
		for _, label := range ballots[vote.Index].Ranking {
			author := assigned[vote.Index][slices.Index(labels, label)]
			order, review.Ranking = append(order, author), append(review.Ranking, c.opinions[author].Participant.ID)
		}
		review.Strongest, review.Weakest = review.Ranking[0], review.Ranking[len(order)-1]
		orders, c.result.PeerReviews[vote.Index] = append(orders, order), review
	}
	c.aggregateRankings(orders)
	return nil
}

func newAnonymousPart(opinion execution.StageResponse, label string) payload.Part {
	part := opinion.Text.ToPart("answer", label)
	_, model, _ := strings.Cut(opinion.Model, "/")
	part.AuthorNames = []string{opinion.Participant.Name, opinion.Participant.ID, model}
	return part
}

func (c *council) aggregateRankings(orders [][]int) {
	for _, standing := range scoring.RankAnswers(len(c.opinions), orders) {
		c.result.Ranking = append(c.result.Ranking,
			run.Standing{Advisor: c.opinions[standing.Answer].Participant.ID, Score: standing.Score,
				Rank: standing.Rank})
	}
	c.result.Agreement = scoring.CalculateAgreement(len(c.opinions), orders)
	if len(c.result.Ranking) == 0 {
		c.Status.AddWarning("There is no ranking: no valid ballot compared two answers.")
	}
}

func (c *council) synthesizeVerdict(ctx workflow.Context) error {
	textList := replyschema.List(replyschema.Text())
	findings := []replyschema.Field{replyschema.NewField("consensusAreas", textList),
		replyschema.NewField("conflictAreas", textList),
		replyschema.NewField("blindSpots", textList)}
	missing := []replyschema.Field{replyschema.OptionalField("missingInformation", textList)}
	verdict := []replyschema.Field{replyschema.NewField("recommendation", replyschema.Text()),
		replyschema.NewField("firstAction", replyschema.Text()), replyschema.NewField("dissent", replyschema.Text())}
	schema := c.selectSchema(replyschema.Object(slices.Concat(findings, missing, verdict)...),
		replyschema.Object(slices.Concat(findings, verdict)...))
	var synthesis run.Synthesis
	request := execution.ModelRequest{Key: "synthesis/chair", Participant: c.Plan.Lead, Task: c.Plan.Tasks.Chair,
		ReplySchema:  schema,
		DecodeTarget: &synthesis}
	if len(c.Plan.Stages) > 0 {
		// A small model may give an answer's letter. Format 1 executions accepted that.
		request.Validate = func() error {
			if len(strings.Trim(synthesis.Recommendation, ".")) < 2 {
				return errors.New("reply.recommendation must answer the question in a full sentence")
			}
			return nil
		}
	}
	for _, opinion := range c.opinions {
		request.InputParts = append(request.InputParts, opinion.Text.ToPart("answer", opinion.Participant.ID))
		request.InputParts = append(request.InputParts, listCitationParts(opinion, opinion.Participant.ID)...)
	}
	var review []string
	for _, standing := range c.result.Ranking {
		review = append(review, fmt.Sprintf("Rank %d: %s, which won %.0f%% of its comparisons", standing.Rank,
			standing.Advisor, 100*standing.Score))
	}
	for _, peer := range c.result.PeerReviews {
		if peer.BlindSpot != "" {
			review = append(review, "Missed, says "+peer.Reviewer+": "+peer.BlindSpot)
		}
		for _, reportedError := range peer.Errors {
			review = append(review,
				"Wrong in the answer of "+reportedError.Advisor+", says "+peer.Reviewer+": "+reportedError.Description)
		}
	}
	request.InputParts = append(request.InputParts, payload.Part{Tag: "peer-review", Text: strings.Join(review, "\n")})
	chair, err := c.Stages.RunRequired(ctx, "Synthesis", request)
	if err == nil {
		c.result.Synthesis, c.result.Chair = &synthesis, chair[0].Model
	}
	return err
}
