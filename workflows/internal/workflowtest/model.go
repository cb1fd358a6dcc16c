package workflowtest

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"go.temporal.io/sdk/temporal"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/run"
)

// Response is the outcome of a mocked model call. The zero value is a valid reply that costs nothing.
type Response struct {
	// Text defaults to generated prose, or to an instance of the call's schema, as in fakeprovider.GenerateText.
	Text    string
	CostUSD float64
	// ErrorType, if set, fails the call without retries. It is an llm.Fault or one of payload's error types.
	ErrorType string
}

// NewModel returns a remote model whose output costs $1 per 1,000 tokens, and whose input is free.
func NewModel(provider string) llm.Model {
	return llm.Model{Provider: provider, ID: "model", InitialOutputTokens: 1000, HasNoReasoning: true,
		Price: &llm.Price{Output: 1000}}
}

// NewParticipant returns a participant with one NewModel for each provider, in failover order.
func NewParticipant(id string, providers ...string) participants.Participant {
	participant := participants.Participant{ID: id, Name: id}
	for _, provider := range providers {
		participant.Models = append(participant.Models, NewModel(provider))
	}
	return participant
}

// NewText returns body as an activity would store it.
func NewText(body string) payload.Text {
	return payload.Text{Ref: run.Digest(body)[:24], Body: body, Tokens: llm.EstimateTokens(body)}
}

// ListCalls returns the model calls whose key starts with keyPrefix, in order of arrival.
func (e *Environment) ListCalls(keyPrefix string) []payload.Call {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(e.calls),
		func(call payload.Call) bool { return !strings.HasPrefix(call.Key, keyPrefix) })
}

func (e *Environment) callModel(call payload.Call) (payload.Reply, error) {
	e.mu.Lock()
	generated := fakeprovider.Call{Index: len(e.calls)}
	e.calls = append(e.calls, call)
	e.mu.Unlock()
	var response Response
	if e.HandleCall != nil {
		response = e.HandleCall(call)
	}
	usage := run.NoUsage().Plus(run.Usage{Calls: 1, KnownCostUSD: response.CostUSD})
	if response.ErrorType != "" {
		return payload.Reply{}, temporal.NewNonRetryableApplicationError(call.Model.Provider+": "+response.ErrorType,
			response.ErrorType, nil, payload.Progress{Usage: usage, Failures: 1})
	}
	if call.Schema != nil {
		generated.Schema = call.Schema.JSON
	}
	reply := payload.Reply{Key: call.Key, Model: call.Model.String(), Local: call.Model.Local, Usage: usage,
		Text: NewText(cmp.Or(response.Text, fakeprovider.GenerateText(generated))), Version: payload.ReplyVersion}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.replies = append(e.replies, reply)
	return reply, nil
}

// prepareDeliberation plans request with the default config and one provider, which receives no model call.
func prepareDeliberation(ctx context.Context, request run.Deliberation) (payload.PreparedDeliberation, error) {
	server := fakeprovider.New()
	defer server.Close()
	settings := config.Settings{Providers: []llm.Provider{server.Provider("openai")}}
	planned, err := routing.PlanDeliberation(ctx, settings, &request)
	if err != nil {
		return payload.PreparedDeliberation{}, temporal.NewNonRetryableApplicationError(err.Error(), "", nil)
	}
	return payload.PreparedDeliberation{Plan: planned, Tasks: participants.GetTasks(planned.AnswerWords),
		Sources: []payload.Source{{Tag: payload.TagQuestion, Text: NewText(request.Question)}},
		Options: request.Options, Criteria: request.Criteria}, nil
}
