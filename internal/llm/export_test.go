package llm

import (
	"testing"
	"time"
)

// SetIdleTimeout sets the stream idle timeouts for the duration of one test.
func SetIdleTimeout(t *testing.T, limit time.Duration) {
	remote, local := remoteIdleTimeout, localIdleTimeout
	remoteIdleTimeout, localIdleTimeout = limit, limit
	t.Cleanup(func() { remoteIdleTimeout, localIdleTimeout = remote, local })
}

var ReplaceRetiredModels = replaceRetiredModels

// These functions parse addresses and open no connections.
var (
	NormalizeBaseURL = normalizeBaseURL
	IsLoopback       = isLoopback
)
