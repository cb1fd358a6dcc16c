package web

import (
	"slices"

	"github.com/conclave/conclave/internal/render/markdown"
	"github.com/conclave/conclave/run"
)

type voteView struct {
	run.VoteResult
	Description string
	Counts      []optionCountView
	Ballots     []ballotView
}

type optionCountView struct {
	run.OptionCount
	// Fraction is the option's share of the models that were asked.
	Fraction float64
	IsLeader bool
	// Weight is the sum of the weights of the option's voters. It is 0 in a majority.
	Weight float64
}

type ballotView struct {
	run.ModelVote
	// Weight is nil in a majority.
	Weight *float64
}

func buildVoteView(result run.VoteResult) voteView {
	view := voteView{VoteResult: result, Description: markdown.DescribeVote(result)}
	for i, vote := range result.Votes {
		ballot := ballotView{ModelVote: vote}
		if result.Calibration != nil {
			ballot.Weight = &result.Calibration.Stages[len(result.Votes)-1].Weights[i]
		}
		view.Ballots = append(view.Ballots, ballot)
	}
	for _, count := range result.Options {
		countView := optionCountView{OptionCount: count,
			Fraction: float64(count.VoteCount) / float64(len(result.Votes)),
			IsLeader: count.Option == result.Winner && len(result.Tied) == 0 ||
				slices.Contains(result.Tied, count.Option)}
		for _, ballot := range view.Ballots {
			if ballot.Weight != nil && ballot.Option != nil && *ballot.Option == count.Option {
				countView.Weight += *ballot.Weight
			}
		}
		view.Counts = append(view.Counts, countView)
	}
	return view
}
