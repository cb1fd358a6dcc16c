package web

import (
	"slices"
	"strconv"
	"strings"

	"github.com/conclave/conclave/internal/deliberation/strategy"
	"github.com/conclave/conclave/run"
)

// parseRequest reads the fields that the form shows for the chosen kind of run.
// The result is a *run.Govern or a *run.Deliberation.
func (f *form) parseRequest(attachments []run.Attachment) run.Request {
	material := run.Material{
		Context: f.getText("context"), Attachments: attachments,
		Diff: f.Has("diff"), DiffBase: f.getLine("diffBase"),
	}
	if run.Kind(f.Get("strategy")) == run.Governance {
		return &run.Govern{
			UserRequest: f.getText("question"), Material: material, Common: f.parseCommon(),
			Priority:              run.Severity(f.Get("priority")),
			RequiresHumanApproval: f.Has("requireApproval"), ApproveAnswer: f.Has("approveAnswer"),
		}
	}
	request := &run.Deliberation{
		Strategy: run.Kind(f.Get("strategy")), Question: f.getText("question"), FollowUpTo: f.getLine("followUpTo"),
		Material: material, Common: f.parseCommon(),
	}
	descriptor := strategy.Get(request.Kind())
	if descriptor.Input == strategy.InstructionInput {
		request.Diff, request.DiffBase = false, "" // The form hides them, but the browser still submits them.
	}
	for _, option := range descriptor.Options {
		f.parseOption(request, option)
	}
	if descriptor.SeatMode == strategy.SeatModePersona {
		f.parsePanel(request)
	}
	return request
}

func (f *form) parseCommon() run.Common {
	common := run.Common{
		Provider: f.getLine("provider"), Effort: run.Effort(f.Get("effort")),
		MaxCost: f.parseUSD("maxCost"), LocalOnly: f.Has("localOnly"),
	}
	common.Model, common.Models = f.parseModels()
	return common
}

// parseModels splits the Models field at commas, and returns the first model and the others.
func (f *form) parseModels() (first string, others []string) {
	for model := range strings.SplitSeq(f.Get("model"), ",") {
		model = strings.TrimSpace(model)
		if first == "" {
			first = model
		} else if model != "" {
			others = append(others, model)
		}
	}
	return first, others
}

func (f *form) parsePanel(request *run.Deliberation) {
	request.Council, request.FastMode = f.Get("council"), f.Has("fast")
	for _, id := range f.Values["advisor"] {
		request.Advisors = append(request.Advisors, run.Advisor{ID: id})
	}
}

// parseOption reads an option that the form shows. It ignores the others, such as those with side effects.
func (f *form) parseOption(request *run.Deliberation, option strategy.Option) {
	switch {
	case option.Label == "":
	case option.GetType() == strategy.CriteriaList:
		request.Criteria = f.parseCriteria()
	case option.GetType() == strategy.Boolean:
		f.recordError(option.Set(request, []string{strconv.FormatBool(f.Has(option.Name))}))
	default:
		f.recordError(option.Set(request, f.getLines(option.Name)))
	}
}

// GetCriterionRows returns every row of the criteria inputs, the empty ones included.
func (f *form) GetCriterionRows() []run.CriterionInput {
	rows := make([]run.CriterionInput, run.MaxCriteria)
	for i := range rows {
		rows[i].Name = f.getLine("criterion" + strconv.Itoa(i))
		rows[i].Weight = f.getLine("weight" + strconv.Itoa(i))
	}
	return rows
}

func (f *form) parseCriteria() []run.Criterion {
	isEmpty := func(row run.CriterionInput) bool { return row == run.CriterionInput{} }
	criteria, err := run.ParseCriteria(slices.DeleteFunc(f.GetCriterionRows(), isEmpty))
	f.recordError(err)
	return criteria
}
