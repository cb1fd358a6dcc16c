package web

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/conclave/conclave/internal/controls"
	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

// startView is the form for a new run, with the values that were submitted.
type startView struct {
	*form
	Kind              run.Kind
	Kinds             []run.Kind
	Severities        []run.Severity
	Efforts           []run.Effort
	Roster            run.Roster
	Providers         []string
	Project           string
	DefaultMaxCostUSD float64
	// PreviousRun is the run that this one follows up.
	PreviousRun   *run.Envelope
	RetainedFiles []retainedFile
	Estimate      *run.Estimate
	// SetupError is a configuration error that prevents any run. RequestError is the error of this submission.
	SetupError, RequestError string
}

// HasValue reports whether the field name was submitted with value.
func (v startView) HasValue(name, value string) bool { return slices.Contains(v.Values[name], value) }

// GetUnlistedAdvisors returns the inherited seats that are not personas of the roster, such as the chair.
func (v startView) GetUnlistedAdvisors() []string {
	return slices.DeleteFunc(slices.Clone(v.Values["advisor"]), func(id string) bool {
		return slices.ContainsFunc(v.Roster.Personas, func(persona run.Persona) bool { return persona.ID == id })
	})
}

func (s *server) showForm(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	if query.Get("nonce") == "" {
		// The nonce is part of the URL, so that Back returns to the same form and not to a new one.
		query.Set("nonce", rand.Text())
		return s.redirect(w, r, "/new?"+query.Encode())
	}
	view := startView{form: &form{Values: query}}
	if err := s.loadPreviousRun(r.Context(), &view); err != nil {
		return err
	}
	if view.PreviousRun != nil {
		if err := s.prefillFollowUp(r.Context(), view.form, *view.PreviousRun); err != nil {
			return err
		}
	}
	return s.renderForm(w, r, view, nil)
}

func (s *server) loadPreviousRun(ctx context.Context, view *startView) error {
	id := view.getLine("followUpTo")
	if id == "" {
		return nil
	}
	previous, err := s.client.Get(ctx, id)
	if err == nil {
		view.PreviousRun = &previous
	}
	return err
}

func (s *server) renderForm(w http.ResponseWriter, r *http.Request, view startView, requestErr error) error {
	view.Kinds, view.Severities, view.Efforts = run.Strategies(), run.Severities(), run.Efforts()
	if view.PreviousRun == nil {
		view.Kinds = append(view.Kinds, run.Governance)
	}
	view.Kind = run.Kind(view.Get("strategy"))
	if !slices.Contains(view.Kinds, view.Kind) {
		view.Kind = run.Council
	}
	view.Set("nonce", cmp.Or(view.Get("nonce"), rand.Text()))
	if err := s.loadChoices(r.Context(), &view); err != nil {
		view.SetupError = err.Error()
	}
	if requestErr != nil && requestErr.Error() != view.SetupError {
		view.RequestError = translateError(requestErr)
	}
	return s.renderPage(w, r, page{Title: "New run", Section: "new", Template: "start", Data: view,
		status: getHTTPStatus(requestErr)})
}

// loadChoices sets the roster, providers and cap of the project where `conclave ui` ran.
func (s *server) loadChoices(ctx context.Context, view *startView) error {
	settings, err := s.settingsResolver.getPublishedSettings()
	if err == nil {
		settings, err = s.settingsResolver.loadSettings(ctx, settings.Project.Root)
	}
	view.Roster = run.Roster(participants.NewRoster(settings.Config.Roster))
	view.Project, view.DefaultMaxCostUSD = settings.Project.Root, settings.Config.GetMaxCost()
	for _, provider := range settings.Providers {
		view.Providers = append(view.Providers, provider.Name)
	}
	if err == nil && len(view.Providers) == 0 {
		return run.Invalid("no provider is enabled. Set a key such as `OPENAI_API_KEY`, or start Ollama, " +
			"then run `conclave ui` again")
	}
	return err
}

func (s *server) startRun(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	f, readErr := readForm(w, r)
	attachments, warnings := f.mergeAttachments()
	request := f.parseRequest(attachments)
	view := startView{form: f}
	for _, attachment := range attachments {
		view.RetainedFiles = append(view.RetainedFiles, encodeRetainedFile(attachment))
	}
	published, settingsErr := s.settingsResolver.getPublishedSettings()
	previousRunErr := s.loadPreviousRun(ctx, &view)
	err := cmp.Or(readErr, f.firstError, settingsErr, previousRunErr, f.checkProject(published.Project.Root))
	request.Base().ProjectPath = published.Project.Root
	deliberation, isDeliberation := request.(*run.Deliberation)
	if err == nil && isDeliberation && view.PreviousRun != nil {
		err = s.reconcileFollowUp(ctx, deliberation)
	}
	if err != nil {
		return s.renderForm(w, r, view, err)
	}
	request.Base().ID = deriveRunID(request, f.Get("nonce"))
	request.Base().Warnings = warnings
	if f.Has("estimate") {
		view.Estimate, err = s.estimateCost(ctx, request)
		return s.renderForm(w, r, view, err)
	}
	if id := request.Base().ID; id != "" {
		if _, err := s.client.Get(ctx, id); err == nil {
			return s.redirect(w, r, GetRunPath(id)+"?"+resubmittedParameter)
		}
	}
	envelope, err := s.submitRequest(ctx, request)
	if err != nil {
		return s.renderForm(w, r, view, err)
	}
	return s.redirect(w, r, GetRunPath(envelope.RunID))
}

// checkProject rejects a form that was rendered for another project than root, whose diff and providers would be used.
func (f *form) checkProject(root string) error {
	if !f.Has("project") || f.Get("project") == root {
		return nil
	}
	return run.Invalid("the project changed from %q to %q after this form was opened. "+
		"Submit it again to use that project, or run `conclave ui` in the intended project", f.Get("project"), root)
}

// deriveRunID returns the same id for a form that is submitted twice, and another
// if the form was edited in between. Without a nonce it returns "", for a random id.
func deriveRunID(request run.Request, nonce string) string {
	if nonce == "" {
		return ""
	}
	content, _ := json.Marshal(request) // Only a NaN or infinite MaxCost fails, and Normalize rejects that.
	return string(request.Kind()) + "-" + run.Digest(nonce, string(content))[:12]
}

func (s *server) estimateCost(ctx context.Context, request run.Request) (*run.Estimate, error) {
	deliberation, ok := request.(*run.Deliberation)
	if !ok {
		return nil, run.Invalid("a governed request has no estimate until it has a plan")
	}
	estimate, err := s.client.Estimate(ctx, *deliberation)
	if err != nil {
		return nil, err
	}
	estimate.Warnings = controls.TranslateAll(estimate.Warnings, controls.Web)
	return &estimate, nil
}

func (s *server) submitRequest(ctx context.Context, request run.Request) (run.Envelope, error) {
	if governed, ok := request.(*run.Govern); ok {
		governed.UserID = starter.UserName()
		return s.unsignedClient.Govern(ctx, *governed)
	}
	return s.client.Deliberate(ctx, *request.(*run.Deliberation))
}
