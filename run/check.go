package run

import (
	"cmp"
	"strings"

	"github.com/conclave/conclave/internal/privacy"
	"github.com/conclave/conclave/internal/text"
)

// MaxCheckedFiles bounds the files that a request names or stages. A directory counts as one.
const MaxCheckedFiles = 25_000

// HookRunPrefix starts the id of a run made by a git hook.
const HookRunPrefix = "hook-"

// CheckRequest runs a pre-built workflow or a saved sequence.
type CheckRequest struct {
	// Workflow defaults to the one selected by Focus, or else by Request, the user's free-text description.
	Workflow string `json:"workflow,omitempty"`
	Focus    string `json:"focus,omitempty"`
	Request  string `json:"request,omitempty"`
	// Language is "en" or "es". The default follows Request, or else the locale.
	Language string `json:"language,omitempty"`
	// MinCoverage is the coverage percentage that pre-merge requires. With 0 it runs no tests, unless
	// MinChangedCoverage applies.
	MinCoverage *float64 `json:"minCoverage,omitempty"`
	// MinChangedCoverage is the percentage of the lines changed since BaseRef that tests must run.
	MinChangedCoverage *float64 `json:"minChangedCoverage,omitempty"`
	// Hook marks a run made by a git hook. If it passes, it is deleted after a week.
	Hook bool `json:"hook,omitempty"`
	// RepeatsSteps makes a retry discard the results of earlier executions. The starter sets it.
	RepeatsSteps bool `json:"repeatsSteps,omitempty"`
	Scope
	Common
}

// Scope selects the code that a run analyses. The zero value selects the whole project.
type Scope struct {
	// Files are files and directories. Every line of them counts as changed.
	Files []string `json:"files,omitempty"`
	// BaseRef is a git revision. Only what differs from its merge base counts as changed.
	BaseRef string `json:"base,omitempty"`
	// Staged is what is being committed. The starter sets it.
	Staged *Staged `json:"staged,omitempty"`
	// Policy is the commit that configures a check's gate. The starter sets it.
	Policy *GatePolicy `json:"policy,omitempty"`
	// NoBaseline reports the findings that the project's baseline would hide.
	NoBaseline bool `json:"noBaseline,omitempty"`
	// Unconfined allows paths outside the project. The starter sets it, except for a model's requests.
	Unconfined bool `json:"unconfined,omitempty"`
}

// GatePolicy names the commit whose settings a change cannot loosen. It is part of a run's input, so that it also
// applies after a retry or an engine restart, which load the working copy's config again.
type GatePolicy struct {
	Commit string `json:"commit"`
	// Revision is the name of Commit in messages.
	Revision string `json:"revision"`
	// IsTrusted is true if `conclave trust --base` recorded Commit. A change then cannot add to its baseline.
	IsTrusted bool `json:"isTrusted,omitempty"`
	// UsesLocalConfig is true if the config differs from Commit's only by an uncommitted edit, which applies.
	UsesLocalConfig bool `json:"usesLocalConfig,omitempty"`
}

// Staged names a commit's content by git's ids, which keeps the content out of the history.
type Staged struct {
	GitDir  string   `json:"gitDir"`
	Changes []Change `json:"changes"`
}

// Change is a file that differs from an earlier commit.
type Change struct {
	Path string `json:"path"`
	// Blob is empty for the working copy, and Before for a new file.
	Blob   string `json:"blob,omitempty"`
	Before string `json:"before,omitempty"`
	// MergeParents holds the file's blobs in the other parents of a merge commit.
	MergeParents []string `json:"mergeParents,omitempty"`
}

func (s Scope) validateScope() error {
	count := len(s.Files)
	if s.Staged != nil {
		count += len(s.Staged.Changes)
	}
	if count > MaxCheckedFiles {
		return Invalid("%d files are named or staged, and the limit is %d; pass their directory instead",
			count, MaxCheckedFiles)
	}
	if strings.HasPrefix(s.BaseRef, "-") {
		return Invalid("base %q is not a git revision", s.BaseRef)
	}
	return nil
}

// Kind implements Request.
func (*CheckRequest) Kind() Kind { return Check }

// Title implements Request.
//
//workflowcheck:ignore The detector is a pure function; it only builds its patterns lazily.
func (r *CheckRequest) Title() string {
	title, paths := cmp.Or(r.Workflow, r.Focus, "check"), r.Files
	if r.Staged != nil {
		paths = nil
		for _, change := range r.Staged.Changes {
			paths = append(paths, change.Path)
		}
	}
	if len(paths) > 0 {
		title += " · " + strings.Join(paths[:min(len(paths), maxTitleLength)], ", ")
	}
	return text.TruncateLine(privacy.RedactIdentifiers(title), maxTitleLength)
}

// Normalize implements Request.
func (r *CheckRequest) Normalize() error {
	if r.MinCoverage != nil && !(*r.MinCoverage >= 0 && *r.MinCoverage <= 100) {
		return Invalid("the minimum coverage must be from 0 to 100, not %v", *r.MinCoverage)
	}
	if r.MinChangedCoverage != nil && !(*r.MinChangedCoverage >= 0 && *r.MinChangedCoverage <= 100) {
		return Invalid("the minimum coverage of changed lines must be from 0 to 100, not %v", *r.MinChangedCoverage)
	}
	return cmp.Or(r.Validate(), r.validateScope())
}
