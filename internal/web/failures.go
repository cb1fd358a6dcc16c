package web

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/controls"
	"github.com/conclave/conclave/internal/render"
	"github.com/conclave/conclave/run"
)

// callView is a model call. If its error appears earlier on the page, Error is empty and HasRepeatedError is set.
type callView struct {
	run.Call
	HasRepeatedError bool
}

// errorDeduplicator holds the messages that the page has shown so far.
type errorDeduplicator struct{ shown []string }

// buildCallViews keeps the error of a call only at its first appearance on the page.
func (d *errorDeduplicator) buildCallViews(calls []run.Call) []callView {
	views := make([]callView, len(calls))
	for i, call := range calls {
		views[i].Call = call
		if call.Error == "" {
			continue
		}
		if slices.ContainsFunc(d.shown, func(message string) bool { return strings.Contains(message, call.Error) }) {
			views[i].Error, views[i].HasRepeatedError = "", true
		} else {
			d.shown = append(d.shown, call.Error)
		}
	}
	return views
}

// translateError returns the message of err with the page's controls in place of CLI flags.
func translateError(err error) string { return controls.Translate(err.Error(), controls.Web) }

// translateMessages replaces the CLI flags in the run's messages. It runs after
// deduplication, because the translation of an error depends on the text around it.
func (v *runView) translateMessages() {
	v.Error = controls.TranslateEnvelope(v.Envelope, controls.Web).Error
	translateWarnings := func(warnings ...string) []string {
		return controls.TranslateEnvelope(run.Envelope{Kind: v.Kind, Warnings: warnings}, controls.Web).Warnings
	}
	for i, group := range v.WarningGroups {
		v.WarningGroups[i] = render.WarningGroup{
			Messages: translateWarnings(group.Messages...),
			Cause:    translateWarnings(group.Cause)[0],
		}
	}
	for _, calls := range [][]callView{v.ActiveCalls, v.Calls} {
		for i := range calls {
			calls[i].Error = controls.Translate(calls[i].Error, controls.Web)
		}
	}
}
