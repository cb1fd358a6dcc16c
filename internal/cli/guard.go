package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/editors"
	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/internal/guard"
	"github.com/conclave/conclave/internal/guard/rules"
	"github.com/conclave/conclave/internal/guard/shell"
	"github.com/conclave/conclave/internal/render/markdown"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

func (a *app) newGuardCommand() *cobra.Command {
	command := &cobra.Command{Use: "guard", Short: "Hold a coding agent's dangerous actions until a person approves",
		Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error { return command.Help() }}
	command.Long = command.Short + ".\n\nIt catches mistakes, and is not a sandbox.\n\nEditors: " +
		strings.Join(editors.ListHookNames(), ", ") + "."
	command.AddCommand(a.newGuardInstallCommand(), a.newGuardUninstallCommand(), a.newGuardTestCommand(),
		a.newGuardRulesCommand(), a.newGuardHookCommand())
	return command
}

func (a *app) newGuardInstallCommand() *cobra.Command {
	var printOnly, project bool
	command := a.newCommand("install EDITOR", "Add the guard to an editor's pre-tool hooks", cobra.MinimumNArgs(1),
		func(_ context.Context, _ *starter.Client, args []string) error {
			// An invalid config would make the hook deny every call.
			settings, err := config.Read(a.home, ".")
			if err != nil {
				return err
			}
			plan, err := editors.NewHookPlan(strings.Join(args, " "), a.newEditorOptions(settings, project))
			if err != nil {
				return run.Invalid("%v", err)
			}
			return a.applyEditorPlan(plan, "Conclave's guard", printOnly)
		})
	addInstallFlags(command, &printOnly, &project)
	return command
}

func (a *app) newGuardUninstallCommand() *cobra.Command {
	project := false
	command := a.newCommand("uninstall EDITOR", "Remove the guard from an editor's hooks", cobra.MinimumNArgs(1),
		func(_ context.Context, _ *starter.Client, args []string) error {
			// The guard must be removable while the config is invalid.
			settings, err := config.Read(a.home, ".")
			if project && settings.Project.Root == "" {
				return err
			}
			options := editors.Options{Project: project, ProjectDir: settings.Project.Root}
			plan, err := editors.NewHookRemovalPlan(strings.Join(args, " "), options)
			if err != nil {
				return run.Invalid("%v", err)
			}
			changed, err := plan.Apply()
			switch {
			case err != nil:
				return run.Invalid("%v", err)
			case changed:
				a.printNotice("Removed Conclave's guard from %s. Restart %s.", plan.Path, plan.Editor)
			default:
				a.printNotice("Conclave's guard is not in %s.", plan.Path)
			}
			return nil
		})
	command.Flags().BoolVar(&project, "project", false, "change the project's config rather than the user's")
	return command
}

func (a *app) newGuardTestCommand() *cobra.Command {
	isPowerShell := false
	command := a.newCommand("test COMMAND", "Show the guard's decision on a shell command, without running it",
		cobra.MinimumNArgs(1), func(ctx context.Context, _ *starter.Client, args []string) (err error) {
			call := guard.Call{Tool: "Bash", Script: shell.JoinArgs(args)}
			if call.Script == "-" {
				if call.Script, err = a.readTextArgs(args); err != nil {
					return err
				}
			}
			if isPowerShell {
				call.Tool, call.Dialect = "PowerShell", shell.PowerShell
			}
			if call.Dir, err = os.Getwd(); err != nil {
				return err
			}
			evaluation, err := evaluateCall(ctx, a.home, call, call.Dir)
			if err != nil {
				return err
			}
			a.printConfigWarnings(evaluation.settings)
			verdict := evaluation.verdict
			if a.jsonOutput {
				return a.printJSON(verdict)
			}
			lines := []string{string(verdict.Decision)}
			for _, match := range verdict.Matches {
				lines = append(lines, fmt.Sprintf("  %s (%s): %s", match.Rule, match.Severity, match.Describe()))
			}
			_, err = fmt.Fprintln(a.stdout, text.StripControlCharacters(strings.Join(lines, "\n")))
			return err
		})
	command.Example = `  conclave guard test 'git push --force origin main'`
	command.Flags().BoolVar(&isPowerShell, "powershell", false, "read COMMAND as PowerShell")
	return a.addJSONFlag(command)
}

func (a *app) newGuardRulesCommand() *cobra.Command {
	return a.addJSONFlag(a.newCommand("rules", "List the guard's rules that apply here", cobra.NoArgs,
		func(_ context.Context, _ *starter.Client, _ []string) error {
			settings, err := config.Read(a.home, ".")
			if err != nil {
				return err
			}
			a.printConfigWarnings(settings)
			policy := settings.Config.Guard
			var rows [][]string
			for _, rule := range policy.ListRules() {
				rows = append(rows, []string{text.EscapeMarkdown(rule.ID), string(rule.Decision), string(rule.Severity),
					rule.Source, text.EscapeMarkdown(rule.Reason)})
			}
			return a.printResult(struct {
				Rules []rules.Rule   `json:"rules"`
				Allow rules.Selector `json:"allow"`
			}{policy.ListRules(), policy.Allow},
				markdown.FormatTable([]string{"Rule", "Decision", "Severity", "Source", "Reason"}, rows))
		}))
}

func (a *app) printConfigWarnings(settings config.Settings) {
	for _, warning := range settings.ListWarnings() {
		a.printNotice("%s", warning)
	}
}

// callEvaluation is a verdict, and the settings that it was reached with.
type callEvaluation struct {
	verdict  guard.Verdict
	settings config.Settings
}

// evaluateCall applies the rules of the project in workspaceDir, even if the agent has left that directory.
func evaluateCall(
	ctx context.Context, home datadir.Home, call guard.Call, workspaceDir string,
) (callEvaluation, error) {
	// The agent may have deleted the directory.
	for !shell.IsDirectory(workspaceDir) && workspaceDir != filepath.Dir(workspaceDir) {
		workspaceDir = filepath.Dir(workspaceDir)
	}
	settings, err := config.Read(home, workspaceDir)
	if err != nil {
		return callEvaluation{}, err
	}
	userHome, _ := os.UserHomeDir() // Without one, a path under ~ is unknown, and its deletion is reviewed.
	executable, _ := os.Executable()
	environment := guard.Environment{ProjectRoot: settings.Project.Root, HomeDir: userHome, TempDir: os.TempDir(),
		DataDir: home.Dir, Executable: executable, HookFiles: editors.ListHookFiles(os.Getenv), Getenv: os.Getenv,
		RunGit: git.Repo{Dir: settings.Project.Root, Environ: git.GetProcessEnviron()}.RunGit}
	return callEvaluation{guard.Evaluate(ctx, call, settings.Config.Guard, environment), settings}, nil
}
