package web

import (
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/deliberation/strategy"
	"github.com/conclave/conclave/run"
)

// optionField is the form's input for an option.
type optionField struct {
	strategy.SharedOption
	// Kinds lists the strategies that show the field, separated by spaces.
	Kinds string
}

// ListOptionFields returns the fields of every strategy's options.
func (startView) ListOptionFields() (fields []optionField) {
	for _, option := range strategy.ListOptions() {
		kinds := joinKinds(func(descriptor strategy.Descriptor) bool {
			return slices.ContainsFunc(option.Uses, func(use strategy.OptionUse) bool { return use.Kind == descriptor.Kind })
		})
		if option.Label != "" {
			fields = append(fields, optionField{option, kinds})
		}
	}
	return fields
}

// GetSummary returns the description on the card of kind.
func (startView) GetSummary(kind run.Kind) string {
	if kind == run.Governance {
		return "Plan, compliance, work and QA"
	}
	return strategy.Get(kind).Summary
}

// GetKindGroups returns the values of the form's data-for attributes, by the part of the form that they show.
func (startView) GetKindGroups() map[string]string {
	return map[string]string{
		"strategy":    joinKinds(func(strategy.Descriptor) bool { return true }),
		"panel":       joinKinds(func(d strategy.Descriptor) bool { return d.SeatMode == strategy.SeatModePersona }),
		"question":    joinKinds(func(d strategy.Descriptor) bool { return d.Input == strategy.QuestionInput }),
		"document":    joinKinds(func(d strategy.Descriptor) bool { return d.Input == strategy.DocumentInput }),
		"instruction": joinKinds(func(d strategy.Descriptor) bool { return d.Input == strategy.InstructionInput }),
	}
}

func joinKinds(isIncluded func(strategy.Descriptor) bool) string {
	var kinds []string
	for _, descriptor := range strategy.List() {
		if isIncluded(descriptor) {
			kinds = append(kinds, string(descriptor.Kind))
		}
	}
	return strings.Join(kinds, " ")
}

// appendVisibilityRules appends the CSS that hides the form's elements whose data-for omits the selected kind.
func appendVisibilityRules(css []byte) []byte {
	const rule = `.start-form:has([name="strategy"][value=%[1]q]:checked) [data-for]:not([data-for~=%[1]q]) { display: none; }`
	for _, kind := range append(run.Strategies(), run.Governance) {
		css = fmt.Appendf(css, rule+"\n", kind)
	}
	return css
}
