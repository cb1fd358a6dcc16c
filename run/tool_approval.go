package run

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/text"
)

// ToolApproval is the kind of run that holds a coding agent's tool call until a person decides.
const ToolApproval Kind = "tool-approval"

// SignalClaim carries the Claim of a hook that is about to use an approval.
const SignalClaim = "claim"

const (
	// DefaultApprovalLifetime is how long an unused approval stays valid, unless the config sets another.
	DefaultApprovalLifetime = time.Hour
	// SessionAllowanceLifetime is how long a rule stays allowed for a session.
	SessionAllowanceLifetime = 12 * time.Hour
	// MaxToolCallBytes bounds the call that a reviewer is asked to read.
	MaxToolCallBytes = 256 << 10
	maxRuleMatches   = 100
)

// Events of the audit trail that concern an approved tool call.
const (
	EventApprovalUsed    = "approval used"
	EventApprovalExpired = "approval expired"
)

// RuleMatch is a guard rule that a call matched.
type RuleMatch struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Reason   string   `json:"reason"`
	// Detail is the command, path or tool that matched.
	Detail string `json:"detail,omitempty"`
}

// Describe returns the reason, followed by the detail.
func (m RuleMatch) Describe() string {
	if m.Detail == "" {
		return m.Reason
	}
	return strings.TrimSuffix(m.Reason, ".") + " (" + m.Detail + ")."
}

// HeldCall is a coding agent's call, as a reviewer sees it.
type HeldCall struct {
	// Agent is the host's name, such as "Claude Code", and Session is the host's id of the conversation.
	Agent   string `json:"agent"`
	Session string `json:"session,omitempty"`
	// Machine is USER@HOSTNAME of the agent's process.
	Machine   string `json:"machine,omitempty"`
	Directory string `json:"directory"`
	Tool      string `json:"tool"`
	// Input is the shell command, or the tool's arguments as JSON. Secrets are masked before it is stored.
	Input string `json:"input"`
	// Matches lists the rules that hold the call, strictest first.
	Matches []RuleMatch `json:"matches"`
}

// ListRuleIDs returns the ids of the rules that hold the call.
func (c HeldCall) ListRuleIDs() []string {
	var ids []string
	for _, match := range c.Matches {
		ids = append(ids, match.Rule)
	}
	return ids
}

// DescribeAgent returns the agent, its machine and its session.
func (c HeldCall) DescribeAgent() string {
	description := c.Agent
	if c.Machine != "" {
		description += " on " + c.Machine
	}
	if c.Session != "" {
		description += ", session " + c.Session
	}
	return description
}

// ListExhibits returns the texts that a reviewer reads.
func (c HeldCall) ListExhibits() []Exhibit {
	return []Exhibit{{Name: "Call: " + c.Tool, Text: c.Input}, {Name: "Directory", Text: c.Directory},
		{Name: "Agent", Text: c.DescribeAgent()}}
}

// GetSeverity returns the highest severity of the rules that hold the call.
func (c HeldCall) GetSeverity() (severity Severity) {
	for _, match := range c.Matches {
		if match.Severity.Rank() > severity.Rank() {
			severity = match.Severity
		}
	}
	return severity
}

// GetAllowanceID returns the id of the run that, while it is open, allows rule for the call's session.
func (c HeldCall) GetAllowanceID(rule string) string {
	return string(ToolApproval) + "-session-" + Digest(c.Machine, c.Agent, c.Session, rule)[:20]
}

// ToolApprovalRequest is the input of a ToolApproval run.
type ToolApprovalRequest struct {
	Common
	Call HeldCall `json:"call"`
	// LifetimeSeconds is how long an approval can be used. The default is DefaultApprovalLifetime.
	LifetimeSeconds float64 `json:"lifetimeSeconds,omitempty"`
	// Signature is the requester's SSH signature of Statement, in base64.
	Signature string `json:"signature,omitempty"`
	// AllowedBy is set on the child run that records a session allowance for the one rule in Call.Matches.
	AllowedBy []string `json:"allowedBy,omitempty"`
}

// Kind implements Request.
func (r *ToolApprovalRequest) Kind() Kind { return ToolApproval }

// Title implements Request.
func (r *ToolApprovalRequest) Title() string {
	const maxTitleLength = 100
	if len(r.AllowedBy) > 0 {
		return text.TruncateLine("Session allowance: "+strings.Join(r.Call.ListRuleIDs(), ", "), maxTitleLength)
	}
	if strings.HasPrefix(r.Call.Input, "{") {
		return text.TruncateLine(r.Call.Tool+" "+r.Call.Input, maxTitleLength)
	}
	return text.TruncateLine(cmp.Or(r.Call.Input, r.Call.Tool), maxTitleLength)
}

// Normalize implements Request.
func (r *ToolApprovalRequest) Normalize() error {
	const maxLifetimeSeconds = 36500 * 24 * 3600
	r.LifetimeSeconds = cmp.Or(r.LifetimeSeconds, DefaultApprovalLifetime.Seconds())
	call := r.Call
	switch {
	case call.Agent == "" || call.Tool == "" || call.Directory == "":
		return Invalid("a tool call requires agent, tool and directory")
	case len(call.Matches) == 0 || len(call.Matches) > maxRuleMatches ||
		slices.ContainsFunc(call.Matches, func(m RuleMatch) bool { return m.Rule == "" || m.Severity.Rank() == 0 }):
		return Invalid("a tool call requires 1 to %d matches, each with a rule and a severity", maxRuleMatches)
	case len(call.Input+call.Agent+call.Session+call.Machine+call.Directory+call.Tool) > MaxToolCallBytes:
		return Invalid("the call exceeds the %d KiB that can be reviewed; split it", MaxToolCallBytes>>10)
	case !(r.LifetimeSeconds > 0 && r.LifetimeSeconds <= maxLifetimeSeconds):
		return Invalid("lifetimeSeconds must be positive, and at most 100 years")
	}
	return r.Validate()
}

// Statement returns the bytes that the requester signs.
func (r *ToolApprovalRequest) Statement(runID string) []byte {
	return []byte(Digest("conclave tool call 1", runID, r.Call.Directory, r.Call.Tool, r.Call.Input))
}

// Claim is a hook's request to use an approval. The first one that the run receives wins.
type Claim struct {
	// Nonce is unique to one hook process.
	Nonce string `json:"nonce"`
	// ToolUseID is the host's id of one attempt at the call, and Registration names the config entry that ran the hook.
	// A host that has several entries runs a hook for each, and they share the approval.
	ToolUseID    string `json:"toolUseId,omitempty"`
	Registration string `json:"registration,omitempty"`
	// Call is the title of a call that a session allowance covers, for that run's audit trail.
	Call string `json:"call,omitempty"`
}

// Covers reports whether other is the same claim, or another entry's claim for the same attempt.
func (c Claim) Covers(other Claim) bool {
	isSameAttempt := c.ToolUseID != "" && c.ToolUseID == other.ToolUseID
	return c.Nonce == other.Nonce || isSameAttempt && c.Registration != other.Registration
}

// ApprovalState is the state of a held call.
type ApprovalState string

// Approval states.
const (
	ApprovalPending ApprovalState = "pending"
	// ApprovalGranted is an approval that has not been used yet.
	ApprovalGranted  ApprovalState = "approved"
	ApprovalUsed     ApprovalState = "used"
	ApprovalRejected ApprovalState = "rejected"
	// ApprovalExpired is a review that nobody answered, or an approval that was not used in time.
	ApprovalExpired ApprovalState = "expired"
	// ApprovalSession is a rule that is allowed for the session.
	ApprovalSession ApprovalState = "session"
)

// ToolApprovalResult is the result of a ToolApproval run.
type ToolApprovalResult struct {
	Call  HeldCall      `json:"call"`
	State ApprovalState `json:"state"`
	// Reviewers lists those who approved, or the one who rejected. Comment is the last one's.
	Reviewers []string `json:"reviewers,omitempty"`
	Comment   string   `json:"comment,omitempty"`
	// ExpiresAt is when an approval, a rejection or a session allowance stops applying.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	// Claim is the claim that used the approval.
	Claim *Claim `json:"claim,omitempty"`
	// AllowanceRunIDs lists the session allowances that the approval started.
	AllowanceRunIDs []string `json:"allowanceRunIds,omitempty"`
}

// DescribeOutcome returns a sentence about an approval, or "" if there is none in force or used.
func (r ToolApprovalResult) DescribeOutcome() string {
	reviewers, expiry := strings.Join(r.Reviewers, " and "), r.ExpiresAt.Local().Format("Mon 2 Jan 15:04 MST")
	switch r.State {
	case ApprovalGranted:
		return reviewers + " approved the call. The agent can make it once, until " + expiry + "."
	case ApprovalUsed:
		return reviewers + " approved the call, and the agent has used the approval."
	case ApprovalSession:
		return reviewers + " allowed " + strings.Join(r.Call.ListRuleIDs(), " and ") + " for this session, until " +
			expiry + "."
	}
	return ""
}
