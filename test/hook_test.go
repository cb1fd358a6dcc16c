package test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/temporal/codec"
	"github.com/conclave/conclave/internal/temporal/connection"
	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/worker"
)

// requireHookActive requires that the hook rejects a commit with a secret and accepts a commit without one.
func (r repository) requireHookActive() {
	r.T.Helper()
	r.stageFiles("settings.txt", leakedToken+"\n")
	rejection := r.tryGit("commit", "-m", "leak")
	require.NotZero(r.T, rejection.ExitCode, rejection.Stderr)
	require.Contains(r.T, rejection.Stdout+rejection.Stderr, "settings.txt:1: critical")
	r.stageFiles("settings.txt", time.Now().String()+"\n")
	r.runGit("commit", "-qm", "sound")
}

func (r repository) requireHookInactive() {
	r.T.Helper()
	r.stageFiles("settings.txt", leakedToken+"\n")
	r.runGit("commit", "-qm", "leak")
}

func TestHook(t *testing.T) {
	t.Parallel()
	baseRepo := newRepository(t)

	t.Run("uses the commit's index", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		r.Run("hook", "install").RequireSuccess()
		r.Run("hook", "install").RequireSuccess()
		r.requireHookActive()
		r.commitFiles("other.txt", "one\n")

		r.WriteFile("settings.txt", leakedToken+"\n")
		r.tryGit("commit", "-am", "all").RequireExit(1)
		r.tryGit("commit", "-m", "one path", "settings.txt").RequireExit(1)
		r.runGit("add", "settings.txt")
		r.WriteFile("other.txt", "two\n")
		r.runGit("commit", "-qm", "another path", "other.txt")
		r.runGit("reset", "-q", "--hard")
		r.runGit("commit", "-q", "--allow-empty", "-m", "nothing")

		r.Run("hook", "uninstall").RequireSuccess()
		assert.NoFileExists(t, filepath.Join(r.Dir, ".git/hooks/pre-commit"))
		r.requireHookInactive()
	})

	t.Run("linked worktree", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		r.commitFiles("a.txt", "a\n")
		linked := r.withDirectory(filepath.Join(t.TempDir(), "linked"))
		r.runGit("worktree", "add", "-q", linked.Dir)
		linked.Run("hook", "install").RequireSuccess()
		linked.requireHookActive()
		r.requireHookActive()
	})

	t.Run("chains an existing hook under its original name", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		previous := "#!/usr/bin/env sh\nbasename \"$0\" >>ran\n[ ! -e refuse ]\n"
		r.writeExecutable(".git/hooks/pre-commit", previous)
		r.Run("hook", "install").RequireSuccess()
		r.Run("hook", "install").RequireSuccess()
		r.requireHookActive()
		assert.Equal(t, "pre-commit\npre-commit\n", r.readFile("ran"))
		r.stageFiles("refuse", "")
		r.tryGit("commit", "-m", "refused").RequireExit(1)

		r.Run("hook", "uninstall").RequireSuccess()
		assert.Equal(t, previous, r.readFile(".git/hooks/pre-commit"))
		assert.Contains(t, r.Run("hook", "uninstall").RequireSuccess().Stderr, "not installed")
	})

	t.Run("rejects a global hooks directory", func(t *testing.T) {
		r, shared := baseRepo.newSiblingRepo(t), t.TempDir()
		r = repository{r.WithEnv("GIT_CONFIG_GLOBAL=" + filepath.Join(t.TempDir(), "config"))}
		r.runGit("config", "--global", "core.hooksPath", shared)
		assert.Contains(t, r.Run("hook", "install").RequireExit(2).Stderr, "every repository")
		entries, _ := os.ReadDir(shared)
		assert.Empty(t, entries)
		r.withDirectory(t.TempDir()).Run("hook", "install").RequireExit(2)
	})

	// These cases reproduce the hook managers' file layouts. The live suite runs the real managers.
	t.Run("integrates with the Husky script", func(t *testing.T) {
		for _, script := range []string{"echo mine >ran", "#!/bin/sh\necho mine >ran\nexit 0\n"} {
			r := baseRepo.newSiblingRepo(t)
			r.runGit("config", "core.hooksPath", ".husky/_")
			r.WriteFile(".husky/_/h", "")
			r.writeExecutable(".husky/_/pre-commit", "#!/bin/sh\nsh -e .husky/pre-commit\n")
			r.WriteFile(".husky/pre-commit", script)
			r.Run("hook", "install").RequireSuccess()
			assert.NotContains(t, r.readFile(".husky/pre-commit"), r.Binary, "the team shares this file")
			r.requireHookActive()
			assert.Equal(t, "mine\n", r.readFile("ran"))
			r.Run("hook", "uninstall").RequireSuccess()
			r.requireHookInactive()
		}
	})

	t.Run("integrates with the lefthook local config", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		existingConfig := "# Mine.\npre-commit:\n  commands:\n    lint:\n      run: make lint\n"
		r.WriteFile("lefthook.yml", "")
		r.WriteFile("lefthook-local.yml", existingConfig)
		r.writeExecutable(".git/hooks/pre-commit", "#!/bin/sh\ncall_lefthook run pre-commit\n")
		r.Run("hook", "install").RequireSuccess()
		assert.Contains(t, r.readFile("lefthook-local.yml"), existingConfig+"    conclave:\n      run: ")
		assert.Contains(t, r.readFile(".git/hooks/pre-commit"), "call_lefthook")
		r.Run("hook", "uninstall").RequireSuccess()
		assert.Equal(t, existingConfig, r.readFile("lefthook-local.yml"))
	})

	t.Run("installs as the pre-commit framework's legacy hook", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		r.writeExecutable(".git/hooks/pre-commit",
			"#!/bin/sh\n# File generated by pre-commit\n[ ! -x \"$0.legacy\" ] || \"$0.legacy\"\n")
		r.Run("hook", "install").RequireSuccess()
		r.requireHookActive()
		r.Run("hook", "uninstall").RequireSuccess()
		r.requireHookInactive()
	})
}

// dialTemporal connects a history reader directly to the engine.
func (r repository) dialTemporal() history.Reader {
	engine, err := r.Home.FindEngine(r.NewContext())
	require.NoError(r.T, err)
	reader, err := connection.Dial(r.NewContext(), connection.NewEngineOptions(engine), codec.Codec{}, nil)
	require.NoError(r.T, err)
	r.T.Cleanup(reader.Client.Close)
	return reader
}

func TestOnlyPassingHookRunsArePruned(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	inHook := repository{r.WithEnv("GIT_INDEX_FILE=.git/index")}
	r.stageFiles("a.ts", validScript)
	passed, manualRun := inHook.runCheck(0, "pre-commit"), r.runCheck(0, "pre-commit", "--id", "hook-of-my-own")
	r.stageFiles("a.ts", buggyScript)
	rejection := inHook.runCheck(1, "pre-commit")
	options := worker.Options{Temporal: r.dialTemporal(), Home: r.Home}

	require.NoError(t, worker.PruneExpiredData(r.NewContext(), options, time.Now().AddDate(0, 0, 6)))
	r.Run("show", passed.RunID).RequireSuccess()
	r.WaitUntil("the passing run to be pruned", func() bool {
		require.NoError(t, worker.PruneExpiredData(r.NewContext(), options, time.Now().AddDate(0, 0, 8)))
		return r.Run("show", passed.RunID).ExitCode == 2
	})

	r.Run("show", manualRun.RunID).RequireSuccess()
	r.Run("show", rejection.RunID).RequireExit(1)
}
