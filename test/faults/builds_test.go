//go:build live && linux

package faults

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/testutil/harness"
)

const modulePath = "github.com/conclave/conclave"

// withBinary returns a copy of env that runs binary.
func withBinary(env *harness.TestEnv, binary string) *harness.TestEnv {
	other := env.WithEnv()
	other.Binary = binary
	return other
}

// TestPackages builds from a fresh clone of the last commit.
func TestPackages(t *testing.T) {
	clone := t.TempDir()
	runProgram(t, clone, nil, "git", "clone", "--quiet", "file://"+harness.GetRepoRoot(), ".")

	t.Run("archive", func(t *testing.T) {
		runProgram(t, clone, nil, "go", "run", "./tools/release", "v1.2.3", "--target", runtime.GOOS+"/"+runtime.GOARCH)
		name := "conclave_1.2.3_linux_" + runtime.GOARCH + ".tar.gz"
		archive, unpacked := filepath.Join(clone, "dist", name), t.TempDir()
		assert.Equal(
			t,
			fmt.Sprintf("%x  %s\n", sha256.Sum256(readFile(t, archive)), name),
			string(readFile(t, filepath.Join(clone, "dist", "conclave_1.2.3_checksums.txt"))),
		)
		runProgram(t, unpacked, nil, "tar", "-xzf", archive, "--strip-components=1")
		env := withBinary(newTestEnv(t, ""), filepath.Join(unpacked, "conclave"))
		assert.Contains(t, env.Run("--version").RequireSuccess().Stdout, "1.2.3")
		assert.Equal(t, 13, env.RunJSON(0, "council", question).Usage.Calls)
	})

	t.Run("go install", func(t *testing.T) {
		bin := t.TempDir()
		runProgram(t, clone, []string{"GOBIN=" + bin}, "go", "install", ".")
		assert.Equal(
			t,
			13,
			withBinary(newTestEnv(t, ""), filepath.Join(bin, "conclave")).RunJSON(0, "council", question).Usage.Calls,
		)
	})

	t.Run("another module", func(t *testing.T) {
		env := newTestEnv(t, "")
		env.WriteFile(
			"go.mod",
			fmt.Sprintf(
				"module example.com/caller\n\ngo %s\n\nrequire %s v0.0.0\n\nreplace %[2]s => %q\n",
				strings.TrimPrefix(runtime.Version(), "go"),
				modulePath,
				harness.GetRepoRoot(),
			),
		)
		env.WriteFile("go.sum", string(readFile(t, filepath.Join(harness.GetRepoRoot(), "go.sum"))))
		env.WriteFile("main.go", callerSource)
		runProgram(t, env.Dir, nil, "go", "build", "-mod=mod", "-o", "caller", ".")
		assert.Equal(
			t,
			"completed 6\n",
			env.WithEnv(
				"CONCLAVE_BINARY="+env.Binary,
			).StartProcess(
				"",
				filepath.Join(env.Dir, "caller"),
			).WaitForExit().RequireSuccess().Stdout,
		)
	})
}

const callerSource = `package main

import (
	"context"
	"fmt"

	"` + modulePath + `/run"
	"` + modulePath + `/starter"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	ctx, client := context.Background(), must(starter.New(starter.Options{}))
	defer client.Close()
	started := must(client.Deliberate(ctx, run.Deliberation{Question: "` + question + `"}))
	done := must(client.Wait(ctx, started.RunID, nil))
	fmt.Println(done.Status, len(must(run.ResultOf[run.CouncilResult](done)).AdvisorResponses))
}
`
