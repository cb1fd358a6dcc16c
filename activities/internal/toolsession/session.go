// Package toolsession suspends a tool while the workflow makes the model call that the tool requested.
package toolsession

import (
	"context"
	"sync"
	"time"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// suspendedSessionTTL is how long a suspended tool session stays in memory while it waits for a model response.
const suspendedSessionTTL = 20 * time.Minute

// Registry holds the running tools. A tool that requests a model call is suspended between two activities
// while the workflow makes the call, so that it does not compile, test and write again for every response. A lost
// session, as after a restart, starts again and receives the recorded responses.
type Registry struct {
	mu         sync.Mutex
	byKey      map[string]*Session
	goroutines sync.WaitGroup
}

// Session is one running tool.
type Session struct {
	cancel      context.CancelFunc
	expiryTimer *time.Timer

	requests chan *ModelRequest
	// pendingRequest is the request that has been received from requests and has no response yet.
	pendingRequest *ModelRequest
	requestCount   int

	done chan struct{}
	// reply and err are valid once done is closed.
	reply payload.ToolReply
	err   error
}

// ModelRequest is a tool's request to a model. SequenceNumber counts from 1 in each session.
type ModelRequest struct {
	Prompt, Schema string
	SequenceNumber int
	response       chan string
}

// Resume returns the suspended session for key, or starts a new one.
func (r *Registry) Resume(key string,
	runTool func(context.Context, toolkit.Model) (payload.ToolReply, error)) *Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	// A session that is not suspended belongs to an abandoned activity, or is about to expire.
	if session := r.byKey[key]; session != nil && session.expiryTimer != nil && session.expiryTimer.Stop() {
		session.expiryTimer = nil
		return session
	} else if session != nil {
		session.cancel()
	}
	sessionCtx, stop := context.WithCancel(context.Background())
	session := &Session{cancel: stop, requests: make(chan *ModelRequest), done: make(chan struct{})}
	if r.byKey == nil {
		r.byKey = map[string]*Session{}
	}
	r.byKey[key] = session
	r.goroutines.Go(func() {
		defer close(session.done)
		session.reply, session.err = runTool(sessionCtx, session)
	})
	return session
}

// Suspend keeps session for the next Resume, for at most suspendedSessionTTL.
func (r *Registry) Suspend(key string, session *Session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	session.expiryTimer = time.AfterFunc(suspendedSessionTTL, func() { r.Remove(key, session) })
}

// Remove cancels session and forgets it.
func (r *Registry) Remove(key string, session *Session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	session.cancel()
	if r.byKey[key] == session {
		delete(r.byKey, key)
	}
}

// Close cancels every session, and waits for their tools to return.
func (r *Registry) Close() {
	r.mu.Lock()
	for _, session := range r.byKey {
		session.cancel()
	}
	r.mu.Unlock()
	r.goroutines.Wait()
}

// Complete implements toolkit.Model.
func (session *Session) Complete(ctx context.Context, prompt, schema string) (string, error) {
	request := &ModelRequest{Prompt: prompt, Schema: schema, response: make(chan string, 1)}
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case session.requests <- request:
	}
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case response := <-request.response:
		// A reply without JSON is returned unchanged, so that the tool rejects it and retries.
		if extracted, err := llm.ExtractJSON(response); schema != "" && err == nil {
			return extracted, nil
		}
		return response, nil
	}
}

// WaitForRequest returns the pending model request or, if the tool has finished, its reply and error.
func (session *Session) WaitForRequest(ctx context.Context) (*ModelRequest, payload.ToolReply, error) {
	if session.pendingRequest != nil {
		return session.pendingRequest, payload.ToolReply{}, nil
	}
	select {
	case session.pendingRequest = <-session.requests:
		session.requestCount++
		session.pendingRequest.SequenceNumber = session.requestCount
		return session.pendingRequest, payload.ToolReply{}, nil
	case <-ctx.Done():
		// Wait for the tool: its error indicates whether the call was sent, and attempts must not overlap.
		session.cancel()
		<-session.done
	case <-session.done:
	}
	return nil, session.reply, session.err
}

// SendResponse answers the pending request.
func (session *Session) SendResponse(text string) {
	session.pendingRequest.response <- text
	session.pendingRequest = nil
}
