package activities

import (
	"cmp"
	"context"
	"slices"

	"github.com/conclave/conclave/internal/attachments"
	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/render/markdown"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// PrepareDeliberation plans a deliberation, and loads and masks its input.
func (a *Activities) PrepareDeliberation(ctx context.Context,
	request run.Deliberation) (payload.PreparedDeliberation, error) {
	settings, err := a.getSettings(request.SettingsID)
	if err != nil {
		return payload.PreparedDeliberation{}, err
	}
	if err := a.loadFiles(&request.Material, cmp.Or(request.ProjectPath, settings.Project.Root)); err != nil {
		return payload.PreparedDeliberation{}, newActivityError(err, settings)
	}
	if err := a.attachParentTexts(ctx, &request); err != nil {
		return payload.PreparedDeliberation{}, newActivityError(err, settings)
	}
	if request.FollowUpTo != "" {
		if err := a.attachPreviousRun(ctx, &request); err != nil {
			return payload.PreparedDeliberation{}, newActivityError(err, settings)
		}
	}
	// The starter masks its own requests, but requests from Temporal's CLI are unmasked.
	masker := attachments.Masker{Keys: settings.ListSecrets()}
	masker.MaskDeliberation(&request)
	// A sequence's step has not passed through the starter.
	if err := a.home.AttachCalibrations(&request); err != nil {
		return payload.PreparedDeliberation{}, newActivityError(err, settings)
	}
	planned, err := routing.PlanDeliberation(ctx, settings, &request)
	if err != nil {
		return payload.PreparedDeliberation{}, newActivityError(err, settings)
	}
	planned.Warnings = append(masker.Warnings, planned.Warnings...)
	sources := a.buildSources(request.Question, request.Material)
	for i, source := range sources {
		if source.Tag == payload.TagFile && routing.HasLineNumbers(request.Strategy, source.Name, source.Text.Body) {
			sources[i].HasLineNumbers = true
			sources[i].Text.Tokens += routing.EstimateLineNumberTokens(source.Text.Body)
		}
	}
	return payload.PreparedDeliberation{Plan: planned, Tasks: participants.GetTasks(planned.AnswerWords),
		Sources: sources,
		Options: request.Options, Criteria: request.Criteria}, nil
}

func (a *Activities) loadFiles(m *run.Material, project string) error {
	if m.NeedsProject() && (!a.sharesFiles || project == "") {
		return run.Invalid("this worker cannot read files; pass their text as attachments: [{name, text}]")
	}
	return attachments.Load(m, project, true)
}

// buildSources puts the question last, so that long input does not dilute it, and so that
// the files form a cacheable prefix for the next question.
func (a *Activities) buildSources(question string, m run.Material) []payload.Source {
	var sources []payload.Source
	for _, attachment := range m.Attachments {
		sources = append(sources, payload.Source{Tag: payload.TagFile, Name: attachment.Name,
			Text: a.texts.Put(attachment.Text)})
	}
	if m.Context != "" {
		sources = append(sources, payload.Source{Tag: payload.TagContext, Text: a.texts.Put(m.Context)})
	}
	if question != "" {
		sources = append(sources, payload.Source{Tag: payload.TagQuestion, Text: a.texts.Put(question)})
	}
	return sources
}

// followUpExtraBytes extends the input limit, so that a run at the limit can have a follow-up.
const followUpExtraBytes = 256 << 10

// attachPreviousRun attaches the input and verdict of the run request.FollowUpTo to request.
func (a *Activities) attachPreviousRun(ctx context.Context, request *run.Deliberation) error {
	previous, err := a.history.ResolveFollowUp(ctx, request)
	if err != nil {
		return err
	}
	results, err := a.history.ListActivityResults(ctx, request.FollowUpTo, "")
	if err != nil {
		return err
	}
	var prepared payload.PreparedDeliberation
	for _, result := range results {
		if result.Activity == payload.ActivityPrepareDeliberation {
			if err := a.history.Converter.FromPayloads(result.Payloads, &prepared); err != nil {
				return err
			}
		}
	}
	inherited, err := a.listReviewedDiffs(results)
	if err != nil {
		return err
	}
	for _, source := range prepared.Sources {
		inherited = append(inherited, run.Attachment{Name: cmp.Or(source.Name, "earlier "+source.Tag),
			Text: source.Text.Body})
	}
	inherited = append(inherited, run.Attachment{Name: "earlier verdict", Text: markdown.FormatVerdict(previous)})
	request.Attachments = slices.Concat(inherited, request.Attachments)
	size := len(request.Question) + len(request.Context)
	for _, attachment := range request.Attachments {
		size += len(attachment.Text)
	}
	if size > run.MaxInputBytes+followUpExtraBytes {
		return run.Invalid("input including follow-up run %s is %d bytes; the limit is 1 MiB", request.FollowUpTo, size)
	}
	return nil
}
