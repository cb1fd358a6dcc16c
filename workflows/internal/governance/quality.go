package governance

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/llm/replyschema"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

const maxQAAttempts = 3

// qualityChecker scores, revises and releases the answer.
type qualityChecker struct {
	request   *run.Govern
	result    *run.GovernanceResult
	config    *payload.GovernanceConfig
	status    *execution.Status
	reviews   *execution.Reviews
	stages    *execution.StageRunner
	tracker   *resultTracker
	pool      *modelPool
	pii       *piiScanner
	escalator *escalator
	executor  *planExecutor

	// verdicts holds the QA scores and reviewer decisions for the answers.
	verdicts []run.Record
}

// runQALoop scores and revises the answer until it passes QA or a reviewer decides.
func (q *qualityChecker) runQALoop(ctx workflow.Context, answer draftAnswer) error {
	qa := &q.result.QA
	for isReviewerRevision := false; ; {
		scored, err := q.scoreAnswer(ctx, answer)
		if err != nil {
			return err
		}
		feedbackPart := payload.Part{Tag: "feedback", Text: strings.Join(qa.Feedback, "\n")}
		qa.RequiresRevision = !qa.Passed
		if qa.Passed || !scored || qa.Attempts >= maxQAAttempts {
			decision, err := q.reviewBeforeRelease(ctx, &answer, scored, isReviewerRevision)
			if err != nil {
				return err
			}
			if decision.Decision == run.Approve {
				return q.releaseAnswer(ctx, answer)
			}
			comment, err := q.pii.scanGeneratedText(ctx, "The reviewer's comment", payload.Text{Body: decision.Comment},
				false)
			if err != nil {
				return err
			}
			feedbackPart, isReviewerRevision = comment.ToPart("feedback", ""), true
		}
		q.tracker.setStep(ctx, run.StepExecution, fmt.Sprint("Revision ", qa.Attempts))
		inputParts := []payload.Part{answer.text.ToPart("answer", ""), feedbackPart}
		answer, err = q.executor.generateAnswer(ctx, fmt.Sprint("answer/", qa.Attempts), q.config.Prompts.Tasks.Revise,
			inputParts)
		if err != nil {
			return err
		}
	}
}

// scoreAnswer has the four QA agents score answer. scored is false if any of them returned no valid reply.
func (q *qualityChecker) scoreAnswer(ctx workflow.Context, answer draftAnswer) (scored bool, err error) {
	qa := &q.result.QA
	*qa = run.QA{Attempts: qa.Attempts + 1, Feedback: []string{}, Scores: map[string]float64{}}
	q.tracker.currentStep, q.result.Output.Confidence = run.StepQA, 0
	replies := make([]map[string]any, len(q.config.Prompts.Assessors))
	spec := execution.Stage{Name: fmt.Sprint("QA ", qa.Attempts)}
	for i, assessor := range q.config.Prompts.Assessors {
		fields := []replyschema.Field{replyschema.NewField("feedback", replyschema.Text())}
		for _, dimension := range assessor.Dimensions {
			fields = append(fields, replyschema.NewField(dimension, replyschema.Score()))
		}
		spec.Requests = append(spec.Requests, execution.ModelRequest{Key: fmt.Sprintf("qa/%d/%s", qa.Attempts,
			assessor.Dimensions[0]), Task: q.config.Prompts.Tasks.Assess,
			Participant: q.pool.newParticipant(assessor.Name, assessor.Prompt,
				deprioritizeAuthor(answer.model, q.pool.getAllowedModels())),
			InputParts:  []payload.Part{answer.text.ToPart("answer", "")},
			ReplySchema: new(replyschema.Object(fields...)), DecodeTarget: &replies[i]})
	}
	responses, missing, err := q.stages.Run(ctx, spec)
	if err != nil {
		return false, err
	}
	var scores []float64
	for _, reply := range responses {
		var scoreLabels []string
		for _, dimension := range q.config.Prompts.Assessors[reply.Index].Dimensions {
			score, _ := replies[reply.Index][dimension].(float64)
			qa.Scores[dimension], scores, scoreLabels = score, append(scores, score),
				append(scoreLabels, fmt.Sprintf("%s %g", dimension, score))
		}
		qa.Feedback = append(qa.Feedback, fmt.Sprintf("%s: %s", strings.Join(scoreLabels, ", "),
			replies[reply.Index]["feedback"]))
		q.tracker.recordAgentAction(reply.Participant.Name, reply.Model, "scored %s", strings.Join(scoreLabels, ", "))
	}
	for _, failed := range missing {
		q.tracker.recordAgentAction(failed.Participant.Name, "", "could not score")
		if !errors.As(failed.Err, &execution.InvalidReplyError{}) {
			return false, wrapAgentError(ctx, failed.Participant.Name, failed.Err)
		}
	}
	if len(missing) > 0 {
		return false, nil
	}
	grade := q.config.Thresholds.GradeScores(scores)
	qa.Passed, qa.Mean, q.result.Output.Confidence = grade.Passed, grade.Mean, grade.Confidence
	q.attributeVerdict(answer, run.Record{QATotal: grade.Mean, Scored: 1})
	return true, nil
}

// deprioritizeAuthor sorts the author's model last, and the other models of its provider just before it.
func deprioritizeAuthor(author string, models []llm.Model) []llm.Model {
	getAuthorAffinity := func(model llm.Model) int {
		switch {
		case model.String() == author:
			return 2
		case strings.HasPrefix(author, model.Provider+"/"):
			return 1
		}
		return 0
	}
	models = slices.Clone(models)
	slices.SortStableFunc(models, func(a, b llm.Model) int { return getAuthorAffinity(a) - getAuthorAffinity(b) })
	return models
}

// attributeVerdict attributes verdict to the answer's writer and, for the first draft, to the agents that ran the
// steps.
func (q *qualityChecker) attributeVerdict(answer draftAnswer, verdict run.Record) {
	if answer.editedBy != "" {
		return
	}
	var contributors []run.Record
	if len(q.executor.outputs) > 1 || q.result.QA.Attempts > 1 {
		contributors = append(contributors, run.Record{Agent: agentAnswerWriter,
			Model: answer.model})
	}
	for _, output := range q.result.Execution.Results {
		worker := run.Record{Agent: output.Agent, Model: output.Model}
		if (q.result.QA.Attempts == 1 || verdict.Scored == 0) && !slices.Contains(contributors, worker) {
			contributors = append(contributors, worker)
		}
	}
	for _, record := range contributors {
		q.verdicts = append(q.verdicts, record.Plus(verdict))
	}
}

// reviewBeforeRelease returns an approval, or a revision with the reviewer's comment. A reviewer's edit replaces
// answer.
func (q *qualityChecker) reviewBeforeRelease(ctx workflow.Context, answer *draftAnswer,
	scored, isReviewerRevision bool) (run.Decision, error) {
	releaseTrigger := q.getReleaseTrigger(scored, isReviewerRevision)
	for edits := 0; releaseTrigger.Reason != ""; edits++ {
		releaseTrigger.Key = fmt.Sprint("release/", q.result.QA.Attempts, "/", edits, "/", answer.text.Ref)
		review := q.escalator.addRequestDetails(execution.ReviewRequest{
			Triggers: []execution.ReviewTrigger{releaseTrigger}, IsRevisable: true,
			OnApprove: "The answer is released as it is.",
			Notes:     "QA assessed " + text.Pluralize(q.result.QA.Attempts, "draft") + "."})
		if feedback := q.result.QA.Feedback; len(feedback) > 0 && answer.editedBy == "" {
			review.Exhibits = append(review.Exhibits,
				payload.Part{Tag: q.pool.getModelTextTag(), Name: "QA feedback", Text: strings.Join(feedback, "\n")})
		}
		exhibit, err := q.pii.buildAnswerExhibit(ctx, answer.text)
		if err != nil {
			return run.Decision{}, err
		}
		review.Exhibits = append(review.Exhibits, exhibit)
		outcome, err := q.reviews.Request(ctx, review)
		decision := outcome.Decision
		if decision.Decision == run.Approve {
			q.attributeVerdict(*answer, run.Record{Accepted: 1})
		} else if !q.status.Envelope.Expired && ctx.Err() == nil {
			q.attributeVerdict(*answer, run.Record{Refused: 1})
		}
		if err != nil || strings.TrimSpace(decision.Text) == "" {
			return decision, err
		}
		answer.text, err = q.pii.scanGeneratedText(ctx, "The reviewer's edit", payload.Text{Body: decision.Text}, false)
		if err != nil {
			return decision, err
		}
		answer.editedBy = decision.Reviewer
		releaseTrigger.Reason = ""
		if outcome.NeedsMultipleApprovals {
			releaseTrigger.Reason = "One reviewer edited the answer, and it needs several approvals."
		}
	}
	return run.Decision{Decision: run.Approve}, nil
}

// getReleaseTrigger returns a trigger with an empty Reason if the answer may be released without review.
func (q *qualityChecker) getReleaseTrigger(scored, isReviewerRevision bool) execution.ReviewTrigger {
	releaseTrigger := execution.ReviewTrigger{Type: "quality", Severity: run.Medium}
	switch confidence := q.result.Output.Confidence; {
	case !scored:
		releaseTrigger.Reason = "QA could not score the answer."
	case !q.result.QA.Passed:
		releaseTrigger.Reason = fmt.Sprintf("The answer failed QA %d times.", q.result.QA.Attempts)
	case confidence < q.config.Thresholds.MinConfidence:
		releaseTrigger.Type, releaseTrigger.Reason = "low confidence",
			fmt.Sprintf("Confidence is %.1f%%, under %.0f%%.", 100*confidence, 100*q.config.Thresholds.MinConfidence)
	case isReviewerRevision:
		releaseTrigger.Reason = "The answer has been revised as a reviewer asked."
	}
	if q.request.ApproveAnswer {
		// As with a requested approval, the priority sets the severity, unless QA's is higher.
		if releaseTrigger.Reason == "" || q.request.Priority.Rank() > releaseTrigger.Severity.Rank() {
			releaseTrigger.Type, releaseTrigger.Severity = "answer approval", q.request.Priority
		}
		releaseTrigger.Reason = strings.TrimSpace(releaseTrigger.Reason +
			" The requester asked for a person to approve the answer.")
	}
	return releaseTrigger
}

// releaseAnswer stores the outputs and the answer in the result, with their placeholders restored.
func (q *qualityChecker) releaseAnswer(ctx workflow.Context, answer draftAnswer) error {
	texts, err := q.pii.restoreTexts(ctx, append(slices.Clone(q.executor.outputs), answer.text))
	if err != nil {
		return err
	}
	// The reviewer decided on the answer alone, and an edit may have removed text that a step's output still has.
	isAnswerOnly := q.request.ApproveAnswer || answer.editedBy != ""
	for i := range q.executor.outputs {
		if !isAnswerOnly || texts[i] == texts[len(q.executor.outputs)] {
			q.result.Execution.Results[i].Content = texts[i]
		}
	}
	output := &q.result.Output
	output.Content, output.Model = texts[len(q.executor.outputs)], answer.model
	if answer.editedBy != "" {
		output.EditedBy, output.Model, output.Confidence = answer.editedBy, "", 0
	}
	return nil
}
