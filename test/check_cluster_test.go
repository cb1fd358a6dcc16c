package test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/testutil/harness"
)

// getClusterVariables returns the TEMPORAL_* variables that make a client treat cluster's engine as a remote cluster.
func getClusterVariables(t *testing.T, cluster *harness.TestEnv) []string {
	skipUnlessInstalled(t, "sh")
	variables := cluster.StartProcess("", "sh", "-c", `eval "$("$0" env)"; env | grep ^TEMPORAL_`,
		cluster.Binary).WaitForExit().RequireSuccess().Stdout
	return strings.Split(strings.TrimSpace(variables), "\n")
}

func TestClusterChecksRequireSharedFiles(t *testing.T) {
	t.Parallel()
	cluster, r := harness.New(t), newRepository(t)
	r = repository{r.WithEnv(getClusterVariables(t, cluster)...)}
	r.stageFiles("a.ts", buggyScript)
	r.WriteFile("a.ts", validScript)

	r.WriteConfig("workersShareFiles: true\n")
	assert.Len(t, r.runCheck(1, "pre-commit", "--id", "shared").listBlockingFindings(), 1)
	assert.NoFileExists(t, r.Home.DatabasePath())

	r.WriteConfig("")
	assert.Len(t, r.runCheck(1, "pre-commit", "--id", "private").listBlockingFindings(), 1)

	listed := cluster.Run("runs").RequireSuccess().Stdout
	assert.Contains(t, listed, "shared")
	assert.NotContains(t, listed, "private")
}
