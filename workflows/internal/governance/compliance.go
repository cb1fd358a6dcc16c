package governance

import (
	"errors"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/llm/replyschema"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// Sensitivity levels. The last two fail compliance.
const (
	sensitivityPublic       = "public"
	sensitivityInternal     = "internal"
	sensitivityConfidential = "confidential"
	sensitivityRestricted   = "restricted"
)

const verdictFlagged = "flagged"

type complianceReply struct {
	Reason, Verdict, Level string
	Quotes                 []string
}

// complianceChecker checks the request before it is planned.
type complianceChecker struct {
	request   *run.Govern
	result    *run.GovernanceResult
	config    *payload.GovernanceConfig
	reviews   *execution.Reviews
	models    *execution.ModelCaller
	stages    *execution.StageRunner
	tracker   *resultTracker
	pool      *modelPool
	pii       *piiScanner
	planner   *planner
	escalator *escalator
}

const changePlanAfterCompliance = "plan-after-compliance"

// runComplianceStage runs the compliance checks, and opens a review if the request fails them.
func (c *complianceChecker) runComplianceStage(ctx workflow.Context) error {
	// Earlier releases planned concurrently with the checks, and skipped them
	// in a planning-only run with no local model.
	isLegacyOrder := !execution.IsChangeEnabled(ctx, changePlanAfterCompliance)
	if isLegacyOrder && c.request.Only == run.StepPlanning && len(c.config.Local) == 0 {
		return nil
	}
	c.tracker.setStep(ctx, run.StepCompliance, "Compliance")
	planning := workflow.NewWaitGroup(ctx)
	var planErr error
	if isLegacyOrder && (len(c.config.Local) == 0 || c.planner.newParticipant().Models[0].Local) {
		planning.Go(ctx, func(ctx workflow.Context) { planErr = c.planner.createPlan(ctx) })
	}
	triggers, err := c.runComplianceAgents(ctx, planning)
	if err != nil {
		return err
	}
	if len(triggers) == 0 || execution.IsFatalError(ctx, planErr) {
		return planErr
	}
	c.pool.restrictToLocal()
	return c.escalator.reviewUserRequest(ctx,
		execution.ReviewRequest{Triggers: triggers, OnApprove: c.pool.describeDestination(),
			Notes: "### Compliance\n\n" + execution.FormatBullets(c.result.Compliance.Issues)})
}

// runComplianceOnly runs only the compliance checks. It never opens a review.
func (c *complianceChecker) runComplianceOnly(ctx workflow.Context) error {
	c.tracker.setStep(ctx, run.StepCompliance, "Compliance")
	if _, err := c.pii.scanRequest(ctx, nil); err != nil {
		return err
	}
	if c.result.Compliance.Issues = append([]string{}, c.pii.issues...); !c.pool.usePlaceholders {
		if _, err := c.runComplianceAgents(ctx, workflow.NewWaitGroup(ctx)); err != nil {
			return err
		}
	}
	if !c.result.Compliance.Passed {
		return execution.RejectionError{Reason: strings.Join(c.result.Compliance.Issues, " ")}
	}
	return nil
}

// runComplianceAgents calls the four compliance agents, on a local model if there is one. It also waits for
// concurrentWork.
func (c *complianceChecker) runComplianceAgents(ctx workflow.Context,
	concurrentWork workflow.WaitGroup) ([]execution.ReviewTrigger, error) {
	models := c.config.Local
	if len(models) == 0 {
		models = c.config.Models
	}
	reason, verdict, tasks := replyschema.NewField("reason", replyschema.Text()),
		replyschema.NewField("verdict", replyschema.Enum("clear", verdictFlagged)), c.config.Prompts.Tasks
	spec := execution.Stage{Name: "Compliance", Requests: []execution.ModelRequest{
		{Key: "personal_data", Participant: c.pool.newParticipant(agentPersonalData, "", models), Task: tasks.Personal,
			ReplySchema: new(replyschema.Object(reason, verdict,
				replyschema.NewField("quotes", replyschema.List(replyschema.OptionalText()))))},
		{Key: "business_data", Participant: c.pool.newParticipant(agentBusinessData, "", models), Task: tasks.Business,
			ReplySchema: new(replyschema.Object(reason,
				replyschema.NewField("level", replyschema.Enum(sensitivityPublic, sensitivityInternal,
					sensitivityConfidential, sensitivityRestricted))))},
		{Key: "ethics", Participant: c.pool.newParticipant(agentEthics, "", models), Task: tasks.Ethics,
			ReplySchema: new(replyschema.Object(reason, verdict))},
		{Key: "policy", Participant: c.pool.newParticipant(agentPolicy, "", models),
			Task:        tasks.Policy + "\n\n- " + strings.Join(c.config.Prompts.Rules, "\n- "),
			ReplySchema: new(replyschema.Object(reason, verdict))},
	}}
	replies := make([]complianceReply, len(spec.Requests))
	for i := range spec.Requests {
		spec.Requests[i].DecodeTarget = &replies[i]
	}
	responses, missing, err := c.stages.Run(ctx, spec)
	concurrentWork.Wait(ctx)
	if err != nil {
		return nil, err
	}
	return c.aggregateComplianceResults(ctx, replies, responses, missing)
}

// aggregateComplianceResults fails closed: an agent without a valid reply counts as a failed check.
func (c *complianceChecker) aggregateComplianceResults(ctx workflow.Context, replies []complianceReply,
	responses, missing []execution.StageResponse) (triggers []execution.ReviewTrigger, err error) {
	compliance, inputDigest := &c.result.Compliance, hashParts(c.pii.plaintextParts)
	compliance.Issues = append([]string{}, c.pii.issues...)
	var failedAgents []string
	var providerErr error
	for _, failed := range missing {
		compliance.Issues = append(compliance.Issues,
			failed.Participant.Name+" could not check: "+execution.GetErrorMessage(failed.Err))
		failedAgents = append(failedAgents, failed.Participant.Name)
		c.tracker.recordAgentAction(failed.Participant.Name, "", "could not check")
		if !errors.As(failed.Err, &execution.InvalidReplyError{}) {
			providerErr = errors.New("compliance check failed to run: " + execution.GetErrorMessage(failed.Err))
		}
	}
	for _, answer := range responses {
		reply := replies[answer.Index]
		c.tracker.recordAgentAction(answer.Participant.Name, answer.Model, "%s", reply.Verdict+reply.Level)
		if reply.Level != "" && !compliance.ContainsPII {
			compliance.SensitivityLevel = reply.Level
		}
		if reply.Verdict != verdictFlagged && reply.Level != sensitivityConfidential &&
			reply.Level != sensitivityRestricted {
			continue
		}
		if answer.Participant.Name != agentPersonalData {
			failedAgents = append(failedAgents, answer.Participant.Name)
		} else if triggers, err = c.handleModelDetectedPII(ctx, reply.Quotes); err != nil {
			return nil, err
		}
		compliance.Issues = append(compliance.Issues,
			answer.Participant.Name+": "+c.reviews.RedactComment(reply.Reason))
	}
	compliance.Passed = len(compliance.Issues) == 0
	if len(failedAgents) > 0 {
		slices.Sort(failedAgents)
		triggers = append(triggers, execution.ReviewTrigger{
			Key:  "compliance/" + run.Digest(append(failedAgents, inputDigest)...),
			Type: "compliance", Severity: run.Critical,
			Reason: "The request did not pass compliance: " + strings.Join(failedAgents, ", ") + "."})
	}
	return triggers, providerErr
}

// handleModelDetectedPII protects personal data that the detector's patterns missed. It returns no trigger if a
// reviewer has already approved a local-only run with personal data, or the same values.
func (c *complianceChecker) handleModelDetectedPII(ctx workflow.Context,
	quotes []string) ([]execution.ReviewTrigger, error) {
	previousCount := len(c.pii.placeholders.ListPersonalEntries())
	wasApproved := len(c.pii.issues) > 0
	c.pii.enableProtection()
	if _, err := c.pii.scanRequest(ctx, quotes); err != nil {
		return nil, err
	}
	if wasApproved && (c.models.IsLocalOnly() || len(c.pii.placeholders.ListPersonalEntries()) == previousCount) {
		return nil, nil
	}
	return []execution.ReviewTrigger{c.pii.newTrigger("The request holds personal data that a model found.",
		hashParts(c.pii.plaintextParts))}, nil
}

// runPIIStage scans the request before any model call, and opens a review if it contains personal data.
func (c *complianceChecker) runPIIStage(ctx workflow.Context) error {
	c.tracker.setStep(ctx, run.StepCompliance, "Screening")
	types, err := c.pii.scanRequest(ctx, nil)
	c.result.Compliance.Passed, c.result.Compliance.Issues = false, append([]string{}, c.pii.issues...)
	if err != nil || len(types) == 0 {
		return err
	}
	return c.escalator.reviewUserRequest(ctx,
		execution.ReviewRequest{Triggers: []execution.ReviewTrigger{c.pii.newTrigger(c.pii.issues[0], types...)},
			OnApprove: c.pool.describeDestination()})
}
