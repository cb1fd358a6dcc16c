package execution

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/llm/replyschema"
	"github.com/conclave/conclave/internal/snapshot"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// ModelRequest is one model request for one participant.
type ModelRequest struct {
	// Key is unique in the run and the same in every execution, such as "ballot/skeptic".
	Key         string
	Participant participants.Participant
	// InputParts holds the input parts that follow the run's shared input.
	InputParts []payload.Part
	Task       string
	// ReplySchema is nil for a plain-text reply. Otherwise the reply is decoded into DecodeTarget.
	ReplySchema  *replyschema.Definition
	DecodeTarget any
	// Format1Schema, if set, replaces ReplySchema for a reply that a format 1 release recorded.
	Format1Schema *replyschema.Definition
	// RawSchema replaces ReplySchema when the caller validates the JSON reply itself.
	RawSchema json.RawMessage
	// Validate, if set, validates a decoded reply beyond its schema.
	Validate func() error
	// Snapshot, if set, lets the model read that project with tools before it answers.
	Snapshot *snapshot.Ref
	// MaxTurns bounds the replies of the tool loop, its answer included. 0 means DefaultMaxTurns.
	MaxTurns int
	// HasCitations asks the answer of a tool loop for citations, which code checks and adds to the envelope.
	HasCitations bool

	loop *toolLoop
	// isCorrection is set on the request that follows an invalid reply.
	isCorrection bool
	// plannedCall is the request's entry in the budget forecast, or nil.
	plannedCall *routing.Call
}

// InvalidReplyError reports a reply that still failed validation after a retry that included the validation error.
type InvalidReplyError struct{ cause error }

func (e InvalidReplyError) Error() string { return "reply failed validation twice: " + e.cause.Error() }

// Call is the entry point for every model call. It reuses replies that a previous
// execution recorded, and retries once when a reply fails validation.
func (c *ModelCaller) Call(ctx workflow.Context, request ModelRequest) (payload.Reply, error) {
	if request.Snapshot == nil || c.simulation != nil {
		return c.callAndValidate(ctx, request, c.callWithFailover)
	}
	request.loop = c.newToolLoop(request)
	reply, err := c.callAndValidate(ctx, request, c.runToolLoop)
	if err == nil {
		reply.ToolCalls = request.loop.calls
		c.recordCitations(request, reply.Citations)
	}
	return reply, err
}

// callAndValidate gets the first reply from getReply, unless it is recorded.
func (c *ModelCaller) callAndValidate(ctx workflow.Context, request ModelRequest,
	getReply func(workflow.Context, ModelRequest) (payload.Reply, error)) (payload.Reply, error) {
	reply, isRecorded := c.findRecordedReply(request)
	var err error
	if !isRecorded {
		if reply, err = getReply(ctx, request); err != nil {
			return reply, err
		}
	}
	validationErr := request.decodeReply(reply)
	if validationErr == nil {
		return reply, nil
	}
	retryRequest := request
	retryRequest.Key, retryRequest.isCorrection = request.Key+"/again", true
	retryRequest.Task += fmt.Sprintf("\n\nYour last reply could not be used: %s. Reply again, with the JSON alone.",
		validationErr)
	reply, isRecorded = c.findRecordedReply(retryRequest)
	// A resumed run reuses a recorded invalid reply as an abstention, unless the run failed in this stage.
	if !isRecorded || request.decodeReply(reply) != nil && c.retry.PreviousEnvelope.Status == run.Failed &&
		c.status.Envelope.Stage == c.retry.PreviousEnvelope.Stage {
		if reply, err = c.callWithFailover(ctx, retryRequest); err != nil {
			return reply, err
		}
	}
	if validationErr := request.decodeReply(reply); validationErr != nil {
		return reply, InvalidReplyError{validationErr}
	}
	return reply, nil
}

func (request ModelRequest) decodeReply(reply payload.Reply) error {
	if request.loop != nil && reply.Text.Body == "" {
		return errors.New("the reply holds no answer")
	}
	if request.ReplySchema == nil {
		return nil
	}
	read := request.ReplySchema.Read
	if reply.Version == 0 {
		read = cmp.Or(request.Format1Schema, request.ReplySchema).ReadLast
	}
	if err := read(reply.Text.Body, request.DecodeTarget); err != nil || request.Validate == nil {
		return err
	}
	return request.Validate()
}

func (request ModelRequest) getReplySchema(model llm.Model) json.RawMessage {
	switch {
	case request.ReplySchema == nil:
		return request.RawSchema
	case isFormat1Model(model):
		return request.ReplySchema.BuildSchema(request.getKind())
	case model.Local:
		return request.ReplySchema.BuildLocalSchema(request.getKind())
	}
	return request.ReplySchema.BuildCompactSchema(request.getKind())
}

// getKind returns the first segment of the key, such as "ballot".
func (request ModelRequest) getKind() string {
	name, _, _ := strings.Cut(request.Key, "/")
	return name
}

func (request ModelRequest) buildPrompt() []payload.Part {
	instruction := strings.TrimSpace(request.Participant.PersonaPrompt + "\n\n" + request.Task + "\n\n" +
		participants.FormatLanguageRule(request.Participant.Language))
	return append(slices.Clone(request.InputParts), payload.Part{Text: instruction})
}

// getRecordKey appends a digest of the input parts to the request's key, so that a retry never reuses a
// reply to different input. Instructions and models are not part of the digest.
func (c *ModelCaller) getRecordKey(request ModelRequest) string {
	var read []byte
	for _, part := range slices.Concat(c.SharedParts, request.InputParts) {
		read = fmt.Appendf(read, "%q%q%q", part.Name, part.Ref, part.Text)
	}
	if request.Snapshot != nil {
		read = append(read, request.Snapshot.Key...)
	}
	sum := sha256.Sum256(read)
	return fmt.Sprintf("%s@%x", request.Key, sum[:6])
}

func (c *ModelCaller) findRecordedReply(request ModelRequest) (payload.Reply, bool) {
	if len(c.retry.Replies) == 0 {
		return payload.Reply{}, false // Skips hashing the input.
	}
	return c.retry.findReply(c.getRecordKey(request))
}
