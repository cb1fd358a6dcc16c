package toolsession

import (
	"context"
	"encoding/json"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// echoModelReply is a tool that returns the reply to its one model request.
func echoModelReply(ctx context.Context, model toolkit.Model) (reply payload.ToolReply, err error) {
	response, err := model.Complete(ctx, "prompt", "{}")
	reply.Output.Data = json.RawMessage(response)
	return reply, err
}

func startSession(t *testing.T) (*Registry, *Session) {
	registry := &Registry{}
	t.Cleanup(registry.Close)
	session := registry.Resume("key", echoModelReply)
	request, _, err := session.WaitForRequest(t.Context())
	require.NoError(t, err)
	require.Equal(t, 1, request.SequenceNumber)
	return registry, session
}

func TestSuspendedSessionResumes(t *testing.T) {
	registry, session := startSession(t)
	registry.Suspend("key", session)

	require.Same(t, session, registry.Resume("key", echoModelReply))
	session.SendResponse(`Here it is: {"ok":true}`)
	request, reply, err := session.WaitForRequest(t.Context())

	require.NoError(t, err)
	assert.Nil(t, request)
	assert.JSONEq(t, `{"ok":true}`, string(reply.Output.Data))
}

func TestAbandonedSessionIsReplaced(t *testing.T) {
	registry, session := startSession(t)

	assert.NotSame(t, session, registry.Resume("key", echoModelReply))
	<-session.done
	assert.ErrorIs(t, session.err, context.Canceled)
}

func TestSuspendedSessionExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		registry, session := startSession(t)
		registry.Suspend("key", session)

		<-session.done

		assert.ErrorIs(t, session.err, context.Canceled)
		synctest.Wait()
		assert.Empty(t, registry.byKey)
	})
}
