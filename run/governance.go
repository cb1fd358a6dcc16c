package run

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/privacy"
	"github.com/conclave/conclave/internal/text"
)

// Step is a stage of the governance pipeline.
type Step string

// Steps.
const (
	StepReceived    Step = "received"
	StepPlanning    Step = "planning"
	StepCompliance  Step = "compliance_check"
	StepRouting     Step = "routing"
	StepExecution   Step = "execution"
	StepQA          Step = "qa_review"
	StepHumanReview Step = "human_review"
	StepCompleted   Step = "completed"
	StepFailed      Step = "failed"
)

// Govern takes a request through plan, compliance, routing, execution and QA.
type Govern struct {
	UserRequest string `json:"userRequest"`
	Material
	UserID string `json:"userId,omitempty"`
	// Priority is Medium by default.
	Priority              Severity `json:"priority,omitempty"`
	RequiresHumanApproval bool     `json:"requiresHumanApproval,omitempty"`
	// ApproveAnswer requires human approval before the answer is released, regardless of the QA result.
	ApproveAnswer bool `json:"approveAnswer,omitempty"`
	// Deadline, such as "30m" or "2d", shortens the time that each review waits.
	Deadline string `json:"deadline,omitempty"`
	// Only runs just the planner (StepPlanning) or the compliance team (StepCompliance).
	Only Step `json:"only,omitempty"`
	// Signature is the requester's, of Statement. The starter sets it.
	Signature string `json:"signature,omitempty"`
	Common
}

// Kind implements Request.
func (g *Govern) Kind() Kind { return Governance }

// Title implements Request. It has no personal data that the detector can find.
func (g *Govern) Title() string { return FormatGovernedTitle(g.UserRequest, &privacy.Placeholders{}) }

// FormatGovernedTitle returns the title of userRequest, without detected personal data or the values in known.
//
//workflowcheck:ignore The detector is a pure function; it only builds its patterns lazily.
func FormatGovernedTitle(userRequest string, known *privacy.Placeholders) string {
	return known.RedactHeadline(userRequest, maxTitleLength)
}

// Normalize implements Request.
func (g *Govern) Normalize() (err error) {
	if strings.TrimSpace(g.UserRequest) == "" {
		return Invalid("the request is empty")
	}
	if g.Priority, err = ParseChoice("priority", string(cmp.Or(g.Priority, Medium)), Severities()); err != nil {
		return err
	}
	if g.Only != "" {
		if g.Only, err = ParseChoice("step", string(g.Only), []Step{StepPlanning, StepCompliance}); err != nil {
			return err
		}
	}
	if g.Deadline != "" {
		if _, err := ParseDuration(g.Deadline); err != nil {
			return err
		}
	}
	g.UserID = text.TruncateLine(g.UserID, maxIDBytes)
	return cmp.Or(g.Validate(), g.CheckSize(g.UserRequest))
}

// Statement returns the bytes that a requester signs. They bind the request to runID.
func (g *Govern) Statement(runID string) []byte {
	texts := []string{"conclave request 1", runID, g.UserRequest, g.Context}
	for _, attachment := range g.Attachments {
		texts = append(texts, attachment.Name, attachment.Text)
	}
	return []byte(Digest(append(texts, g.Files...)...))
}

// ParseDuration reads a positive duration such as "90s", "1h30m" or "2d".
func ParseDuration(s string) (time.Duration, error) {
	compact := strings.ToLower(strings.ReplaceAll(s, " ", ""))
	duration, err := time.ParseDuration(compact)
	if number, inDays := strings.CutSuffix(compact, "d"); inDays {
		var days float64
		days, err = strconv.ParseFloat(number, 64)
		duration = time.Duration(min(days, 36500) * float64(24*time.Hour))
	}
	if err != nil || duration <= 0 {
		return 0, Invalid("%q is not a duration such as 30m, 8h or 2d", text.TruncateLine(s, 40))
	}
	return duration, nil
}
