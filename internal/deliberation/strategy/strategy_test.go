package strategy

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/run"
)

func TestEveryStrategyHasDescriptor(t *testing.T) {
	var kinds []run.Kind
	for _, descriptor := range List() {
		kinds = append(kinds, descriptor.Kind)
		assert.NotContains(t, []string{descriptor.Summary, descriptor.ToolSummary, descriptor.PromptSummary}, "",
			descriptor.Kind)
		_, err := BuildPanel(participants.NewRoster(), &run.Deliberation{Strategy: descriptor.Kind})
		assert.NoError(t, err, descriptor.Kind)
	}
	assert.Equal(t, run.Strategies(), kinds)
}

func TestCountDefaultCalls(t *testing.T) {
	for kind, expected := range map[run.Kind][2]int{
		run.Council: {13, 3}, run.Debate: {8, 4}, run.Brainstorm: {7, 2}, run.Evaluate: {3, 1}, run.SpecReview: {6, 1},
	} {
		t.Run(string(kind), func(t *testing.T) {
			callCount, stageCount := Get(kind).CountDefaultCalls()
			assert.Equal(t, expected, [2]int{callCount, stageCount})
		})
	}
}

// Normalize must keep an option for exactly the strategies whose descriptors list it.
func TestOptionsMatchRequestFields(t *testing.T) {
	for _, option := range ListOptions() {
		t.Run(option.Name, func(t *testing.T) {
			if option.GetType() == StringList {
				assert.Contains(t, option.Usage, "repeatable")
			}
			for _, kind := range run.Strategies() {
				request := run.Deliberation{Strategy: kind, Question: "Which?"}
				require.NoError(t, option.Set(&request, []string{"1"}))
				encoded, err := json.Marshal(request)
				require.NoError(t, err)
				require.Contains(t, string(encoded), `"`+option.Name+`":`)

				_ = request.Normalize() // The value may be invalid; only the warning is under test.

				isUsed := false
				for _, use := range option.Uses {
					isUsed = isUsed || use.Kind == kind
				}
				assert.Equal(t, isUsed, len(request.Warnings) == 0, "%s: %v", kind, request.Warnings)
			}
		})
	}
}

func TestSetRejectsWrongType(t *testing.T) {
	err := debate.Options[0].Set(&run.Deliberation{}, []string{"two"})
	assert.EqualError(t, err, `invalid value "two" for --rounds: expected an integer`)
}

func TestBuildPanel(t *testing.T) {
	advisors := func(ids ...string) (named []run.Advisor) {
		for _, id := range ids {
			named = append(named, run.Advisor{ID: id, Model: "m"})
		}
		return named
	}
	for expected, request := range map[string]run.Deliberation{
		"skeptic visionary* pragmatist tester* chair*": {Strategy: run.Council, FastMode: true,
			Advisors: advisors("Visionary", "tester", "Chair")},
		"pro con* judge": {Strategy: run.Debate, Advisors: advisors("con")},
		"pro con judge*": {Strategy: run.Debate, Council: "quick_check", Advisors: advisors("ethicist")},
		"security* Data law": {Strategy: run.SpecReview, Areas: []string{"SECURITY", "Data law"},
			Advisors: advisors("security_auditor")},
		"skeptic pragmatist visionary": {Strategy: run.Evaluate, Council: "quick_check"},
	} {
		panel, err := BuildPanel(participants.NewRoster(), &request)
		require.NoError(t, err)
		actual := ""
		for _, participant := range append(panel.Seats, panel.Lead) {
			if participant.ID != "" {
				actual += " " + participant.ID + map[string]string{"m": "*"}[participant.Pin.Model]
			}
		}
		assert.Equal(t, " "+expected, actual)
	}
}

func TestDefaultCouncilSelection(t *testing.T) {
	const code = "package a\nimport \"b\"\nfunc f() {\n}\n"
	for name, c := range map[string]struct {
		attachment run.Attachment
		expected   string
	}{
		"source file": {run.Attachment{Name: "pkg/A.JAVA", Text: "Ship the plan in March.\n"}, "Tech Review"},
		"piped diff":  {run.Attachment{Name: "stdin", Text: "diff --git a/a.go b/a.go\n"}, "Tech Review"},
		"piped code":  {run.Attachment{Name: "stdin", Text: code}, "Tech Review"},
		"piped prose": {run.Attachment{Name: "stdin", Text: "Ship the plan in March.\n"}, "Executive Board"},
		"document":    {run.Attachment{Name: "plan.md", Text: code}, "Executive Board"},
	} {
		request := run.Deliberation{Strategy: run.Council, Question: "Safe?",
			Material: run.Material{Attachments: []run.Attachment{c.attachment}}}
		panel, err := BuildPanel(participants.NewRoster(), &request)
		require.NoError(t, err)
		assert.Equal(t, c.expected, panel.Name, name)
	}
}
