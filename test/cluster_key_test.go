package test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/temporal/codec"
	"github.com/conclave/conclave/internal/testutil/harness"
)

func TestCallerWithoutCodecKeySendsNothing(t *testing.T) {
	t.Parallel()
	const marker = "quokka-marmalade"
	key := strings.Repeat("A", 43) + "="
	cluster := harness.New(t, "openai")
	cluster.WriteConfig("codecKeyFile: " + cluster.WriteFile("codec.key", key))
	caller := harness.New(t).WithEnv(getClusterVariables(t, cluster)...)
	cluster.WaitUntil("the worker to poll", func() bool { return caller.NewClient().Ping(caller.NewContext()) == nil })

	for _, command := range []string{"council", "govern"} {
		assert.Contains(t, caller.Run(command, marker).RequireExit(2).Stderr, codec.KeyVariable)
	}
	caller.WithEnv(codec.KeyVariable+"="+key).RunJSON(0, "council", marker, "--fast")
	assert.Empty(t, cluster.SearchHomeFiles(marker))
}
