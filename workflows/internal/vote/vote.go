package vote

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/deliberation/scoring"
	"github.com/conclave/conclave/internal/deliberation/voting"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/deliberation"
	"github.com/conclave/conclave/workflows/internal/execution"
)

const changeTextLabels = "vote-text-labels"

// voteRun is the state of one Vote execution.
type voteRun struct {
	*deliberation.Deliberation
	result *run.VoteResult
	// failureCauses holds the distinct errors of the models that cast no vote. outageCount excludes abstentions.
	failureCauses []string
	outageCount   int
}

// Execute runs the Vote workflow: it asks models in order until the voting rule stops.
func Execute(ctx workflow.Context, request run.Deliberation) (run.Envelope, error) {
	result := &run.VoteResult{Options: []run.OptionCount{}, Votes: []run.ModelVote{}}
	return deliberation.Execute(ctx, run.Vote, request, result, func(d *deliberation.Deliberation) error {
		v := &voteRun{Deliberation: d, result: result}
		rule := voting.Rule{ModelCount: len(d.Plan.Seats)}
		if d.Plan.Calibration != nil {
			rule = voting.NewCalibratedRule(d.Plan.Calibration, *cmp.Or(d.Request.Confidence, new(0.0)))
			result.Calibration, result.TargetConfidence = d.Plan.Calibration, rule.Confidence
		}
		votes, err := rule.CollectVotes(len(d.Plan.Options), func(start, end int) ([]int, error) {
			return v.callModels(ctx, start, end)
		})
		if err != nil {
			return err
		}
		return v.recordDecision(rule, votes)
	})
}

// callModels asks the seats from index start up to end concurrently.
func (v *voteRun) callModels(ctx workflow.Context, start, end int) (votes []int, err error) {
	voters, question := v.Plan.Seats[start:end], v.Plan.Sources[len(v.Plan.Sources)-1].Text.Body
	stage, ballots := execution.Stage{Name: "Voting"}, make([]*ballot, len(voters))
	for i, voter := range voters {
		var request execution.ModelRequest
		ballots[i], request = newBallot(voter.ID, voter, question, v.Plan.Options,
			execution.IsChangeEnabled(ctx, changeTextLabels))
		stage.Requests = append(stage.Requests, request)
	}
	v.AddTools(stage.Requests)
	_, missing, err := v.Stages.Run(ctx, stage)
	if err != nil {
		return nil, err
	}
	for i, voter := range voters {
		vote := ballots[i].getVote()
		entry := run.ModelVote{Model: voter.Models[0].String(), Explanation: ballots[i].reply.Explanation}
		if vote != voting.Abstention {
			entry.Option = &v.Plan.Options[vote]
		}
		votes, v.result.Votes = append(votes, vote), append(v.result.Votes, entry)
	}
	for _, response := range missing {
		cause := execution.GetErrorMessage(response.Err)
		v.result.Votes[start+response.Index].Explanation = cause
		if !slices.Contains(v.failureCauses, cause) {
			v.failureCauses = append(v.failureCauses, cause)
		}
		if !isAbstention(response.Err) {
			v.outageCount++
		}
	}
	return votes, nil
}

func (v *voteRun) recordDecision(rule voting.Rule, votes []int) error {
	options, result := v.Plan.Options, v.result
	decision, causes := rule.Decide(len(options), votes), strings.Join(v.failureCauses, "; ")
	isConfident := rule.Weights != nil && decision.HasConfidence(rule.Confidence)
	if len(decision.Leaders) == 0 {
		return fmt.Errorf("no model cast a vote: %s", causes)
	}
	if quorum := scoring.GetQuorum(rule.ModelCount); !isConfident && rule.ModelCount-v.outageCount < quorum {
		return fmt.Errorf("%d of %d models answered, below the quorum of %d: %s", rule.ModelCount-v.outageCount,
			rule.ModelCount, quorum, causes)
	}
	for option, count := range voting.CountVotes(len(options), votes) {
		result.Options = append(result.Options, run.OptionCount{Option: options[option], VoteCount: count})
	}
	result.Winner = options[decision.Leaders[0]]
	if len(decision.Leaders) > 1 {
		result.Winner = run.Tie
		if slices.Contains(options, run.Tie) {
			result.Winner = "" // run.Tie would read as a win of that option.
		}
		for _, leader := range decision.Leaders {
			result.Tied = append(result.Tied, options[leader])
		}
	}
	for _, voter := range v.Plan.Seats[len(votes):] {
		result.StoppedEarly, result.NotAsked = true, append(result.NotAsked, voter.Models[0].String())
	}
	if rule.Weights != nil {
		result.Confidence = &decision.Probability
		if !isConfident && v.Request.Confidence != nil {
			v.Status.AddWarning("All models were asked, and the confidence is %.4g, below the target of %.4g.",
				decision.Probability, rule.Confidence)
		}
	}
	return nil
}
