package codereview

import (
	"slices"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/run"
)

// Limits that keep a run inside Temporal's limits on one payload and on a history.
const (
	MaxFinderCalls = 400
	// MaxCandidates and MaxCandidateBytes bound the findings that are located.
	MaxCandidates     = 1000
	MaxCandidateBytes = 768 << 10
	MaxVerifications  = 200
	// maxStageTurns bounds the model turns of all the conversations of one stage.
	maxStageTurns = 1400
)

// GetMaxTurns returns the limit on each conversation in a stage that has callCount of them.
func GetMaxTurns(callCount int) int {
	const minTurns, maxTurns = 3, 8
	return min(max(maxStageTurns/max(callCount, 1), minTurns), maxTurns)
}

// FinderCall is one finder's reading of some groups.
type FinderCall struct {
	Finder participants.Participant
	// Groups holds indexes into Work.Groups.
	Groups   []int
	HasTools bool
}

// ListFinderCalls gives each batch to the first finder, and each group that is not reused to every other finder.
func (w FinderWorkload) ListFinderCalls(finders []participants.Participant) (calls []FinderCall) {
	for _, batch := range w.Batches {
		calls = append(calls, FinderCall{Finder: finders[0], Groups: batch})
	}
	for _, group := range slices.Concat(w.Batches...) {
		for _, finder := range finders[1:] {
			calls = append(calls, FinderCall{Finder: finder, Groups: []int{group}, HasTools: true})
		}
	}
	return calls
}

// Plan is a change divided among a panel.
type Plan struct {
	Segments []Segment
	Work     FinderWorkload
	// CallPlan has one seat for each finder call, so that its forecast and its estimate cover them all.
	CallPlan routing.Plan
}

// NewPlan divides change to fit the models of panelPlan. Its forecast assumes one finding in each new group, and
// reserves tool calls only for the verifiers.
func NewPlan(panelPlan routing.Plan, change run.CodeChange, earlierGroups []Group) (plan Plan, err error) {
	ruleTokens := sumItems(change.Rules, func(rule run.Attachment) int { return llm.EstimateTokens(rule.Text) })
	limits, err := NewLimits(panelPlan.Panel, panelPlan.MaterialTokens+ruleTokens)
	if err != nil {
		return plan, err
	}
	if plan.Segments, err = SplitFiles(change.Files, limits.GroupTokens); err != nil {
		return plan, err
	}
	plan.Work = PlanFinderWorkload(plan.Segments, change.Rules, earlierGroups, limits)
	calls := plan.Work.ListFinderCalls(panelPlan.Seats)
	if len(calls) > MaxFinderCalls {
		return plan, run.Invalid("the change needs %d finder calls, and the limit is %d; review fewer files, "+
			"with fewer finders, or on models with a larger context window", len(calls), MaxFinderCalls)
	}
	plan.CallPlan = panelPlan
	plan.CallPlan.Seats, plan.CallPlan.Stages = nil, nil
	diffTokens := 0
	for _, call := range calls {
		plan.CallPlan.Seats = append(plan.CallPlan.Seats, participants.Participant{Models: call.Finder.Models[:1]})
		for _, group := range call.Groups {
			diffTokens += sumItems(plan.Work.Groups[group].Segments, func(i int) int { return plan.Segments[i].Tokens })
		}
	}
	if len(calls) > 0 {
		plan.CallPlan.MaterialTokens += ruleTokens + diffTokens/len(calls)
		plan.CallPlan.Stages = slices.Clone(panelPlan.Stages)
		verifyStage := &plan.CallPlan.Stages[1]
		verifyStage.LeadCallCount, verifyStage.HasTools = len(slices.Concat(plan.Work.Batches...)), true
	}
	return plan, nil
}

// SelectVerifier returns the verifier with its models in order of preference: first those that did not report the
// finding, and last the one that worded it. A pinned
// verifier keeps its own models.
func SelectVerifier(panel participants.Panel, isPinned bool, foundBy []string) participants.Participant {
	verifier := panel.Lead
	if isPinned {
		return verifier
	}
	var models []llm.Model
	addModel := func(model llm.Model) {
		if !slices.ContainsFunc(models, func(added llm.Model) bool { return added.String() == model.String() }) {
			models = append(models, model)
		}
	}
	addModel(verifier.Models[0])
	for _, finder := range panel.Seats {
		addModel(finder.Models[0])
	}
	getRank := func(model llm.Model) int {
		switch slices.Index(foundBy, model.String()) {
		case -1:
			return 0
		case 0:
			return 2
		}
		return 1
	}
	slices.SortStableFunc(models, func(a, b llm.Model) int { return getRank(a) - getRank(b) })
	for _, failoverModel := range verifier.Models[1:] {
		addModel(failoverModel)
	}
	verifier.Models = models
	return verifier
}
