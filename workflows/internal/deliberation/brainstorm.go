package deliberation

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/deliberation/scoring"
	"github.com/conclave/conclave/internal/llm/replyschema"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

const (
	maxIdeasPerParticipant = 10
	// Ideas whose word overlap reaches duplicateOverlap are duplicates. Ideas that the judge marks as
	// duplicates are merged only if their overlap reaches minRelatedOverlap.
	duplicateOverlap  = 0.85
	minRelatedOverlap = 0.15
)

// Brainstorm generates ideas, then scores and clusters them.
func Brainstorm(ctx workflow.Context, request run.Deliberation) (run.Envelope, error) {
	result := &run.BrainstormResult{Clusters: []run.Cluster{}, AllIdeas: []run.Idea{}}
	return Execute(ctx, run.Brainstorm, request, result, func(d *Deliberation) error {
		b := brainstorm{Deliberation: d, result: result}
		if err := b.generateIdeas(ctx); err != nil {
			return err
		}
		return b.scoreIdeas(ctx)
	})
}

type brainstorm struct {
	*Deliberation
	result *run.BrainstormResult
	// citationParts holds the seats' checked citations, for the judge.
	citationParts []payload.Part
}

func (b *brainstorm) generateIdeas(ctx workflow.Context) error {
	schema := replyschema.Object(replyschema.NewField("ideas", replyschema.NonEmptyList(replyschema.Text())))
	lists := make([]struct{ Ideas []string }, len(b.Plan.Seats))
	spec := execution.Stage{Name: "Ideas", Quorum: scoring.GetQuorum(len(b.Plan.Seats)), NextRequestKind: "assessment"}
	for i, participant := range b.Plan.Seats {
		spec.Requests = append(spec.Requests,
			execution.ModelRequest{Key: "ideas/" + participant.ID, Participant: participant,
				Task: b.Plan.Tasks.Ideas, ReplySchema: &schema, DecodeTarget: &lists[i],
				Validate: func() error {
					if len(lists[i].Ideas) > maxIdeasPerParticipant {
						return fmt.Errorf("it has %d ideas; give five", len(lists[i].Ideas))
					}
					return nil
				}})
	}
	b.AddTools(spec.Requests)
	responses, _, err := b.Stages.Run(ctx, spec)
	var raw []run.Idea
	for _, answer := range responses {
		b.citationParts = append(b.citationParts, listCitationParts(answer, "")...)
		for _, content := range lists[answer.Index].Ideas {
			raw = append(raw, run.Idea{Content: content, Source: answer.Participant.ID})
		}
	}
	// Shuffle the ideas to avoid position bias in the judge.
	var shuffled []run.Idea
	for _, index := range scoring.ShuffleIndexes(len(raw), b.Status.Envelope.RunID) {
		shuffled = append(shuffled, raw[index])
	}
	b.result.AllIdeas = mergeIdeas(shuffled,
		func(_, _ run.Idea, overlap float64) bool { return overlap >= duplicateOverlap })
	for i, id := range execution.MakeNumberedLabels("I", len(b.result.AllIdeas)) {
		b.result.AllIdeas[i].ID = id
	}
	return err
}

// mergeIdeas merges each duplicate into the first idea of its group, and keeps the duplicate's text in Merged.
func mergeIdeas(ideas []run.Idea, isSame func(first, other run.Idea, overlap float64) bool) []run.Idea {
	wordSets := make([]scoring.WordSet, len(ideas))
	for i, idea := range ideas {
		wordSets[i] = scoring.NewWordSet(idea.Content)
	}
	merged := []run.Idea{}
	for _, group := range scoring.GroupDuplicates(len(ideas),
		func(a, b int) bool { return isSame(ideas[a], ideas[b], wordSets[a].CalculateSimilarity(wordSets[b])) }) {
		idea := ideas[group[0]]
		for _, duplicateIndex := range group[1:] {
			idea.Merged = append(append(idea.Merged,
				run.Duplicate{Content: ideas[duplicateIndex].Content, Source: ideas[duplicateIndex].Source}),
				ideas[duplicateIndex].Merged...)
		}
		merged = append(merged, idea)
	}
	return merged
}

// ideaScores is the judge's assessment of one idea. Impact is nil in a format 1 reply.
type ideaScores struct {
	Impact               *float64
	Novelty, Feasibility float64
}

func (s ideaScores) getGeometricMean() float64 {
	if s.Impact == nil {
		return math.Sqrt(s.Novelty * s.Feasibility)
	}
	return math.Cbrt(*s.Impact * s.Novelty * s.Feasibility)
}

func (b *brainstorm) scoreIdeas(ctx workflow.Context) error {
	ids := execution.MakeNumberedLabels("I", len(b.result.AllIdeas))
	var lines []string
	for _, idea := range b.result.AllIdeas {
		lines = append(lines, idea.ID+": "+strings.Join(strings.Fields(idea.Content), " "))
	}
	inputParts := append(b.citationParts, payload.Part{Tag: "ideas", Text: strings.Join(lines, "\n")})
	var scores map[string]ideaScores
	novelty, feasibility := replyschema.NewField("novelty", replyschema.Score()),
		replyschema.NewField("feasibility", replyschema.Score())
	format1Schema := replyschema.MapOf(ids, replyschema.Object(novelty, feasibility))
	var themes map[string]struct{ Theme, SameAs string }
	if _, err := b.Stages.RunRequired(ctx, "Scoring and clustering",
		execution.ModelRequest{Key: "assessment/scores", Participant: b.Plan.Lead, InputParts: inputParts,
			Task:         b.Plan.Tasks.Scores,
			DecodeTarget: &scores,
			ReplySchema: b.selectSchema(replyschema.MapOf(ids,
				replyschema.Object(replyschema.NewField("impact", replyschema.Score()), novelty, feasibility)),
				format1Schema),
			Format1Schema: &format1Schema},
		execution.ModelRequest{Key: "assessment/themes", Participant: b.Plan.Lead, InputParts: inputParts,
			Task:         b.Plan.Tasks.Themes,
			DecodeTarget: &themes,
			ReplySchema: new(replyschema.MapOf(ids,
				replyschema.Object(replyschema.NewField("theme", replyschema.Text()),
					replyschema.NewField("sameAs", replyschema.OptionalText()))))},
	); err != nil {
		return err
	}
	ideas := mergeIdeas(b.result.AllIdeas, func(first, other run.Idea, overlap float64) bool {
		return strings.EqualFold(themes[other.ID].SameAs, first.ID) && overlap >= minRelatedOverlap
	})
	for i := range ideas {
		score := scores[ideas[i].ID]
		ideas[i].Impact, ideas[i].Novelty, ideas[i].Feasibility = score.Impact, &score.Novelty, &score.Feasibility
		ideas[i].Score = new(scoring.RoundScore(score.getGeometricMean()))
	}
	slices.SortStableFunc(ideas, func(a, b run.Idea) int {
		return cmp.Or(cmp.Compare(*b.Score, *a.Score), cmp.Compare(*b.Feasibility, *a.Feasibility))
	})
	b.result.AllIdeas, b.result.TopPick = ideas, &ideas[0]
	for _, idea := range ideas[1:] {
		if *idea.Score == *ideas[0].Score {
			b.result.TiedWith = append(b.result.TiedWith, idea.ID)
		}
	}
	theme := func(i int) string { return themes[ideas[i].ID].Theme }
	for _, group := range scoring.GroupDuplicates(len(ideas),
		func(a, b int) bool { return text.FoldName(theme(a)) == text.FoldName(theme(b)) }) {
		cluster := run.Cluster{Label: theme(group[0])}
		for _, member := range group {
			cluster.IdeaIDs = append(cluster.IdeaIDs, ideas[member].ID)
		}
		b.result.Clusters = append(b.result.Clusters, cluster)
	}
	return nil
}
