package web

import (
	"context"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/deliberation/strategy"
	"github.com/conclave/conclave/run"
)

// prefillFollowUp sets the fields of f to what a follow-up of previous inherits, so that the form shows it.
func (s *server) prefillFollowUp(ctx context.Context, f *form, previous run.Envelope) error {
	inherited, err := s.client.ResolveFollowUp(ctx, run.Deliberation{Strategy: previous.Kind, FollowUpTo: previous.RunID})
	if err != nil {
		return err
	}
	f.Set("strategy", string(previous.Kind))
	f.Set("council", inherited.Council)
	f.Set("provider", inherited.Provider)
	f.Set("model", strings.Join(inherited.GetModels(), ", "))
	f.Set("effort", string(inherited.Effort))
	for _, advisor := range inherited.Advisors {
		f.Add("advisor", advisor.ID)
	}
	if inherited.FastMode {
		f.Set("fast", "on")
	}
	if inherited.LocalOnly {
		f.Set("localOnly", "on")
	}
	return nil
}

// reconcileFollowUp makes a follow-up run with the panel that the form showed.
// It rejects a request that would inherit LocalOnly although the checkbox was cleared.
func (s *server) reconcileFollowUp(ctx context.Context, request *run.Deliberation) error {
	inherited, err := s.client.ResolveFollowUp(ctx,
		run.Deliberation{Strategy: request.Kind(), FollowUpTo: request.FollowUpTo})
	if err != nil {
		return err
	}
	// A panel that the form does not show is still inherited.
	if strategy.Get(request.Kind()).SeatMode == strategy.SeatModePersona {
		request.ExplicitPanel = true
		// The form has no field for the provider or model of one seat.
		for _, advisor := range inherited.Advisors {
			index := slices.IndexFunc(request.Advisors, func(a run.Advisor) bool { return a.ID == advisor.ID })
			if index >= 0 {
				request.Advisors[index] = advisor
			}
		}
	}
	resolved, err := s.client.ResolveFollowUp(ctx, *request)
	if err == nil && resolved.LocalOnly && !request.LocalOnly {
		return run.Invalid("run %s was local-only, so select Local only for its follow-up",
			request.FollowUpTo)
	}
	return err
}
