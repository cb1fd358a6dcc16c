package test

import (
	"testing"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
)

// responseScript maps schema names to response handlers. The default for "plan" is singleStepPlan.
type responseScript map[string]func(fakeprovider.Call) fakeprovider.Response

func (s responseScript) respond(call fakeprovider.Call) fakeprovider.Response {
	if respond, ok := s[call.SchemaName]; ok {
		return respond(call)
	}
	if call.SchemaName == "plan" {
		return fakeprovider.Response{Text: singleStepPlan}
	}
	return fakeprovider.Response{}
}

func respondWithText(text string) func(fakeprovider.Call) fakeprovider.Response {
	return func(fakeprovider.Call) fakeprovider.Response { return fakeprovider.Response{Text: text} }
}

func respondWithStatus(status int) func(fakeprovider.Call) fakeprovider.Response {
	return func(fakeprovider.Call) fakeprovider.Response { return fakeprovider.Response{Status: status} }
}

// newScriptedEnv marks t as parallel and creates its environment. Hedging is disabled, so call counts are deterministic.
func newScriptedEnv(t *testing.T, s responseScript, providers ...string) *harness.TestEnv {
	t.Parallel()
	env := harness.New(t, providers...)
	env.WriteConfig("hedge: false\n")
	env.Models.Handle(s.respond)
	return env
}

// blockUntilClosed returns a handler whose response blocks until release is closed.
func blockUntilClosed(release <-chan struct{}) func(fakeprovider.Call) fakeprovider.Response {
	return func(fakeprovider.Call) fakeprovider.Response { return fakeprovider.Response{BlockUntil: release} }
}
