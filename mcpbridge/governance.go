package mcpbridge

import (
	"context"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/conclave/conclave/internal/render/markdown"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

// No tool here takes a decision as an argument: a model must not answer its own review.
func (b *Bridge) newGovernanceTools() []server.ServerTool {
	requestReview := newTool(b, toolSpec{name: "request_review", properties: runIDProperty, required: []string{"runId"},
		description: "Ask the user to answer a run's waiting review. You cannot answer it yourself."}, b.requestReview)
	requestReview.Tool.Meta = mcp.NewMetaFromMap(map[string]any{"anthropic/requiresUserInteraction": true})
	return []server.ServerTool{
		newTool(b, toolSpec{
			name:        "govern",
			required:    []string{"userRequest"},
			description: "Have a request planned, checked for compliance, done and quality-checked. It stops for a person on personal data, risk, cost or low confidence. Costs money.",
			properties: mergeProperties(properties{
				"userRequest":           newString(""),
				"userId":                newString(""),
				"priority":              newEnum("", run.Severities()),
				"requiresHumanApproval": newBoolean("A person approves before the work"),
				"approveAnswer":         newBoolean("A person approves the answer before it is released"),
				"deadline":              newString("The longest that a review waits, such as 30m"),
				"metadata":              newObject("May hold priority, maxCost and requiresHumanApproval instead", nil),
			}, materialProperties, startProperties),
		}, func(ctx context.Context, c toolCall, request run.Govern) (any, error) {
			request.ID = c.getString("runId")
			started, err := b.client.Govern(ctx, request)
			return b.followRun(ctx, c, started, err)
		}),
		requestReview,
	}
}

// requestReview is called twice: to send the elicitation request, and with the user's response.
// The response is keyed by review id, so it cannot apply to a later review.
func (b *Bridge) requestReview(ctx context.Context, c toolCall, arguments runArguments) (any, error) {
	envelope, err := b.client.Get(ctx, arguments.RunID)
	if err != nil {
		return nil, err
	}
	review := envelope.Review()
	replyWithMessage := func(message string) (any, error) {
		return buildRunResult(envelope, map[string]any{"message": message, "next": ""})
	}
	if review == nil {
		return replyWithMessage("No review is waiting.")
	}
	fallbackInstructions := "A person must answer it: in a terminal with `conclave approve " + arguments.RunID + "`, or in the page that `conclave ui` opens. Do not run those yourself."
	if review.Signed || !supportsFormElicitation(ctx) {
		return replyWithMessage("This review cannot be answered in this editor. " + fallbackInstructions)
	}
	response := server.ElicitationResponse(c.Params.InputResponses, review.ID)
	if response == nil {
		fullEnvelope, err := b.client.LoadReviews(ctx, envelope)
		if err != nil {
			return nil, err
		}
		return server.NewInputRequestBuilder(review.ID).Elicit(review.ID,
			buildReviewForm(*fullEnvelope.Review())).ToolResult(), nil
	}
	formValues, _ := response.Content.(map[string]any)
	if response.Action != mcp.ElicitationResponseActionAccept {
		return replyWithMessage("The user did not answer, so the review is still waiting. " + fallbackInstructions)
	}
	getField := func(name string) string {
		value, _ := formValues[name].(string)
		return value
	}
	outcome, err := b.client.Decide(ctx, arguments.RunID,
		run.Decision{ReviewID: review.ID, Decision: run.Ruling(getField("decision")),
			ForSession: formValues["forSession"] == true && getField("decision") == string(run.Approve),
			Comment:    getField("comment"), Text: getField("text"), Reviewer: starter.UserName() + " (in the editor)"})
	if err != nil {
		return nil, err
	}
	// The user may have consumed most of the editor's timeout.
	if envelope, err = b.waitForRun(ctx, c, arguments.RunID, maxWaitTimeout/4); err != nil {
		envelope = outcome.Run
	}
	return buildRunResult(envelope, map[string]any{"message": outcome.Message})
}

func supportsFormElicitation(ctx context.Context) bool {
	var capability *mcp.ElicitationCapability
	if request := server.RequestProtocolInfoFromContext(ctx); request != nil && request.ClientCapabilities != nil {
		capability = request.ClientCapabilities.Elicitation
	} else if session, ok := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); ok {
		capability = session.GetClientCapabilities().Elicitation
	}
	// A client that declares no elicitation mode supports forms.
	return capability != nil && (capability.Form != nil || capability.URL == nil)
}

func buildReviewForm(review run.Review) mcp.ElicitationParams {
	fields := properties{"decision": newEnum("", review.Options), "comment": {Type: "string", Title: "Comment"}}
	fields["decision"].Title = "Decision"
	if len(review.SessionRules) > 0 {
		fields["forSession"] = &jsonschema.Schema{Type: "boolean", Title: "Allow the rule for this session, with approve"}
	}
	if slices.Contains(review.Options, run.Revise) {
		fields["text"] = &jsonschema.Schema{Type: "string", Title: "Edited text, with revise"}
	}
	return mcp.ElicitationParams{
		Message:         markdown.FormatReview(review),
		RequestedSchema: newObject("", fields, "decision"),
	}
}
