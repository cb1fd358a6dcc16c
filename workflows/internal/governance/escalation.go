package governance

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/governance"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// revisionError restarts the pre-execution stages with a reviewer's changes.
type revisionError struct{ run.Decision }

// escalator opens the reviews of the request and of the budget.
type escalator struct {
	request    *run.Govern
	result     *run.GovernanceResult
	config     *payload.GovernanceConfig
	status     *execution.Status
	retry      *execution.RetryState
	budget     *execution.Budget
	reviews    *execution.Reviews
	models     *execution.ModelCaller
	pool       *modelPool
	disclosure *disclosureLog
	pii        *piiScanner
	planner    *planner
}

func (revisionError) Error() string { return "the request was revised" }

// reviewUserRequest opens a review of the user's request. That review also covers RequiresHumanApproval.
func (e *escalator) reviewUserRequest(ctx workflow.Context, review execution.ReviewRequest) error {
	review.IsRevisable, review.AmendsRequest, review.RestorePlaceholders = true, true, e.pii.restoreRevision
	outcome, err := e.reviews.Request(ctx, e.addRequestDetails(review))
	if err == nil && outcome.AmendsRequest {
		return revisionError{outcome.Decision}
	}
	return err
}

func (e *escalator) addRequestDetails(review execution.ReviewRequest) execution.ReviewRequest {
	review.LocalOnly = e.models.IsLocalOnly()
	if e.request.RequiresHumanApproval {
		review.Triggers = append(review.Triggers,
			execution.ReviewTrigger{Key: "requested/" + hashParts(e.pii.plaintextParts), Type: "requested approval",
				Severity: e.request.Priority,
				Reason:   "The requester asked for a person's approval."})
	}
	review.Notes = fmt.Sprintf("From %s, at %s priority. Spent so far: %s of %s.\n\n%s\n\n%s",
		text.EscapeMarkdown(cmp.Or(e.config.Requester, "an unnamed requester")), e.request.Priority,
		e.status.Envelope.Usage.Cost(),
		text.FormatUSD(e.budget.LimitUSD), e.disclosure.describeSentData(), review.Notes)
	var textParts, files []payload.Part
	var fileNames []string
	for _, part := range e.pii.plaintextParts {
		switch part.Tag {
		case payload.TagQuestion:
			part.Name = "Request"
			textParts = slices.Insert(textParts, 0, part)
		case payload.TagContext:
			part.Name = cmp.Or(part.Name, "Context")
			textParts = append(textParts, part)
		default:
			fileNames = append(fileNames, part.Name)
			part.Name = "Attachment: " + part.Name
			files = append(files, part)
		}
	}
	review.Exhibits, review.Placeholders = slices.Concat(textParts, files, review.Exhibits), e.pii.placeholderRefs
	review.Subject, review.Providers = e.reviews.RedactComment(strings.Join(fileNames, ", ")), e.pool.listProviders()
	return review
}

// reviewBeforeExecution opens a review if the cost estimate or the request requires one.
func (e *escalator) reviewBeforeExecution(ctx workflow.Context) error {
	review := execution.ReviewRequest{OnApprove: e.pool.describeDestination()}
	e.addPlan(&review)
	estimate, spent := e.planner.estimate.KnownCostUSD, e.budget.GetSpentUSD()
	review.Estimate = &estimate
	// An unknown estimate may exceed the threshold.
	isPriceUnknown := e.planner.estimate.CostUSD == nil ||
		slices.ContainsFunc(e.planner.choices,
			func(choice governance.ModelChoice) bool { return choice.Models[0].IsPriceEstimated })
	if e.request.Priority == run.Critical && (estimate > e.config.Thresholds.CriticalCost || isPriceUnknown) {
		review.Triggers = append(review.Triggers,
			execution.ReviewTrigger{Key: e.getCriticalKey(estimate), Type: "critical priority", Severity: run.Critical,
				Reason: fmt.Sprintf("The priority is critical, and the estimate (%s) is not known to be within %s.",
					e.planner.estimate.Cost(), text.FormatUSD(e.config.Thresholds.CriticalCost))})
	}
	if spent+estimate > e.budget.LimitUSD && !e.retry.HasReply("work") {
		if e.request.Allowance != nil {
			return e.budget.NewExceededError(estimate)
		}
		e.addBudgetTrigger(&review, spent+estimate, "With the estimate")
	}
	return e.reviewUserRequest(ctx, review)
}

// getCriticalKey returns a new trigger key if a retry's estimate exceeds the approved estimate.
func (e *escalator) getCriticalKey(estimate float64) string {
	key := "critical/" + e.pii.getInputDigest()
	if previous, isDecided := e.reviews.FindDecision(key); isDecided && previous.Estimate != nil &&
		estimate > *previous.Estimate {
		return fmt.Sprint(key, "/", estimate)
	}
	return key
}

// RequestIncrease opens a budget review when a call would exceed the cost limit.
func (e *escalator) RequestIncrease(ctx workflow.Context, requiredUSD float64) error {
	// A review cannot raise a child run's limit: its parent resumes it with more of its own budget.
	if e.request.Only != "" || e.request.Allowance != nil {
		return e.budget.NewExceededError(requiredUSD - e.budget.GetSpentUSD())
	}
	// The open review may raise the limit, so the caller checks the budget again after it.
	if e.reviews.IsBusy() {
		return e.reviews.WaitUntilIdle(ctx)
	}
	review := execution.ReviewRequest{OnApprove: e.pool.describeDestination()}
	e.addPlan(&review)
	e.addBudgetTrigger(&review, requiredUSD, "With the next call")
	_, err := e.reviews.Request(ctx, e.addRequestDetails(review))
	return err
}

// addBudgetTrigger proposes a cap that covers the rest of the run, to avoid a review before every call.
func (e *escalator) addBudgetTrigger(review *execution.ReviewRequest, requiredUSD float64, cause string) {
	const typicalCalls, headroom = 25, 1.5
	remainingUSD := e.planner.estimate.KnownCostUSD
	if len(e.result.Plan.Steps) == 0 {
		remainingUSD = typicalCalls * routing.EstimateCallUsage(e.pool.getAllowedModels()[0],
			e.planner.estimateInputTokens()).KnownCostUSD
	}
	maxCallCostUSD := 0.0
	for _, model := range e.pool.getAllowedModels() {
		maxCallCostUSD = max(maxCallCostUSD, e.models.GetMaxRequestCost(model))
	}
	review.ProposedCap = new(math.Ceil(100*headroom*(max(requiredUSD,
		e.budget.GetSpentUSD()+remainingUSD)+maxCallCostUSD)) / 100)
	review.Triggers = append(review.Triggers, execution.ReviewTrigger{Key: fmt.Sprint("budget/", e.request.Resumes, "/",
		len(e.status.Envelope.Audit)), Type: "budget", Severity: run.High,
		Reason: fmt.Sprintf("%s, the run could cost %s, over its cap of %s.", cause, text.FormatUSD(requiredUSD),
			text.FormatUSD(e.budget.LimitUSD))})
}

// addPlan adds the plan to the review, if its steps have been routed.
func (e *escalator) addPlan(review *execution.ReviewRequest) {
	planned, routes := e.result.Plan, e.result.Routing.Routes
	if len(routes) != len(planned.Steps) || len(routes) == 0 {
		return
	}
	review.Notes = fmt.Sprintf("The plan should cost %s, and take about %d s.", e.planner.estimate.Cost(),
		planned.EstimatedTime/1000)
	var lines []string
	for i, step := range planned.Steps {
		lines = append(lines, fmt.Sprintf("%s %s (%s on %s)", step.ID, step.Description, routes[i].Agent,
			routes[i].Model))
	}
	review.Exhibits = append(review.Exhibits, payload.Part{Tag: e.pool.getModelTextTag(), Name: "Plan",
		Text: strings.Join(lines, "\n")})
}
