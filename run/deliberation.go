package run

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/privacy"
	"github.com/conclave/conclave/internal/text"
)

// Limits and defaults of a Deliberation.
const (
	MaxSeats       = 20
	MaxRounds      = 10
	MaxOptions     = 12
	MaxCriteria    = 12
	maxNameBytes   = 2000
	DefaultRounds  = 2
	maxTitleLength = 100
)

// Deliberation asks a strategy a question. A field with the tag "strategies" applies only to those.
type Deliberation struct {
	// Strategy is Council by default.
	Strategy Kind `json:"strategy,omitempty"`
	// Question is the specification itself for SpecReview, unless that is attached.
	Question string `json:"question"`
	Material
	// Repo lets the seats read, search and list the project with tools. A follow-up does not inherit it.
	Repo bool `json:"repo,omitempty" strategies:"council debate brainstorm evaluate spec-review vote"`
	// FollowUpTo is the id of a completed deliberation to continue from.
	FollowUpTo string `json:"followUpTo,omitempty"`

	Council  string    `json:"council,omitempty"`
	Advisors []Advisor `json:"advisors,omitempty"`
	// FastMode uses only the first three advisors of the council.
	FastMode bool `json:"fastMode,omitempty"`
	// ExplicitPanel uses Council, FastMode and Advisors as given, so that a follow-up inherits none of them.
	ExplicitPanel bool `json:"explicitPanel,omitempty"`

	// Rounds of rebuttal after a debate's opening statements; nil means 2.
	Rounds *int `json:"rounds,omitempty" strategies:"debate"`
	// Options are for Evaluate and Vote, and Criteria for Evaluate.
	Options  []string    `json:"options,omitempty" strategies:"evaluate vote"`
	Criteria []Criterion `json:"criteria,omitempty" strategies:"evaluate"`
	// Areas is for SpecReview. A risk, or a confirmed finding, of severity FailOn or worse rejects the run.
	Areas  []string `json:"areas,omitempty" strategies:"spec-review"`
	FailOn Severity `json:"failOn,omitempty" strategies:"spec-review code-review"`
	CodeReviewOptions
	VoteOptions

	// Simulate makes the caller answer every prompt, instead of a provider.
	Simulate bool `json:"simulate,omitempty"`
	// Roster carries the caller's own personas and councils to a cluster's workers.
	Roster Roster `json:"roster,omitzero"`
	// ParentTexts references a child run's attachments, which are stored in its parent's history.
	ParentTexts []ParentText `json:"borrowed,omitempty"`
	Common
}

// ParentText references a text in the parent run's history.
type ParentText struct {
	Name string `json:"name"`
	Ref  string `json:"ref"`
}

// Advisor sets an advisor's provider and model, or adds a persona to the panel.
type Advisor struct {
	ID       string `json:"id"`
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
}

// ParseAdvisor reads ID or ID=PROVIDER[/MODEL].
func ParseAdvisor(value string) Advisor {
	id, pin, _ := strings.Cut(value, "=")
	provider, model, _ := strings.Cut(strings.TrimSpace(pin), "/")
	return Advisor{ID: strings.TrimSpace(id), Provider: provider, Model: model}
}

// Kind implements Request.
func (d *Deliberation) Kind() Kind { return cmp.Or(d.Strategy, Council) }

// Title implements Request. It has no card number, IBAN or government id.
//
//workflowcheck:ignore The detector is a pure function; it only builds its patterns lazily.
func (d *Deliberation) Title() string {
	// Redaction precedes truncation, which could split an identifier, and needs the line breaks of a table.
	const inspectedBytes = 16 << 10
	source := d.Question
	if d.Strategy == CodeReview {
		source = d.DescribeScope()
	}
	if source == "" && len(d.Attachments) > 0 {
		source = d.Attachments[0].Name
	}
	source = strings.TrimSpace(source)
	source = strings.ToValidUTF8(source[:min(len(source), inspectedBytes)], "")
	return text.TruncateLine(privacy.RedactIdentifiers(source), maxTitleLength)
}

// Normalize implements Request.
func (d *Deliberation) Normalize() (err error) {
	if d.Strategy, err = ParseChoice("strategy", string(d.Kind()), Strategies()); err != nil {
		return err
	}
	rules := getStrategyRules(d.Strategy)
	if strings.TrimSpace(d.Question) == "" {
		d.Question = ""
		if !rules.isQuestionOptional {
			return Invalid("the question is empty")
		}
	}
	if err := cmp.Or(d.Validate(), d.CheckSize(d.Question)); err != nil {
		return err
	}
	if len(d.Advisors) > MaxSeats+1 {
		return Invalid("too many advisors: got %d, and a panel has at most %d", len(d.Advisors), MaxSeats)
	}
	d.dropInapplicableArguments()
	if rules.normalize == nil {
		return nil
	}
	return rules.normalize(d)
}

// Inherit copies the earlier run's panel and provider to a follow-up, unless it names its own: data
// sent to one provider must not implicitly be sent to another.
func (d *Deliberation) Inherit(earlier Deliberation, verdict Envelope) {
	pinned := d.HasPin()
	hasExplicitModel := pinned || slices.ContainsFunc(d.Advisors, func(a Advisor) bool { return a.Provider+a.Model != "" })
	wasLocal := len(verdict.Trace) > 0 && !slices.ContainsFunc(verdict.Trace, func(call Call) bool { return !call.Local })
	d.LocalOnly = d.LocalOnly || earlier.LocalOnly || wasLocal && !hasExplicitModel
	d.InheritModelChoice(earlier.Common, verdict.Trace)
	if verdict.Kind == d.Strategy && d.Council == "" && !d.ExplicitPanel {
		d.Council, d.FastMode = earlier.Council, d.FastMode || earlier.FastMode
		if len(d.Advisors) == 0 {
			d.Advisors = earlier.Advisors
		}
	}
}

// dropInapplicableArguments clears, with a warning, the arguments that belong to another strategy. MCP
// clients often send every argument, so these are not errors.
//
//workflowcheck:ignore Reflection over one type is deterministic.
func (d *Deliberation) dropInapplicableArguments() {
	request := reflect.ValueOf(d).Elem()
	for _, field := range reflect.VisibleFields(request.Type()) {
		owners := strings.Fields(field.Tag.Get("strategies"))
		if len(owners) == 0 || slices.Contains(owners, string(d.Strategy)) {
			continue
		}
		value := request.FieldByIndex(field.Index)
		if isEmpty := value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0; !isEmpty {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			d.Warnings = append(d.Warnings, name+" applies only to "+strings.Join(owners, " and ")+", and was not used")
		}
		value.SetZero()
	}
}

func (d *Deliberation) normalizeDebate() error {
	if d.Rounds == nil {
		d.Rounds = new(DefaultRounds)
	}
	if *d.Rounds < 0 || *d.Rounds > MaxRounds {
		return Invalid("rounds must be from 0 to %d, not %d", MaxRounds, *d.Rounds)
	}
	return nil
}

func (d *Deliberation) normalizeSpecReview() error {
	hasText := func(a Attachment) bool { return strings.TrimSpace(a.Text) != "" }
	if d.Question == "" && !d.NeedsProject() && !slices.ContainsFunc(d.Attachments, hasText) {
		return Invalid("the specification is empty")
	}
	return cmp.Or(d.normalizeFailOn(), checkNames("area", d.Areas, MaxSeats))
}

func (d *Deliberation) normalizeFailOn() (err error) {
	if d.FailOn != "" {
		d.FailOn, err = ParseChoice("severity", string(d.FailOn), Severities())
	}
	return err
}

// checkNames rejects a list with too many, empty, overlong or duplicate entries.
func checkNames(label string, names []string, maxCount int) error {
	if len(names) > maxCount {
		return Invalid("too many %s entries: expected at most %d, got %d", label, maxCount, len(names))
	}
	for i, name := range names {
		name = strings.TrimSpace(name)
		isDuplicate := func(earlier string) bool { return strings.EqualFold(strings.TrimSpace(earlier), name) }
		switch {
		case name == "":
			return Invalid("%s %d is empty", label, i+1)
		case len(name) > maxNameBytes:
			return Invalid("%s %d is longer than %d bytes; move the details to the context", label, i+1, maxNameBytes)
		case slices.ContainsFunc(names[:i], isDuplicate):
			return Invalid("duplicate %s %q", label, name)
		}
	}
	return nil
}
