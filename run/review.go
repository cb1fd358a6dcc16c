package run

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/text"
)

// SignalReview carries a Decision.
const SignalReview = "review"

// Review is a request for a human decision.
type Review struct {
	// ID is unique across runs and retries.
	ID string `json:"reviewId"`
	// RunID is set if the review belongs to a child run, such as that of a govern step.
	RunID    string   `json:"runId,omitempty"`
	Type     string   `json:"type"`
	Severity Severity `json:"severity"`
	Reason   string   `json:"reason"`
	// Subject is one line of plain text that distinguishes the review from those of other runs with the same title.
	Subject  string    `json:"subject,omitempty"`
	OpenedAt time.Time `json:"openedAt,omitzero"`
	// Summary is Markdown: why the review is needed, and what has been sent where. Exhibits
	// are the texts under review. Both are empty in a review that an earlier release opened.
	Summary  string    `json:"summary,omitempty"`
	Exhibits []Exhibit `json:"exhibits,omitempty"`
	// Brief is Summary with the start of each exhibit quoted below it. It holds no raw personal data.
	Brief string `json:"brief"`
	// Redactions lists the markers, such as "[email]", that cannot be restored. An edit must not contain them.
	Redactions []string `json:"redactions,omitempty"`
	// OnApprove describes the effect of an approval.
	OnApprove string `json:"onApprove"`
	// Options are the decisions that the review accepts.
	Options  []Ruling  `json:"options"`
	Deadline time.Time `json:"deadline"`
	Assignee string    `json:"assignee,omitempty"`
	// ProposedMaxCost is the cap that an approval sets unless it specifies MaxCost.
	ProposedMaxCost *float64 `json:"proposedMaxCost,omitempty"`
	// SessionRules lists the guard rules that a decision with ForSession allows.
	SessionRules []string `json:"sessionRules,omitempty"`
	// Digest covers the review and the content that it is about. Signatures are bound to it.
	Digest string `json:"digest"`
	// Signed is true when only a decision signed by a listed reviewer is accepted.
	Signed bool `json:"signed,omitempty"`
	// Approvals is the required number of distinct approvers; ApprovedBy lists those who have approved.
	Approvals  int      `json:"approvals"`
	ApprovedBy []string `json:"approvedBy,omitempty"`
}

// Ruling is a reviewer's answer.
type Ruling string

// Rulings.
const (
	Approve Ruling = "approve"
	Reject  Ruling = "reject"
	Revise  Ruling = "revise"
)

// Decision answers a Review.
type Decision struct {
	ReviewID string `json:"reviewId"`
	Decision Ruling `json:"decision"`
	Reviewer string `json:"reviewer"`
	Comment  string `json:"comment,omitempty"`
	// Text replaces what is under review, with Revise.
	Text string `json:"text,omitempty"`
	// MaxCost is the run's new cap, with Approve.
	MaxCost *float64 `json:"maxCost,omitempty"`
	// ForSession, with Approve, allows a held call's rules for the rest of the agent's session.
	ForSession bool `json:"forSession,omitempty"`
	// Signature is an SSH signature of Statement, in base64.
	Signature string `json:"signature,omitempty"`
	// Nonce lets the sender find its own decision in the audit trail.
	Nonce string `json:"nonce,omitempty"`
	// Refusal is set by a client that reports an answer only for the audit trail. Decision is then empty.
	Refusal *Refusal `json:"refusal,omitempty"`
}

// Refusal is an answer that a client found late or invalid.
type Refusal struct {
	Decision Ruling `json:"decision"`
	Reason   string `json:"reason"`
}

// Statement returns the bytes that a reviewer signs. They bind the decision to the review's digest.
func (d Decision) Statement(digest string) []byte {
	fields := []any{"conclave review 1", digest, d.ReviewID, d.Decision, d.Comment, d.Text, d.MaxCost}
	if d.ForSession {
		fields = append(fields, "forSession")
	}
	statement, _ := json.Marshal(fields)
	return statement
}

// Digest hashes a list of texts with an unambiguous encoding.
func Digest(texts ...string) string {
	data, _ := json.Marshal(texts)
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// AuditEntry is one line of a run's audit trail.
type AuditEntry struct {
	At       time.Time `json:"at"`
	Actor    string    `json:"actor"`
	Event    string    `json:"event"`
	Detail   string    `json:"detail,omitempty"`
	ReviewID string    `json:"reviewId,omitempty"`
	Nonce    string    `json:"nonce,omitempty"`
	// Summary and OnApprove are those of the review, on EventOpened.
	Summary   string `json:"summary,omitempty"`
	OnApprove string `json:"onApprove,omitempty"`
	// Exhibits are what the reviewer was shown, on EventOpened, or their edit and comment, on EventRevised.
	Exhibits []Exhibit `json:"exhibits,omitempty"`
	// Effect describes the action taken, on the decision that closed a review.
	Effect string `json:"effect,omitempty"`
	// MaxCost is the cap that an approval set.
	MaxCost *float64 `json:"maxCost,omitempty"`
	// ForSession is copied from the decision.
	ForSession bool `json:"forSession,omitempty"`
	// Decision is the ignored answer, on EventIgnored.
	Decision Ruling `json:"decision,omitempty"`
}

// NewAuditEntry returns an entry with the decision's identifying fields, each truncated, since signals are unvalidated.
func (d Decision) NewAuditEntry() AuditEntry {
	const maxLength = 80
	entry := AuditEntry{
		Actor:    cmp.Or(text.TruncateLine(d.Reviewer, maxLength), "someone"),
		ReviewID: text.TruncateLine(d.ReviewID, maxLength),
		Nonce:    text.TruncateLine(d.Nonce, maxLength),
	}
	entry.ForSession = d.ForSession
	if d.Refusal != nil {
		entry.Decision = Ruling(text.TruncateLine(string(d.Refusal.Decision), maxLength))
	}
	return entry
}

// Events of the audit trail that concern reviews.
const (
	EventOpened   = "review opened"
	EventApproved = "approved"
	EventRejected = "rejected"
	EventRevised  = "revised"
	EventExpired  = "expired"
	// EventCancelled is a review that was open when its run was cancelled.
	EventCancelled = "cancelled"
	// EventIgnored is a decision that changed nothing; Detail has the reason.
	EventIgnored = "ignored"
)

// Check returns an error if d is not a valid decision for the review.
func (r Review) Check(d Decision) error {
	switch {
	case !slices.Contains(r.Options, d.Decision):
		return Invalid("the decision must be one of %v", r.Options)
	case d.Decision == Revise && strings.TrimSpace(d.Text+d.Comment) == "":
		return Invalid("decision revise requires a comment or edited text")
	case d.Decision != Revise && d.Text != "":
		return Invalid("edited text is valid only with decision revise")
	case d.ForSession && (d.Decision != Approve || len(r.SessionRules) == 0):
		return Invalid("forSession is valid only with decision approve, on a held tool call that has a session")
	case len(d.Text) > MaxInputBytes || len(d.Comment) > maxQuestionOverheadBytes:
		return Invalid("the decision is too large: the limit is 1 MiB for text and 16 KiB for comment")
	}
	for _, marker := range r.Redactions {
		if strings.Contains(d.Text, marker) {
			return Invalid("the edited text contains %s, which marks a redacted value and cannot be restored; "+
				"write the value, or use a numbered placeholder that the brief shows, such as [EMAIL_1]", marker)
		}
	}
	return (&Common{MaxCost: d.MaxCost}).Validate()
}

// Review is the review that the run is waiting on, or nil.
func (e Envelope) Review() *Review {
	if e.WaitingFor == nil {
		return nil
	}
	return e.WaitingFor.Review
}
