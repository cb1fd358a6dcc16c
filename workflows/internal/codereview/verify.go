package codereview

import (
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/codereview"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// verifyCandidates locates and merges the candidates, and gets a verdict on each finding that has none.
func (r *review) verifyCandidates(ctx workflow.Context) error {
	located, err := r.locateCandidates(ctx)
	if err != nil {
		return err
	}
	var pendingIndexes []int
	for i, finding := range located {
		r.result.Findings = append(r.result.Findings, finding.Finding)
		if finding.Finding.Verdict == run.FindingUnverified {
			pendingIndexes = append(pendingIndexes, i)
		}
	}
	if len(pendingIndexes) > codereview.MaxVerifications {
		pendingIndexes = pendingIndexes[:codereview.MaxVerifications] // They are sorted by severity.
		r.markIncomplete(stageVerify, fmt.Errorf("one review verifies at most %d findings; review again to verify "+
			"the next ones", codereview.MaxVerifications))
	}
	schema, verifications := codereview.NewVerifierSchema(), make([]run.Verification, len(pendingIndexes))
	requests := make([]execution.ModelRequest, len(pendingIndexes))
	for i, index := range pendingIndexes {
		finding := located[index]
		requests[i] = execution.ModelRequest{
			Key: "verification/" + finding.ClaimDigest,
			Participant: codereview.SelectVerifier(r.run.Plan.Panel, r.prepared.IsVerifierPinned,
				finding.Finding.FoundBy),
			InputParts: append(r.buildDiffParts(finding.Segments, false),
				r.run.Models.ToPart(finding.Claim, "finding", "")),
			Task: r.prepared.Tasks.Verify, ReplySchema: &schema, DecodeTarget: &verifications[i],
		}
		r.addTools(&requests[i], len(requests))
	}
	responses, cause, err := r.runStage(ctx, stageVerify, requests)
	if cause != nil {
		r.markIncomplete(stageVerify, cause)
	}
	for _, response := range responses {
		index, verification := pendingIndexes[response.Index], verifications[response.Index]
		verification.VerifiedBy = response.Model
		verification.Rationale = codereview.TruncateRationale(verification.Rationale)
		r.result.Findings[index].Verification, located[index].ToolCalls = verification, response.ToolCalls
	}
	for i, finding := range r.result.Findings {
		if finding.Verdict != run.FindingUnverified {
			r.saved.Verdicts = append(r.saved.Verdicts, payload.SavedVerdict{
				ClaimDigest: located[i].ClaimDigest, Verification: finding.Verification,
				ToolCalls: located[i].ToolCalls,
			})
		}
	}
	return err
}

// locateCandidates includes the static findings that reach FailOn. The finders were told to leave those out, so they
// could not otherwise fail the gate.
func (r *review) locateCandidates(ctx workflow.Context) ([]payload.LocatedFinding, error) {
	input := &payload.LocateInput{}
	for _, group := range r.prepared.Work.Groups {
		if len(group.Candidates) > 0 {
			input.Groups = append(input.Groups, group)
		}
	}
	failOn := r.run.Request.FailOn
	isAdvisory := func(static run.Finding) bool { return failOn == "" || static.Severity.Rank() < failOn.Rank() }
	input.StaticFindings = slices.DeleteFunc(slices.Clone(r.result.StaticFindings), isAdvisory)
	if len(input.Groups)+len(input.StaticFindings) == 0 {
		return nil, nil
	}
	var located payload.LocatedFindings
	err := r.executeActivity(ctx, "Locate and merge the findings", payload.ActivityLocateFindings,
		&input.SettingsID, input, &located)
	if err != nil {
		return nil, err
	}
	r.result.Discarded = append(r.result.Discarded, located.Discarded...)
	r.result.StaticFindings = slices.DeleteFunc(r.result.StaticFindings,
		func(static run.Finding) bool { return !isAdvisory(static) })
	return located.Findings, nil
}
