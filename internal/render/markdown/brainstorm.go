package markdown

import (
	"fmt"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

func (d *document) writeBrainstorm(result run.BrainstormResult) {
	describe := func(idea run.Idea) string {
		if idea.Score == nil {
			return fmt.Sprintf("%s (%s)", idea.Content, idea.Source)
		}
		scores := fmt.Sprintf("novelty %g, feasibility %g", *idea.Novelty, *idea.Feasibility)
		if idea.Impact != nil {
			scores = fmt.Sprintf("impact %g, %s", *idea.Impact, scores)
		}
		return fmt.Sprintf("**%.1f** %s (%s; %s; %s)", *idea.Score, idea.Content, idea.ID, scores, idea.Source)
	}
	ideas := map[string]string{}
	var descriptions []string
	for _, idea := range result.AllIdeas {
		ideas[idea.ID], descriptions = describe(idea), append(descriptions, describe(idea))
	}
	if result.TopPick == nil {
		d.writeList("Ideas", descriptions)
		return
	}
	d.writeQuote("## Top pick", describe(*result.TopPick))
	if len(result.TiedWith) > 0 {
		d.writeParagraph("Tied with %s.", strings.Join(result.TiedWith, ", "))
	}
	for _, cluster := range result.Clusters {
		var members []string
		for _, id := range cluster.IdeaIDs {
			members = append(members, ideas[id])
		}
		d.writeList(text.CollapseWhitespace(cluster.Label), members)
	}
}
