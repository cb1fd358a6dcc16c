package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"go.temporal.io/sdk/activity"

	"github.com/conclave/conclave/internal/attachments"
	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/governance"
	"github.com/conclave/conclave/internal/privacy"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/signing"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// PrepareGovernance builds a run's GovernanceConfig from the worker's policy.
func (a *Activities) PrepareGovernance(ctx context.Context, request run.Govern) (payload.GovernanceConfig, error) {
	settings, err := a.getSettings(request.SettingsID)
	if err != nil {
		return payload.GovernanceConfig{}, err
	}
	policy := settings.Config.Governance
	requester, signed := signing.FindSigner(policy.Reviewers,
		request.Statement(activity.GetInfo(ctx).WorkflowExecution.ID), request.Signature)
	if !signed && policy.ExcludesRequester() && request.Only == "" {
		err := run.Invalid("the policy sets barRequester, so the request must be signed by a listed reviewer; " +
			"a retry cannot add a signature: start a new run with --key")
		return payload.GovernanceConfig{}, newActivityError(err, settings)
	}
	if err := a.loadFiles(&request.Material, cmp.Or(request.ProjectPath, settings.Project.Root)); err != nil {
		return payload.GovernanceConfig{}, newActivityError(err, settings)
	}
	masker := attachments.Masker{Keys: settings.ListSecrets()}
	masker.MaskGovern(&request)
	assigner := routing.ModelAssigner{Settings: settings, Request: &request.Common,
		InputTokens: routing.EstimateInputTokens(request.UserRequest, request.Material)}
	pool, err := assigner.BuildPool(ctx)
	if err != nil {
		return payload.GovernanceConfig{}, newActivityError(err, settings)
	}
	return payload.GovernanceConfig{Pool: pool, MaxCost: assigner.GetMaxCost(),
		Warnings:   slices.Concat(masker.Warnings, assigner.Warnings),
		Thresholds: policy.GetThresholds(), Prompts: policy.GetPrompts(),
		Personas:  participants.NewRoster(settings.Config.Roster).Personas,
		Requester: cmp.Or(requester, request.UserID),
		Sources:   a.buildSources(request.UserRequest, request.Material)}, nil
}

// minModelDetectedLength excludes short model quotes, which would match throughout the text.
const minModelDetectedLength = 3

// DetectPII runs the detector, and returns the texts in the version that may be sent to models.
func (a *Activities) DetectPII(ctx context.Context, request payload.PIIScanRequest) (payload.PIIScanResult, error) {
	var result payload.PIIScanResult
	placeholders, err := a.loadPlaceholders(ctx, request.PlaceholderRefs)
	if err != nil {
		return result, err
	}
	entryCount, typedCount := len(placeholders.Entries), len(placeholders.Typed)
	bodies := make([]string, len(request.Texts))
	for i, part := range request.Texts {
		body, err := a.texts.Resolve(ctx, part)
		if err != nil {
			return payload.PIIScanResult{}, err
		}
		if request.RestorePlaceholders {
			body = placeholders.Restore(body)
		}
		bodies[i], _ = secrets.Mask(body)
		// The first pass collects every value, so that the second replaces it even where its context is missing.
		if redacted := placeholders.Hide(part.Name + "\n" + bodies[i]); redacted != part.Name+"\n"+bodies[i] ||
			len(secrets.FindMasks(bodies[i])) > 0 {
			result.Types = append(result.Types, privacy.ListTypes(privacy.Detect(part.Name+"\n"+bodies[i]))...)
		}
	}
	for _, detected := range request.ModelDetected {
		detected = placeholders.Restore(detected)
		if len(detected) >= minModelDetectedLength &&
			slices.ContainsFunc(bodies, func(body string) bool { return strings.Contains(body, detected) }) {
			placeholders.Add(detected)
		}
	}
	for i, body := range bodies {
		name := request.Texts[i].Name
		if request.UsePlaceholders {
			name, body = placeholders.Hide(name), placeholders.Hide(body)
		}
		text := a.texts.Put(body)
		if text.Ref == request.Texts[i].Ref {
			text.Body = ""
		}
		result.Texts, result.Names = append(result.Texts, text), append(result.Names, name)
	}
	slices.Sort(result.Types)
	result.Types = slices.Compact(result.Types)
	added := privacy.Placeholders{Entries: placeholders.Entries[entryCount:], Typed: placeholders.Typed[typedCount:]}
	if len(added.Entries)+len(added.Typed) == 0 {
		return result, nil
	}
	encoded, err := json.Marshal(added)
	result.AddedPlaceholders, result.NewPIICount = new(a.texts.Put(string(encoded))), len(added.ListPersonalEntries())
	return result, err
}

func (a *Activities) loadPlaceholders(ctx context.Context,
	placeholderRefs []payload.Part) (placeholders privacy.Placeholders, err error) {
	for _, part := range placeholderRefs {
		var added privacy.Placeholders
		body, err := a.texts.Resolve(ctx, part)
		if err == nil {
			err = json.Unmarshal([]byte(body), &added)
		}
		if err != nil {
			return placeholders, err
		}
		placeholders.Entries, placeholders.Typed = append(placeholders.Entries, added.Entries...),
			append(placeholders.Typed, added.Typed...)
	}
	return placeholders, nil
}

// preferenceRunCount is the number of recent governed runs from which routing preferences are computed.
const preferenceRunCount = 100

// LoadRoutingPreferences computes routing preferences from the performance records in run summaries.
func (a *Activities) LoadRoutingPreferences(ctx context.Context) (run.Preferences, error) {
	page, err := a.history.ListPage(ctx,
		"WorkflowType = '"+run.Governance.WorkflowType()+"' AND ExecutionStatus != 'Running'", preferenceRunCount, nil)
	var records []run.Record
	seen := map[string]bool{}
	for _, info := range page.GetExecutions() {
		// A retry's records include those of its previous executions.
		if summary := a.history.DecodeSummary(info); !seen[summary.RunID] {
			seen[summary.RunID], records = true, append(records, summary.Records...)
		}
	}
	return governance.ComputePreferences(records), err
}
