package activities

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/checks/plan"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

func TestRunCommandStartsOncePerItem(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	a, _, _ := newActivities(t)
	tools, stop := NewTools(a)
	defer stop()
	settingsID := a.settingsStore.Put(
		config.PutSettingsRequest{Settings: config.Settings{Environ: datadir.GetChildEnviron()}},
	)
	call := payload.StepCall{ToolContext: payload.ToolContext{SettingsID: settingsID, Project: t.TempDir()},
		Step: plan.Step{Spec: run.SequenceStep{Name: "step", Run: run.Command{"git", "version"}}}}

	// Each call stands for an execution that has no record of the earlier ones.
	_, firstErr := executeActivity(t, tools.RunCommand, call)
	_, repeatErr := executeActivity(t, tools.RunCommand, call)
	call.ItemID = "item"
	_, itemErr := executeActivity(t, tools.RunCommand, call)

	assert.NoError(t, firstErr)
	assert.ErrorContains(t, repeatErr, "an earlier execution started the program")
	assert.NoError(t, itemErr)
}

func TestPlanSequenceRefusesCommandWithoutCallerSettings(t *testing.T) {
	a, _, _ := newActivities(t)
	tools, stop := NewTools(a)
	defer stop()
	a.settingsStore.Put(config.PutSettingsRequest{Default: true})

	_, err := executeActivity(t, tools.PlanSequence, run.SequenceRequest{
		Steps: []run.SequenceStep{{Name: "step", Run: run.Command{"git", "version"}}},
		Scope: run.Scope{Unconfined: true}, Common: run.Common{ProjectPath: t.TempDir()}})

	assert.ErrorContains(t, err, "run is allowed only")
}
