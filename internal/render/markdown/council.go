package markdown

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

func (d *document) writeCouncil(result run.CouncilResult) {
	if verdict := result.Synthesis; verdict != nil {
		d.writeQuote("## Recommendation", verdict.Recommendation)
		d.writeParagraph("**First action:** %s", text.CollapseWhitespace(verdict.FirstAction))
		d.writeParagraph("**Strongest dissent:** %s", text.CollapseWhitespace(verdict.Dissent))
		d.writeList("Consensus", verdict.ConsensusAreas)
		d.writeList("Conflicts", verdict.ConflictAreas)
		d.writeList("Blind spots", verdict.BlindSpots)
		d.writeList("Missing information", verdict.MissingInformation)
	}
	advisors := map[string]run.Opinion{}
	for _, opinion := range result.AdvisorResponses {
		advisors[opinion.Advisor] = opinion
	}
	if len(result.PeerReviews) > 0 {
		d.writeParagraph("## Peer ranking")
		var rows [][]string
		for _, standing := range result.Ranking {
			advisor := advisors[standing.Advisor]
			rows = append(rows, []string{strconv.Itoa(standing.Rank), advisor.Name, formatPercent(standing.Score),
				advisor.Model})
		}
		d.writeTable([]string{"Rank", "Advisor", "Comparisons won", "Model"}, rows)
		agreement := ""
		if result.Agreement != nil {
			agreement = "Reviewers agreed on " + formatPercent(*result.Agreement) + " of pairs (chance is 50%)."
		}
		d.writeParagraph("%s on %s. %s", text.Pluralize(len(advisors), "advisor"),
			text.Pluralize(result.DistinctModels, "distinct model"), agreement)
	}
	if !d.includeTranscript || len(advisors) == 0 {
		return
	}
	d.writeParagraph("## Opinions")
	for _, opinion := range result.AdvisorResponses {
		d.writeQuote(fmt.Sprintf("### %s (%s)", opinion.Name, opinion.Model), opinion.Opinion)
	}
	var ballots, answerErrors []string
	for _, review := range result.PeerReviews {
		var names []string
		for _, id := range review.Ranking {
			names = append(names, advisors[id].Name)
		}
		ballot := "ranked " + strings.Join(names, ", ") + ". Blind spot: " + cmp.Or(review.BlindSpot, "none.")
		if review.Abstained != "" {
			ballot = "abstained: " + review.Abstained
		}
		ballots = append(ballots, "**"+advisors[review.Reviewer].Name+"** "+ballot)
		for _, answerError := range review.Errors {
			answerErrors = append(answerErrors, fmt.Sprintf("**%s**, according to %s: %s",
				advisors[answerError.Advisor].Name, advisors[review.Reviewer].Name, answerError.Description))
		}
	}
	d.writeList("Ballots", ballots)
	d.writeList("Errors that reviewers reported", answerErrors)
}
