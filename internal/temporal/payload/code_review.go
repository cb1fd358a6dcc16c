package payload

import (
	"github.com/conclave/conclave/internal/codereview"
	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/snapshot"
	"github.com/conclave/conclave/run"
)

// Activity names of a code review.
const (
	ActivityPrepareCodeReview = "PrepareCodeReview"
	ActivityLocateFindings    = "LocateFindings"
	ActivitySaveCodeReview    = "SaveCodeReview"
	ActivityPostCodeReview    = "PostCodeReview"
)

// CodeReviewInput is the input of ActivityPrepareCodeReview.
type CodeReviewInput struct {
	SettingsID  string                `json:"settingsId"`
	ProjectPath string                `json:"projectPath"`
	Options     run.CodeReviewOptions `json:"options"`
	Advisors    []run.Advisor         `json:"advisors,omitempty"`
	IsRetry     bool                  `json:"isRetry,omitempty"`
	Plan        routing.Plan          `json:"plan"`
	// SharedParts is the input that precedes the diff in every prompt.
	SharedParts []Part `json:"sharedParts,omitempty"`
}

// PreparedCodeReview is a change, divided into the finders' calls.
type PreparedCodeReview struct {
	// Change has no patches and no rules: Segments and Rules hold their text.
	Change         run.CodeChange            `json:"change"`
	Segments       []DiffSegment             `json:"segments"`
	Rules          []Source                  `json:"rules,omitempty"`
	Work           codereview.FinderWorkload `json:"work"`
	CallPlan       routing.Plan              `json:"callPlan"`
	Tasks          codereview.Tasks          `json:"tasks"`
	Snapshot       snapshot.Ref              `json:"snapshot"`
	StaticFindings []run.Finding             `json:"staticFindings,omitempty"`
	// IsVerifierPinned is set if the user chose the verifier's provider or model.
	IsVerifierPinned bool     `json:"isVerifierPinned,omitempty"`
	Warnings         []string `json:"warnings,omitempty"`
}

// DiffSegment is a codereview.Segment as a model reads it.
type DiffSegment struct {
	Path string `json:"path"`
	Diff Text   `json:"diff"`
	// StaticFindings is zero if the segment has none.
	StaticFindings Text `json:"staticFindings,omitzero"`
}

// LocateInput is the input of ActivityLocateFindings.
type LocateInput struct {
	SettingsID string             `json:"settingsId"`
	Groups     []codereview.Group `json:"groups"`
	// StaticFindings holds the static findings that need a verdict, because they could fail the gate.
	StaticFindings []run.Finding `json:"staticFindings,omitempty"`
}

// LocatedFindings is the result of ActivityLocateFindings.
type LocatedFindings struct {
	Findings  []LocatedFinding       `json:"findings"`
	Discarded []run.DiscardedFinding `json:"discarded"`
}

// LocatedFinding is a finding and its verifier's input. It has a verdict only if an earlier review's still applies.
type LocatedFinding struct {
	Finding run.CodeFinding `json:"finding"`
	Claim   Text            `json:"claim"`
	// Segments holds indexes into PreparedCodeReview.Segments.
	Segments []int `json:"segments"`
	// ClaimDigest hashes Claim, Segments and their rules.
	ClaimDigest string `json:"claimDigest"`
	// ToolCalls is as in SavedVerdict, for a reused verdict.
	ToolCalls []ToolCallRecord `json:"toolCalls,omitempty"`
}

// SavedCodeReview is the work that a later review of the branch may reuse.
type SavedCodeReview struct {
	// Groups holds the groups that every finder read.
	Groups   []codereview.Group `json:"groups"`
	Verdicts []SavedVerdict     `json:"verdicts,omitempty"`
}

// SavedVerdict is a verifier's answer, with everything that it read.
type SavedVerdict struct {
	ClaimDigest  string           `json:"claimDigest"`
	Verification run.Verification `json:"verification"`
	ToolCalls    []ToolCallRecord `json:"toolCalls,omitempty"`
}

// PostInput is the input of ActivityPostCodeReview.
type PostInput struct {
	SettingsID  string               `json:"settingsId"`
	Repository  string               `json:"repository"`
	PullRequest int                  `json:"pullRequest"`
	PathPrefix  string               `json:"pathPrefix,omitempty"`
	Result      run.CodeReviewResult `json:"result"`
}
