package governance

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/privacy"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// piiScanner finds and tracks the personal data (PII) in the request and in generated text.
type piiScanner struct {
	result     *run.GovernanceResult
	config     *payload.GovernanceConfig
	status     *execution.Status
	reviews    *execution.Reviews
	models     *execution.ModelCaller
	pool       *modelPool
	disclosure *disclosureLog

	// plaintextParts is the unredacted request. Models receive ModelCaller.SharedParts instead.
	plaintextParts []payload.Part
	// userRequest is the unredacted request text, including the latest edit.
	userRequest  string
	placeholders privacy.Placeholders
	// placeholderRefs references the placeholders that each scan added, so that activity inputs need not contain them.
	placeholderRefs []payload.Part
	// unreviewedPII holds values that passed between the steps of a protected run, and that no reviewer has approved.
	unreviewedPII []privacy.Placeholder
	// isScanning serializes scans, so that each value gets exactly one placeholder.
	isScanning bool
	// issues holds the issues that the detector reported for the current request.
	issues []string
}

const changeRevisedTitle = "revised-title"

// enableProtection switches the run to local models, or to placeholders if there is no local model.
func (s *piiScanner) enableProtection() {
	s.pool.restrictToLocal()
	s.pool.usePlaceholders = len(s.config.Local) == 0
	s.result.Compliance.ContainsPII, s.result.Compliance.SensitivityLevel = true, sensitivityRestricted
}

// detectPII runs the local PII detector. parts references the texts, with placeholders applied or restored as
// requested.
func (s *piiScanner) detectPII(ctx workflow.Context,
	scanRequest payload.PIIScanRequest) (result payload.PIIScanResult, parts []payload.Part, err error) {
	if err := workflow.Await(ctx, func() bool { return !s.isScanning }); err != nil {
		return result, nil, err
	}
	s.isScanning = true
	defer func() { s.isScanning = false }()
	scanRequest.PlaceholderRefs = s.placeholderRefs
	if err := execution.ExecuteShortActivity(ctx, "Local detector · personal data",
		payload.ActivityDetectPII, scanRequest).Get(ctx, &result); err != nil {
		return result, nil, err
	}
	if result.AddedPlaceholders != nil {
		var added privacy.Placeholders
		if err := json.Unmarshal([]byte(result.AddedPlaceholders.Body), &added); err != nil {
			return result, nil, err
		}
		s.placeholderRefs, s.placeholders.Entries = append(s.placeholderRefs, result.AddedPlaceholders.ToPart("", "")),
			append(s.placeholders.Entries, added.Entries...)
		s.reviews.Placeholders = s.placeholders
		for _, entry := range added.Entries {
			if entry.Type == privacy.TypeExplicit {
				s.reviews.RedactValues = append(s.reviews.RedactValues, entry.Original)
			}
		}
	}
	for i, part := range scanRequest.Texts {
		part.Name = result.Names[i]
		if result.Texts[i].Ref != part.Ref {
			part = result.Texts[i].ToPart(part.Tag, part.Name)
		}
		parts = append(parts, part)
	}
	return result, parts, nil
}

// scanRequest scans the request and sets SharedParts. Without a local model it always
// applies placeholders, which is a no-op for text without personal data.
func (s *piiScanner) scanRequest(ctx workflow.Context, named []string) (types []string, err error) {
	scanResult, outbound, err := s.detectPII(ctx,
		payload.PIIScanRequest{Texts: s.plaintextParts, ModelDetected: named,
			UsePlaceholders: len(s.config.Local) == 0})
	if err != nil {
		return nil, err
	}
	s.models.SharedParts, s.issues = outbound, nil
	s.status.Envelope.Title = run.FormatGovernedTitle(s.userRequest, &s.placeholders)
	if len(scanResult.Types) > 0 {
		s.enableProtection()
		s.issues = []string{"The request holds personal data or secrets: " +
			strings.Join(scanResult.Types, ", ") + "."}
	}
	return scanResult.Types, nil
}

// newTrigger returns a trigger whose key depends on the detected values, so the same values are reviewed once.
func (s *piiScanner) newTrigger(reason string, types ...string) execution.ReviewTrigger {
	for _, entry := range s.placeholders.ListPersonalEntries() {
		types = append(types, entry.Original)
	}
	slices.Sort(types)
	return execution.ReviewTrigger{Key: "personal/" + run.Digest(types...), Type: "personal data",
		Severity: run.Critical,
		Reason:   reason}
}

// scanGeneratedText scans a text produced during the run, and returns the version that may be sent to models. New
// personal data opens a review; in a run that is already protected, only if it appears in the final answer.
func (s *piiScanner) scanGeneratedText(ctx workflow.Context, label string, content payload.Text,
	isIntermediate bool) (payload.Text, error) {
	// A text without a Ref comes from a reviewer, whose brief contained placeholders.
	part := payload.Part{Text: content.Body}
	if content.Ref != "" {
		part = content.ToPart("", "")
	}
	scanResult, _, err := s.detectPII(ctx, payload.PIIScanRequest{Texts: []payload.Part{part},
		RestorePlaceholders: s.pool.usePlaceholders || content.Ref == "", UsePlaceholders: len(s.config.Local) == 0})
	if err != nil {
		return payload.Text{}, err
	}
	outbound := scanResult.Texts[0]
	if outbound.Ref == content.Ref {
		outbound = content
	}
	protected := s.result.Compliance.ContainsPII
	if scanResult.NewPIICount > 0 {
		s.enableProtection()
		personal := s.placeholders.ListPersonalEntries()
		s.unreviewedPII = append(s.unreviewedPII, personal[len(personal)-scanResult.NewPIICount:]...)
	}
	// A parallel step may have opened a review. Its PII protection is not approved until that review is decided.
	if err := s.reviews.WaitUntilIdle(ctx); err != nil || protected && isIntermediate {
		return outbound, err
	}
	var types []string
	s.unreviewedPII = slices.DeleteFunc(s.unreviewedPII, func(value privacy.Placeholder) bool {
		isPresent := strings.Contains(outbound.Body, value.Original) ||
			strings.Contains(outbound.Body, "["+value.Name+"]")
		if isPresent && !slices.Contains(types, value.Type) {
			types = append(types, value.Type)
		}
		return isPresent
	})
	if len(types) == 0 && scanResult.NewPIICount == 0 {
		return outbound, nil
	}
	reason := fmt.Sprintf("%s holds personal data that the request did not: %s.", label, strings.Join(types, ", "))
	s.result.Compliance.Issues = append(s.result.Compliance.Issues, reason)
	piiTrigger := execution.ReviewTrigger{Key: "personal/" + run.Digest(content.Body), Type: "personal data",
		Severity: run.Critical, Reason: reason}
	_, err = s.reviews.Request(ctx, execution.ReviewRequest{Triggers: []execution.ReviewTrigger{piiTrigger},
		Notes:     s.disclosure.describeSentData(),
		OnApprove: s.pool.describeDestination(), LocalOnly: s.models.IsLocalOnly(),
		Providers: s.pool.listProviders(),
		Exhibits:  []payload.Part{outbound.ToPart(s.pool.getModelTextTag(), label)}, Placeholders: s.placeholderRefs})
	return outbound, err
}

// buildAnswerExhibit returns the answer with placeholders, so that a reviewer's edit can retain redacted values.
func (s *piiScanner) buildAnswerExhibit(ctx workflow.Context, answer payload.Text) (payload.Part, error) {
	exhibit := answer.ToPart(payload.TagRedacted, "Answer")
	if s.pool.usePlaceholders || len(s.placeholders.Entries) == 0 {
		return exhibit, nil
	}
	_, redactedParts, err := s.detectPII(ctx,
		payload.PIIScanRequest{Texts: []payload.Part{exhibit}, UsePlaceholders: true})
	return append(redactedParts, exhibit)[0], err
}

// restoreRevision restores the values whose placeholders a reviewer kept in a request edit or a comment.
func (s *piiScanner) restoreRevision(ctx workflow.Context, decision *run.Decision) error {
	if len(s.placeholderRefs) == 0 {
		return nil
	}
	// The order matches plaintextParts, so that a retry assigns the same numbers to new placeholders.
	texts := []payload.Part{{Text: decision.Comment}, {Text: decision.Text}}
	scanResult, _, err := s.detectPII(ctx, payload.PIIScanRequest{Texts: texts, RestorePlaceholders: true})
	if err == nil {
		decision.Comment, decision.Text = scanResult.Texts[0].Body, scanResult.Texts[1].Body
	}
	return err
}

// restoreTexts returns texts with their placeholders restored.
func (s *piiScanner) restoreTexts(ctx workflow.Context, texts []payload.Text) ([]string, error) {
	bodies := make([]string, len(texts))
	var parts []payload.Part
	for i, text := range texts {
		bodies[i], parts = text.Body, append(parts, text.ToPart("", ""))
	}
	if !s.pool.usePlaceholders {
		return bodies, nil
	}
	scanResult, _, err := s.detectPII(ctx, payload.PIIScanRequest{Texts: parts, RestorePlaceholders: true})
	for i, text := range scanResult.Texts {
		if text.Body != "" {
			bodies[i] = text.Body
		}
	}
	return bodies, err
}

// getInputDigest returns the digest of the current shared model input.
func (s *piiScanner) getInputDigest() string { return hashParts(s.models.SharedParts) }

func hashParts(parts []payload.Part) string {
	var texts []string
	for _, part := range parts {
		texts = append(texts, part.Name, part.Ref, part.Text)
	}
	return run.Digest(texts...)
}

// applyRevision applies a revision: edited text replaces the request, and a comment is added as context.
func (s *piiScanner) applyRevision(decision run.Decision) {
	request := s.plaintextParts[len(s.plaintextParts)-1]
	s.plaintextParts = slices.Clone(s.plaintextParts[:len(s.plaintextParts)-1])
	if strings.TrimSpace(decision.Text) != "" {
		request = payload.Part{Tag: payload.TagQuestion, Text: decision.Text}
		s.userRequest = decision.Text
	}
	if strings.TrimSpace(decision.Comment) != "" {
		s.plaintextParts = append(s.plaintextParts,
			payload.Part{Tag: payload.TagContext, Name: "Reviewer's comment", Text: decision.Comment})
	}
	s.plaintextParts = append(s.plaintextParts, request)
}

// publishRevisedTitle updates the run's title after a request edit.
func (s *piiScanner) publishRevisedTitle(ctx workflow.Context, decision run.Decision) {
	if strings.TrimSpace(decision.Text) == "" {
		return
	}
	s.status.Envelope.Title = run.FormatGovernedTitle(s.userRequest, &s.placeholders)
	if execution.IsChangeEnabled(ctx, changeRevisedTitle) {
		s.status.PublishSummary(ctx)
	}
}
