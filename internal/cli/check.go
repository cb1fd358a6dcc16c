package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/conclave/conclave/internal/checks/gate"
	"github.com/conclave/conclave/internal/checks/githook"
	"github.com/conclave/conclave/internal/checks/intent"
	"github.com/conclave/conclave/internal/checks/plan"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/internal/render/sarif"
	"github.com/conclave/conclave/internal/render/terminal"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

func (a *app) addSARIFFlag(command *cobra.Command, path *string) {
	command.Flags().StringVar(path, "sarif", "", "also write the findings to `FILE` as SARIF")
	command.PreRunE = func(*cobra.Command, []string) error {
		if a.detach && *path != "" {
			return run.Invalid("--sarif cannot be combined with --detach, because it requires a finished run")
		}
		return nil
	}
}

func addLanguageFlag(command *cobra.Command, language *string) {
	command.Flags().StringVar(language, "language", "",
		"write messages in `LANGUAGE`: en or es (default: the locale's)")
}

func (a *app) newCheckCommand() *cobra.Command {
	var request run.CheckRequest
	var sarifPath string
	command := a.newCommand(
		"check [WORKFLOW] [FILE...]",
		"Run pre-commit, pre-merge, quality-audit or a saved sequence",
		cobra.ArbitraryArgs,
		func(ctx context.Context, client *starter.Client, args []string) error {
			if err := a.parseCheckArgs(&request, args); err != nil {
				return err
			}
			envelope, err := client.Check(ctx, request)
			if question, needsClarification := errors.AsType[*run.Clarification](err); needsClarification {
				if request.Focus, err = a.promptForFocus(ctx, question, request); err == nil {
					envelope, err = client.Check(ctx, request)
				}
			}
			if err != nil {
				return err
			}
			return a.followPipeline(ctx, client, envelope, request.ProjectPath, sarifPath)
		},
	)
	command.Example = `  conclave check pre-commit                 # what is staged
  conclave check pre-merge --base main --sarif conclave.sarif
  conclave check --request "check for security issues" src`
	flags := command.Flags()
	flags.StringVar(&request.Focus, "focus", "",
		"choose the workflow by `FOCUS`: security, quality, performance or comprehensive, or a to d")
	flags.StringVar(&request.Request, "request", "", "choose the workflow from `TEXT` in your own words")
	flags.StringVar(&request.BaseRef, "base", "", "count as changed only what differs from the merge base with `REF`")
	flags.BoolVar(&request.NoBaseline, "no-baseline", false, "report the findings in "+gate.BaselineFile+" too")
	flags.Func("min-coverage", "the `PERCENT` of coverage that pre-merge needs (default 70); 0 runs no tests",
		newPercentParser(&request.MinCoverage))
	flags.Func("min-changed-coverage", "the `PERCENT` of the lines changed since --base that tests must run",
		newPercentParser(&request.MinChangedCoverage))
	addLanguageFlag(command, &request.Language)
	a.addSARIFFlag(command, &sarifPath)
	return a.addPipelineFlags(command, &request.Common)
}

func newPercentParser(target **float64) func(value string) error {
	return func(value string) error {
		percent, err := strconv.ParseFloat(strings.TrimSuffix(value, "%"), 64)
		if err != nil {
			return run.Invalid("expected a number from 0 to 100")
		}
		*target = &percent
		return nil
	}
}

// parseCheckArgs splits args into the workflow name and the files.
// Without --project, the project is the one that contains the working directory.
func (a *app) parseCheckArgs(request *run.CheckRequest, args []string) error {
	settings, err := config.Read(a.home, cmp.Or(request.ProjectPath, "."))
	if err != nil {
		return err
	}
	if len(args) > 0 {
		_, lookupErr := intent.ResolveWorkflowName(args[0], settings.Config.Pipelines)
		_, statErr := os.Stat(resolvePaths(args[:1], request.ProjectPath)[0])
		switch hasFocusOrRequest := request.Focus != "" || request.Request != ""; {
		case lookupErr == nil && (!hasFocusOrRequest || statErr != nil):
			request.Workflow, args = args[0], args[1:]
		case statErr == nil || hasFocusOrRequest:
		case strings.Contains(args[0], " "):
			request.Request, args = args[0], args[1:]
		default:
			return run.Invalid(
				"%s",
				strings.Join(append([]string{lookupErr.Error()}, settings.ListWarnings()...), ". "),
			)
		}
	}
	request.Files = resolvePaths(args, request.ProjectPath)
	request.ProjectPath = cmp.Or(request.ProjectPath, settings.Project.Root)
	request.Hook = os.Getenv("GIT_INDEX_FILE") != ""
	return nil
}

// promptForFocus reads the focus from the terminal. Without a terminal, it prints question and returns exitUsage.
func (a *app) promptForFocus(
	ctx context.Context,
	question *run.Clarification,
	request run.CheckRequest,
) (string, error) {
	if a.jsonOutput {
		return "", cmp.Or(a.printJSON(question), error(exitUsage))
	}
	// client.Check has validated the language.
	localizer, _ := intent.DetectLanguage(request.Language, request.Request, os.Getenv)
	a.printNotice("%v", question)
	if !isTerminal(a.stdin) || !isTerminal(a.stderr) {
		a.printNotice("%s", localizer.Sprintf("Answer with its letter, as in `conclave check --focus a`."))
		return "", exitUsage
	}
	fmt.Fprint(a.stderr, localizer.Sprintf("Answer with a letter: "))
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(a.stdin).ReadString('\n') // A read error gives an empty answer.
		answers <- strings.TrimSpace(answer)
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case answer := <-answers:
		if answer == "" {
			return "", exitUsage
		}
		return answer, nil
	}
}

// followPipeline is followRun for a pipeline. It loads stored outputs, and prints a pre-built check as plain text.
func (a *app) followPipeline(
	ctx context.Context,
	client *starter.Client,
	envelope run.Envelope,
	project, sarifPath string,
) (err error) {
	if !a.detach {
		if envelope, err = a.waitForRun(ctx, client, envelope); err != nil {
			return err
		}
	}
	fullEnvelope := envelope
	if a.jsonOutput || sarifPath != "" {
		if fullEnvelope, err = client.LoadFullOutputs(ctx, envelope); err != nil {
			return err
		}
	}
	result, err := run.ResultOf[run.PipelineResult](envelope)
	switch prebuilt := envelope.Kind == run.Check && plan.IsPrebuilt(result.Workflow); {
	case err != nil:
	case a.jsonOutput:
		err = a.printRun(fullEnvelope, false)
	case prebuilt && !envelope.Status.Open():
		err = a.printCheck(envelope)
	default:
		err = a.printRun(envelope, false)
	}
	if sarifPath != "" && !envelope.Status.Open() {
		return cmp.Or(writeSARIF(sarifPath, project, fullEnvelope), err)
	}
	return err
}

func (a *app) printCheck(envelope run.Envelope) error {
	lines, err := terminal.FormatCheck(envelope)
	if err == nil {
		_, err = io.WriteString(a.stdout, lines)
	}
	if envelope.Status == run.Failed {
		a.printNotice("Run %s failed: %s", envelope.RunID, envelope.Error)
	}
	return cmp.Or(err, getExitError(envelope.Status))
}

func writeSARIF(path, project string, envelope run.Envelope) error {
	log, err := sarif.EncodeLog(envelope, git.Repo{Dir: project}.FindPrefix(), datadir.Version())
	if err != nil {
		return err
	}
	// `--sarif main.go`, with the output path omitted by mistake, must not overwrite a source file.
	existing, _ := os.ReadFile(path) // The write reports a path that is not usable.
	isSARIF := strings.Contains(strings.ToLower(path), ".sarif") || strings.Contains(string(existing), "sarif-schema")
	if len(existing) > 0 && !isSARIF {
		return fmt.Errorf("%s exists and is not SARIF, so it was not replaced", path)
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, append(log, '\n'), 0o644))
}

func (a *app) newBaselineCommand() *cobra.Command {
	request := run.CheckRequest{Workflow: config.PreMerge, MinCoverage: new(0.0), Scope: run.Scope{NoBaseline: true}}
	command := a.newCommand("baseline", "Accept the project's present findings, so that only new ones are reported",
		cobra.NoArgs,
		func(ctx context.Context, client *starter.Client, _ []string) error {
			if err := a.parseCheckArgs(&request, nil); err != nil {
				return err
			}
			envelope, err := client.Check(ctx, request)
			if err == nil {
				envelope, err = a.waitForRun(ctx, client, envelope)
			}
			if err == nil {
				envelope, err = client.LoadFullOutputs(ctx, envelope)
			}
			if err != nil {
				return err
			}
			return a.saveBaseline(request.ProjectPath, envelope)
		})
	return addProjectFlag(command, &request.ProjectPath)
}

func (a *app) saveBaseline(project string, envelope run.Envelope) error {
	result, err := run.ResultOf[run.PipelineResult](envelope)
	if err != nil {
		return err
	}
	isComplete, secretCount := len(result.Steps) > 0, 0
	for _, step := range result.Steps {
		isComplete = isComplete && (step.Success || step.Status == run.Rejected)
	}
	if !isComplete {
		return fmt.Errorf("the baseline was not updated, because run %s has incomplete steps: %s", envelope.RunID,
			envelope.Error)
	}
	for _, finding := range result.Findings {
		if strings.HasPrefix(finding.Rule, "secret/") {
			secretCount++
		}
	}
	count, err := gate.WriteBaseline(project, result.Findings)
	message := fmt.Sprintf("Accepted %s in %s. Commit that file.", text.Pluralize(count, "finding"),
		filepath.Join(project, gate.BaselineFile))
	if secretCount > 0 {
		message += fmt.Sprintf(
			" The baseline suppresses %s: revoke any live credential.",
			text.Pluralize(secretCount, "secret"),
		)
	}
	return a.reportSuccess(err, message)
}

func (a *app) newHookCommand() *cobra.Command {
	var project string
	newSubcommand := func(use, short string, handler func(context.Context, git.Repo) (string, error)) *cobra.Command {
		return addProjectFlag(a.newCommand(use, short, cobra.NoArgs,
			func(ctx context.Context, _ *starter.Client, _ []string) error {
				message, err := handler(ctx, git.Repo{Dir: project, Environ: git.GetProcessEnviron()})
				return a.reportSuccess(err, message)
			}), &project)
	}
	command := a.newCommand("hook install|uninstall", "Check every commit with a git hook", cobra.NoArgs,
		func(context.Context, *starter.Client, []string) error {
			return run.Invalid("missing subcommand: run `conclave hook install` or `conclave hook uninstall`")
		})
	command.AddCommand(
		newSubcommand("install", "Run pre-commit on every commit, beside any hook that is there",
			func(ctx context.Context, repo git.Repo) (string, error) {
				return githook.Install(ctx, repo, a.options.Binary)
			}),
		newSubcommand("uninstall", "Remove the hook, and put back the one that was there", githook.Uninstall))
	return command
}
