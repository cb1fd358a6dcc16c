package execution

import (
	"errors"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// simulationTimeout fails a simulation whose caller stops answering.
const simulationTimeout = 24 * time.Hour

var errSimulationTimeout = errors.New(
	"simulation prompts were not answered within the 24h timeout; retry to reopen them")

// simulation is the state of a run whose caller supplies every participant's reply.
type simulation struct {
	pending run.Simulation
	// texts maps a ref to the text that prompts can reference.
	texts   map[string]string
	answers map[string]string
}

// StartSimulation sends every later request to the run's caller instead of a model.
func (c *ModelCaller) StartSimulation(ctx workflow.Context, sources []payload.Source) {
	c.status.isSimulated = true
	c.simulation = &simulation{texts: map[string]string{}, answers: map[string]string{}}
	for _, source := range sources {
		c.simulation.texts[source.Text.Ref] = source.Text.Body
	}
	for _, reply := range c.retry.Replies {
		c.simulation.texts[reply.Text.Ref] = reply.Text.Body
	}
	OnSignal(ctx, run.SignalAnswers, func(answers []run.Answer) {
		for _, answer := range answers {
			isPending := slices.ContainsFunc(c.simulation.pending.Prompts,
				func(p run.Prompt) bool { return p.ID == answer.ID })
			if isPending && c.simulation.answers[answer.ID] == "" {
				c.simulation.answers[answer.ID] = strings.TrimSpace(answer.Text)
			}
		}
	})
}

// simulateCall publishes request as a prompt for the caller, and waits for the answer.
func (c *ModelCaller) simulateCall(ctx workflow.Context, request ModelRequest) (payload.Reply, error) {
	sim := c.simulation
	prompt := run.Prompt{ID: request.Key, Who: request.Participant.Name,
		Schema: request.getReplySchema(request.Participant.Models[0])}
	request.Task += "\n\n" + participants.FormatDateRule(workflow.Now(ctx))
	for _, part := range slices.Concat(c.SharedParts, request.buildPrompt()) {
		prompt.Prompt += part.Render(sim.formatPart(part))
	}
	sim.pending.Prompts = append(sim.pending.Prompts, prompt)
	resume := c.status.MarkWaiting(ctx, &run.Wait{Need: run.NeedAnswers, Simulation: &sim.pending,
		Reason: "Answer each prompt as its seat would, then send the answers with submit_answers."})
	isAnswered, err := AwaitWithTimeout(ctx, "Wait for "+request.Participant.Name, simulationTimeout,
		func() bool { return sim.answers[request.Key] != "" })
	sim.pending.Prompts = slices.DeleteFunc(sim.pending.Prompts, func(p run.Prompt) bool { return p.ID == request.Key })
	if len(sim.pending.Prompts) == 0 {
		sim.pending.Texts = nil
	}
	resume()
	if err == nil && !isAnswered {
		err = errSimulationTimeout
	}
	if err != nil {
		return payload.Reply{}, err
	}
	reply := payload.Reply{Key: c.getRecordKey(request), Model: request.Participant.Models[0].String(),
		Text: payload.Text{Body: sim.answers[request.Key]}}
	err = ExecuteShortActivity(ctx, request.Participant.Name+" · "+request.getKind()+" · simulated",
		payload.ActivityRecordSimulatedReply,
		reply).Get(ctx, &reply)
	sim.texts[reply.Text.Ref] = reply.Text.Body
	return reply, err
}

// maxInlineTextBytes is the size of the longest text that is repeated in each prompt instead of referenced.
const maxInlineTextBytes = 200

// formatPart returns the text of part, or a {{name}} reference to a text that the stage's prompts share.
func (sim *simulation) formatPart(part payload.Part) string {
	if part.Ref == "" {
		return part.Text
	}
	if part.Bytes <= maxInlineTextBytes {
		return part.FormatBody(sim.texts[part.Ref])
	}
	name := "text-" + part.Ref[:6]
	if !slices.ContainsFunc(sim.pending.Texts, func(t run.Attachment) bool { return t.Name == name }) {
		sim.pending.Texts = append(sim.pending.Texts,
			run.Attachment{Name: name, Text: part.FormatBody(sim.texts[part.Ref])})
	}
	return "{{" + name + "}}"
}
