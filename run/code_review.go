package run

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/conclave/conclave/internal/text"
)

// Limits on a code review. Skipped files count only towards MaxChangedFiles.
const (
	MaxChangedFiles  = 3000
	MaxReviewedFiles = 500
	MaxDiffBytes     = 1 << 20
)

// CodeReviewOptions holds the fields of a Deliberation that only CodeReview uses. With no scope (BaseRef, Staged,
// Commit or PullRequest), the uncommitted changes are reviewed.
type CodeReviewOptions struct {
	// BaseRef selects the changes since the merge base with this revision, uncommitted ones included.
	BaseRef string `json:"base,omitempty" strategies:"code-review"`
	// Staged selects the changes in the index.
	Staged bool `json:"staged,omitempty" strategies:"code-review"`
	// Commit selects one commit, compared with its first parent.
	Commit string `json:"commit,omitempty" strategies:"code-review"`
	// PullRequest selects a GitHub pull request by its number.
	PullRequest int `json:"pr,omitempty" strategies:"code-review"`
	// Post publishes the findings as a review of PullRequest.
	Post bool `json:"post,omitempty" strategies:"code-review"`
	// Exclude holds globs of files to skip.
	Exclude []string `json:"exclude,omitempty" strategies:"code-review"`
	// Fresh reuses nothing from earlier reviews of the branch.
	Fresh bool `json:"fresh,omitempty" strategies:"code-review"`
	// Change is the change that the scope selects. The starter or the first activity sets it.
	Change *CodeChange `json:"change,omitempty" strategies:"code-review"`
}

// validateScope rejects conflicting scopes and malformed values.
func (o CodeReviewOptions) validateScope() error {
	var scopeFlags []string
	for _, scope := range []struct {
		flag, revision string
		isSet          bool
	}{
		{"--base", o.BaseRef, o.BaseRef != ""}, {"--staged", "", o.Staged},
		{"--commit", o.Commit, o.Commit != ""}, {"--pr", "", o.PullRequest != 0},
	} {
		if scope.isSet {
			scopeFlags = append(scopeFlags, scope.flag)
		}
		if strings.HasPrefix(scope.revision, "-") || len(scope.revision) > maxNameBytes {
			return Invalid("invalid value %q for %s: expected a git revision",
				text.TruncateLine(scope.revision, 60), scope.flag)
		}
	}
	switch {
	case len(scopeFlags) > 1:
		return Invalid("%s cannot be combined: each selects a different change", strings.Join(scopeFlags, " and "))
	case o.PullRequest < 0:
		return Invalid("invalid value %d for --pr: expected a pull request number", o.PullRequest)
	case o.Post && o.PullRequest == 0:
		return Invalid("--post requires --pr with the number of the pull request")
	}
	return checkNames("exclude pattern", o.Exclude, MaxFiles)
}

// DescribeScope names the change that the options select.
func (o CodeReviewOptions) DescribeScope() string {
	switch {
	case o.Change != nil && o.Change.Title != "":
		return o.Change.Title
	case o.BaseRef != "":
		return "Changes since " + o.BaseRef
	case o.Staged:
		return "Staged changes"
	case o.Commit != "":
		return "Commit " + o.Commit
	case o.PullRequest != 0:
		return fmt.Sprint("Pull request ", o.PullRequest)
	}
	return "Uncommitted changes"
}

// CodeChange is a resolved change. Its text is masked, and its paths are relative to the project.
type CodeChange struct {
	// Title names a commit or a pull request.
	Title string `json:"title,omitempty"`
	// Branch identifies the line of work, whose earlier reviews may be reused.
	Branch string `json:"branch,omitempty"`
	// BaseCommit is empty for a root commit. HeadCommit is empty if the change is not committed.
	BaseCommit string `json:"baseCommit,omitempty"`
	HeadCommit string `json:"headCommit,omitempty"`
	// RulesCommit is the tip of the base, from which Rules are read.
	RulesCommit string `json:"rulesCommit,omitempty"`
	// IndexFile is the index of the commit that a git hook is making, if that is not the repository's own.
	IndexFile string `json:"indexFile,omitempty"`
	// SnapshotDigest hashes the snapshot from which Files was computed.
	SnapshotDigest string `json:"snapshotDigest,omitempty"`
	// Repository is a pull request's OWNER/NAME on GitHub.
	Repository string `json:"repository,omitempty"`
	// PathPrefix is the project's path in its git repository, or "" at the root.
	PathPrefix string        `json:"pathPrefix,omitempty"`
	Files      []ChangedFile `json:"files,omitempty"`
	// Rules holds the project's rule files, such as AGENTS.md, as they are in the base.
	Rules []Attachment `json:"rules,omitempty"`
}

// ChangedFile is one file of a CodeChange.
type ChangedFile struct {
	ReviewedFile
	// Patch holds the hunks of a unified diff. It is empty if the file is skipped.
	Patch string `json:"patch,omitempty"`
}

// ChangeType is what a change did to a file.
type ChangeType string

// Change types.
const (
	FileAdded    ChangeType = "added"
	FileModified ChangeType = "modified"
	FileDeleted  ChangeType = "deleted"
	FileRenamed  ChangeType = "renamed"
)

// FileStatus is the outcome of a code review for one file.
type FileStatus string

// File statuses. FilePending occurs only while the run is open.
const (
	FilePending  FileStatus = "pending"
	FileReviewed FileStatus = "reviewed"
	FileSkipped  FileStatus = "skipped"
)

// ReviewedFile is one changed file and its outcome.
type ReviewedFile struct {
	Path string `json:"path"`
	// OldPath is set on a renamed file.
	OldPath string     `json:"oldPath,omitempty"`
	Change  ChangeType `json:"change"`
	Status  FileStatus `json:"status"`
	// Reason is set on a skipped file.
	Reason string `json:"reason,omitempty"`
	// Unchecked is set on a skipped file that should have been reviewed. It fails the run.
	Unchecked bool `json:"unchecked,omitempty"`
	// Reused is set if the finders' work on the file is from an earlier review.
	Reused bool `json:"reused,omitempty"`
}

// FindingVerdict is a verifier's conclusion about a finding.
type FindingVerdict string

// Verdicts. A finding is FindingUnverified until a verifier has answered.
const (
	FindingConfirmed  FindingVerdict = "confirmed"
	FindingRefuted    FindingVerdict = "refuted"
	FindingUncertain  FindingVerdict = "uncertain"
	FindingUnverified FindingVerdict = "unverified"
)

// CodeFinding is a defect that a finder reported. Its lines are computed from Quote.
type CodeFinding struct {
	File string `json:"file"`
	// Line and EndLine are in the new file. For removed code, both are the line next to the removal.
	Line    int `json:"line"`
	EndLine int `json:"endLine"`
	// OldLine and OldEndLine are set only if the change removed the quoted code. They are in the old file.
	OldLine    int      `json:"oldLine,omitempty"`
	OldEndLine int      `json:"oldEndLine,omitempty"`
	Severity   Severity `json:"severity"`
	// Category is "bug", "security" or "rule".
	Category    string `json:"category"`
	Title       string `json:"title"`
	Description string `json:"description"`
	// OtherDescriptions holds the descriptions of merged duplicates that are worded differently.
	OtherDescriptions []string `json:"otherDescriptions,omitempty"`
	Quote             string   `json:"quote"`
	// Excerpt is the quoted code with the lines around it.
	Excerpt []ExcerptLine `json:"excerpt,omitempty"`
	// Suggestion is a unified diff for git apply, or "". It replaces Line to EndLine with Replacement.
	Suggestion  string `json:"suggestion"`
	Replacement string `json:"replacement,omitempty"`
	// FoundBy lists the finders' models. A static finding has the entry "static/RULE".
	FoundBy []string `json:"foundBy"`
	Verification
	// Fingerprint identifies the finding across line moves and rewordings.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Blocking is set on the confirmed findings that reach FailOn.
	Blocking bool `json:"blocking,omitempty"`
}

// FormatLocation returns "FILE:LINE" or "FILE:LINE-END", with the old file's lines for removed code.
func (f CodeFinding) FormatLocation() string {
	line, endLine, location := cmp.Or(f.OldLine, f.Line), cmp.Or(f.OldEndLine, f.EndLine), f.File
	if line > 0 {
		location += fmt.Sprint(":", line)
	}
	if endLine > line {
		location += fmt.Sprint("-", endLine)
	}
	if f.OldLine > 0 {
		location += " (removed)"
	}
	return location
}

// FormatExcerpt returns Excerpt with line numbers, and with ">" before the quoted lines.
func (f CodeFinding) FormatExcerpt() string {
	var lines []string
	for _, line := range f.Excerpt {
		marker, numberWidth := " ", len(fmt.Sprint(f.Excerpt[len(f.Excerpt)-1].Number))
		if line.Quoted {
			marker = ">"
		}
		formatted := fmt.Sprintf("%s %*d | %s", marker, numberWidth, line.Number, line.Text)
		lines = append(lines, strings.TrimRight(formatted, " "))
	}
	return strings.Join(lines, "\n")
}

// ExcerptLine is one line of a finding's code.
type ExcerptLine struct {
	Number int    `json:"number"`
	Text   string `json:"text"`
	Quoted bool   `json:"quoted,omitempty"`
}

// Verification is a verifier's answer on one finding.
type Verification struct {
	Verdict    FindingVerdict `json:"verdict"`
	Rationale  string         `json:"rationale,omitempty"`
	VerifiedBy string         `json:"verifiedBy,omitempty"`
}

// DiscardedFinding is a finding that was refuted, or whose quote is not in the code.
type DiscardedFinding struct {
	CodeFinding
	Reason string `json:"reason"`
}

// PostedReview is the outcome of CodeReviewOptions.Post.
type PostedReview struct {
	// URL is empty if no review was created.
	URL string `json:"url,omitempty"`
	// Inline and InBody count the findings of the new review. AlreadyPosted counts those that an earlier one has.
	Inline        int `json:"inline"`
	InBody        int `json:"inBody"`
	AlreadyPosted int `json:"alreadyPosted"`
	// ReadOnly is set if the token of a fork's pull request could not post.
	ReadOnly bool `json:"readOnly,omitempty"`
}

// CodeReviewResult is the result of a CodeReview.
type CodeReviewResult struct {
	// Summary counts the findings and the files. Code writes it.
	Summary   string             `json:"summary"`
	Findings  []CodeFinding      `json:"findings"`
	Discarded []DiscardedFinding `json:"discarded"`
	Files     []ReviewedFile     `json:"files"`
	// StaticFindings holds what the static checks report on the added lines.
	StaticFindings []Finding `json:"staticFindings,omitempty"`
	BaseCommit     string    `json:"baseCommit,omitempty"`
	HeadCommit     string    `json:"headCommit,omitempty"`
	// Rules lists the rule files that the models read.
	Rules []string `json:"rules,omitempty"`
	// ReusedFrom holds the ids of the earlier reviews whose work was reused.
	ReusedFrom []string      `json:"reusedFrom,omitempty"`
	Posted     *PostedReview `json:"posted,omitempty"`
}

// FormatMessage joins the finding's title and description.
func (f CodeFinding) FormatMessage() string {
	return strings.TrimSpace(strings.TrimSuffix(f.Title, ".") + ". " + f.Description)
}

// ListReportedFindings converts the findings and the static findings to the form that checks report.
func (r CodeReviewResult) ListReportedFindings() (findings []Finding) {
	for _, finding := range r.Findings {
		message := finding.FormatMessage()
		for _, description := range finding.OtherDescriptions {
			message += " Also reported: " + description
		}
		if finding.Verdict != FindingConfirmed {
			message = "(" + string(finding.Verdict) + ") " + message
		}
		findings = append(findings, Finding{
			File: finding.File, Line: finding.Line, EndLine: finding.EndLine, Rule: "code-review/" + finding.Category,
			Severity: finding.Severity, Message: message, Fingerprint: finding.Fingerprint, Blocking: finding.Blocking,
		})
	}
	return append(findings, r.StaticFindings...)
}

// normalizeCodeReview reads a request for a diff as a scope, so that the change is not also attached.
func (d *Deliberation) normalizeCodeReview() error {
	if d.DiffBase != "" && d.BaseRef != "" && d.DiffBase != d.BaseRef {
		return Invalid("--diff and --base name different revisions; give only --base")
	}
	d.BaseRef, d.Diff, d.DiffBase = cmp.Or(d.BaseRef, d.DiffBase), false, ""
	return cmp.Or(d.normalizeFailOn(), d.validateScope())
}
