package execution

import (
	"cmp"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
)

const (
	// DefaultMaxTurns is the number of replies in a tool loop, its answer included.
	DefaultMaxTurns = 8
	// maxRepeatedTurns is the number of turns that only repeat earlier calls, after which the model must answer.
	maxRepeatedTurns = 2
)

// toolLoop is the state of one request's tool loop.
type toolLoop struct {
	payload.ToolLoop
	calls         []payload.ToolCallRecord
	repeatedCount int
}

// newToolLoop returns a loop that has the turns that earlier executions finished.
func (c *ModelCaller) newToolLoop(request ModelRequest) *toolLoop {
	loop := &toolLoop{ToolLoop: payload.ToolLoop{Snapshot: *request.Snapshot, HasCitations: request.HasCitations,
		MaxTurns: cmp.Or(request.MaxTurns, DefaultMaxTurns), AddedTokens: routing.ToolInstructionTokens}}
	for key := c.getRecordKey(request); ; {
		reply, isRecorded := c.retry.findReply(payload.FormatTurnKey(key, len(loop.TurnKeys)))
		if !isRecorded {
			return loop
		}
		loop.addTurn(reply.Turn)
	}
}

func (l *toolLoop) addTurn(turn *payload.Turn) {
	l.TurnKeys, l.calls = append(l.TurnKeys, turn.Key), append(l.calls, turn.Calls...)
	l.AddedTokens += turn.Tokens
	if turn.IsRepeat {
		l.repeatedCount++
	}
}

// runToolLoop makes one call for each turn, until the model answers. The activity runs the turn's tools.
func (c *ModelCaller) runToolLoop(ctx workflow.Context, request ModelRequest) (payload.Reply, error) {
	loop, forecast := request.loop, &c.budget.Forecast
	var answerCall *routing.Call
	defer func() { forecast.RemoveCall(request.plannedCall); forecast.RemoveCall(answerCall) }()
	for {
		// The forecast gets this turn at its real size, and the answer that must remain affordable after it.
		model := request.Participant.Models[0]
		call, _ := c.buildCall(request, model, "")
		forecast.RemoveCall(request.plannedCall)
		forecast.RemoveCall(answerCall)
		request.plannedCall = forecast.AddTurn(request.plannedCall, model, call.EstimateInputTokens())
		loop.Mode = payload.TurnLast
		if len(loop.TurnKeys) < loop.MaxTurns-1 && loop.repeatedCount < maxRepeatedTurns {
			answerCall = forecast.AddTurn(request.plannedCall, model,
				call.EstimateInputTokens()+routing.MaxTurnResultTokens)
			if call.MaxRequestCostUSD == 0 || c.waitUntilForecastFits(ctx) {
				loop.Mode = payload.TurnOpen
			} else if forecast.RemoveCall(answerCall); ctx.Err() == nil {
				c.status.AddWarning("%s had to answer after %s with tools, to fit the maximum cost.",
					request.Participant.Name, text.Pluralize(len(loop.TurnKeys), "turn"))
			}
		}
		reply, err := c.callWithFailover(ctx, request)
		if err != nil || reply.Turn == nil {
			return reply, err
		}
		loop.addTurn(reply.Turn)
		// After a failover the loop stays on that model, which now has the cache and the reasoning.
		index := slices.IndexFunc(request.Participant.Models,
			func(m llm.Model) bool { return m.String() == reply.Model })
		request.Participant.Models = request.Participant.Models[max(index, 0):]
	}
}

// waitUntilForecastFits reports whether the budget covers every pending call. Running calls release most of their
// reservations, so it waits for them before it returns false.
func (c *ModelCaller) waitUntilForecastFits(ctx workflow.Context) bool {
	budget := c.budget
	isAffordable := func() bool {
		return budget.Forecast.GetRequiredCost() <= budget.GetAvailableUSD()+budget.hedgeReservedUSD+costTolerance
	}
	return workflow.Await(ctx, func() bool { return budget.reservationCount == 0 || isAffordable() }) == nil &&
		isAffordable()
}

// recordCitations adds an answer's citations to the envelope, and warns of an answer that read nothing.
func (c *ModelCaller) recordCitations(request ModelRequest, citations *payload.Citations) {
	if citations == nil {
		return
	}
	if !slices.ContainsFunc(request.loop.calls, func(call payload.ToolCallRecord) bool { return call.Error == "" }) {
		c.status.AddWarning("%s answered without reading the project in %q.", request.Participant.Name,
			c.status.Envelope.Stage)
	}
	for _, citation := range citations.List {
		citation.Who, citation.Stage = request.Participant.Name, c.status.Envelope.Stage
		c.status.Envelope.Citations = append(c.status.Envelope.Citations, citation)
	}
	if citations.OmittedCount > 0 {
		c.status.AddWarning("%s exceeded the citation limit, and the last %d were not checked.", request.Participant.Name,
			citations.OmittedCount)
	}
}
