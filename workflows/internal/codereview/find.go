package codereview

import (
	"cmp"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/codereview"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// findCandidates calls the finders, adds their candidates to the groups, and sets each file's status.
func (r *review) findCandidates(ctx workflow.Context) error {
	groups, finders := r.prepared.Work.Groups, r.run.Plan.Seats
	calls := r.prepared.Work.ListFinderCalls(finders)
	schema, replies := codereview.NewFinderSchema(), make([]codereview.FinderReply, len(calls))
	requests := make([]execution.ModelRequest, len(calls))
	for i, call := range calls {
		var segments []int
		for _, group := range call.Groups {
			segments = append(segments, groups[group].Segments...)
		}
		requests[i] = execution.ModelRequest{
			Key: "findings/" + call.Finder.ID + "/" + groups[call.Groups[0]].GetKey(), Participant: call.Finder,
			InputParts: r.buildDiffParts(segments, true), Task: r.prepared.Tasks.Find,
			ReplySchema: &schema, DecodeTarget: &replies[i],
		}
		if call.HasTools {
			r.addTools(&requests[i], len(calls))
		}
	}
	responses, cause, err := r.runStage(ctx, stageFind, requests)
	replyCounts := make([]int, len(groups))
	for _, response := range responses {
		call := calls[response.Index]
		for _, group := range call.Groups {
			replyCounts[group]++
		}
		for _, candidate := range replies[response.Index].Findings {
			candidate.Finder, candidate.Model = call.Finder.ID, response.Model
			group := &groups[r.selectGroup(call.Groups, candidate.File)]
			group.Candidates = append(group.Candidates, candidate)
		}
	}
	if overflowErr := codereview.LimitCandidates(groups, replyCounts); overflowErr != nil {
		cause = overflowErr
	}
	for i, group := range groups {
		if group.ReusedFrom != "" || replyCounts[i] == len(finders) {
			r.saved.Groups = append(r.saved.Groups, group)
		}
	}
	r.setFileStatuses(replyCounts, cmp.Or(err, cause))
	return err
}

// selectGroup returns the first of groupIndexes that has the file, or else the first of them.
func (r *review) selectGroup(groupIndexes []int, file string) int {
	isFile := func(segment int) bool {
		path := r.prepared.Segments[segment].Path
		return file == path || file == "a/"+path || file == "b/"+path || file == "./"+path
	}
	index := slices.IndexFunc(groupIndexes, func(group int) bool {
		return slices.ContainsFunc(r.prepared.Work.Groups[group].Segments, isFile)
	})
	return groupIndexes[max(index, 0)]
}

// setFileStatuses marks a file as reviewed if at least one finder answered on each of its segments.
func (r *review) setFileStatuses(replyCounts []int, cause error) {
	isUnchecked, isNew := map[string]bool{}, map[string]bool{}
	for i, group := range r.prepared.Work.Groups {
		for _, segment := range group.Segments {
			if path := r.prepared.Segments[segment].Path; group.ReusedFrom == "" {
				isNew[path], isUnchecked[path] = true, isUnchecked[path] || replyCounts[i] == 0
			}
		}
	}
	for i := range r.result.Files {
		switch file := &r.result.Files[i]; {
		case file.Status == run.FileSkipped:
		case isUnchecked[file.Path]:
			file.Status, file.Unchecked, file.Reason = run.FileSkipped, true, "no finder's reply could be used"
			r.markIncomplete(stageFind, cause)
		default:
			file.Status, file.Reused = run.FileReviewed, !isNew[file.Path]
		}
	}
}
