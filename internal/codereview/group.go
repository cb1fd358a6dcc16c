package codereview

import (
	"path"
	"slices"
	"strings"

	"github.com/conclave/conclave/run"
)

// MaxGroupSegments bounds a group. A small group keeps low the share of a review that one changed file invalidates.
const MaxGroupSegments = 5

// Group is a set of neighbouring segments that a finder with tools reads in one conversation.
type Group struct {
	// SegmentDigests identifies the group's input, rules included. The other fields do not affect reuse.
	SegmentDigests []string `json:"segmentDigests"`
	// Segments holds indexes into the change's segments.
	Segments []int `json:"segments,omitempty"`
	// ReusedFrom is the id of the earlier review that found Candidates. No finder is called for such a group.
	ReusedFrom string      `json:"reusedFrom,omitempty"`
	Candidates []Candidate `json:"candidates,omitempty"`
}

// GetKey returns an identifier that does not depend on the group's position in the change.
func (g Group) GetKey() string { return ComputeDigest(g.SegmentDigests...) }

// FinderWorkload is the finders' calls for a change.
type FinderWorkload struct {
	Groups []Group `json:"groups"`
	// Batches lists the calls of the finder that has no tools. Each holds indexes into Groups.
	Batches [][]int `json:"batches"`
}

// PlanFinderWorkload keeps each of earlierGroups, which have a ReusedFrom, whose segments are all unchanged.
// It groups the remaining segments in order.
func PlanFinderWorkload(
	segments []Segment,
	rules []run.Attachment,
	earlierGroups []Group,
	limits Limits,
) (workload FinderWorkload) {
	digests := make([]string, len(segments))
	ungroupedIndexes := map[string]int{}
	for i, segment := range segments {
		digests[i] = ComputeSegmentDigest(segment, rules)
		ungroupedIndexes[digests[i]] = i
	}
	isUnavailable := func(digest string) bool { _, exists := ungroupedIndexes[digest]; return !exists }
	for _, earlier := range earlierGroups {
		if len(earlier.SegmentDigests) == 0 || slices.ContainsFunc(earlier.SegmentDigests, isUnavailable) {
			continue
		}
		earlier.Segments = nil
		for _, digest := range earlier.SegmentDigests {
			earlier.Segments = append(earlier.Segments, ungroupedIndexes[digest])
			delete(ungroupedIndexes, digest)
		}
		workload.Groups = append(workload.Groups, earlier)
	}
	var remaining, newGroupIndexes []int
	for i, digest := range digests {
		if !isUnavailable(digest) {
			remaining = append(remaining, i)
		}
	}
	getTokens := func(index int) int { return segments[index].Tokens }
	for _, indexes := range packItems(remaining, MaxGroupSegments, limits.GroupTokens, getTokens) {
		group := Group{Segments: indexes}
		for _, index := range indexes {
			group.SegmentDigests = append(group.SegmentDigests, digests[index])
		}
		newGroupIndexes, workload.Groups = append(newGroupIndexes, len(workload.Groups)), append(workload.Groups, group)
	}
	workload.Batches = packItems(newGroupIndexes, len(newGroupIndexes), limits.BatchTokens, func(index int) int {
		return sumItems(workload.Groups[index].Segments, getTokens)
	})
	return workload
}

// ComputeSegmentDigest hashes a segment and the rules that cover it.
func ComputeSegmentDigest(segment Segment, rules []run.Attachment) string {
	inputs := []string{segment.Diff}
	for _, rule := range rules {
		if IsRuleApplicable(rule.Name, segment.Path) {
			inputs = append(inputs, rule.Name, rule.Text)
		}
	}
	return ComputeDigest(inputs...)
}

// IsRuleApplicable reports whether the rule file at rulePath covers filePath: a rule file covers its own directory
// tree, and one in .github covers every file.
func IsRuleApplicable(rulePath, filePath string) bool {
	directory := path.Dir(rulePath)
	return directory == "." || directory == ".github" || strings.HasPrefix(filePath, directory+"/")
}
