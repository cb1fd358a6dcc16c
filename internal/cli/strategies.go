package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/conclave/conclave/internal/deliberation/strategy"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

func (a *app) newStrategyCommands() (commands []*cobra.Command) {
	for _, descriptor := range strategy.List() {
		commands = append(commands, a.newStrategyCommand(descriptor, a.getInputReader(descriptor.Input)))
	}
	ask := a.newStrategyCommand(strategy.Get(run.Council), func(request *run.Deliberation, args []string) error {
		request.FollowUpTo = args[0]
		return a.readQuestion(request, args[1:])
	})
	ask.Use, ask.Example = "ask RUN QUESTION", ""
	ask.Short = "Put a follow-up question to a council that has read an earlier verdict"
	return append(commands, ask)
}

// inputReader sets the text and material of request from a command's arguments and standard input.
type inputReader func(request *run.Deliberation, args []string) error

func (a *app) getInputReader(input strategy.Input) inputReader {
	switch input {
	case strategy.DocumentInput:
		return a.readDocuments
	case strategy.InstructionInput:
		return func(request *run.Deliberation, args []string) (err error) {
			request.Question, err = a.readTextArgs(args)
			return err
		}
	}
	return a.readQuestion
}

func (a *app) readQuestion(request *run.Deliberation, args []string) (err error) {
	request.Question, err = a.readRequestText(args, &request.Material)
	return err
}

func (a *app) readDocuments(request *run.Deliberation, args []string) (err error) {
	if slices.Equal(args, []string{stdinArgument}) {
		request.Question, err = a.readTextAndStdin(args, &request.Material)
		return err
	}
	paths, err := a.extractMaterialArgs(args, &request.Material)
	if err != nil {
		return err
	}
	request.Files = slices.Concat(paths, request.Files)
	_, err = a.readTextAndStdin(nil, &request.Material)
	return err
}

func (a *app) newStrategyCommand(descriptor strategy.Descriptor, readInput inputReader) *cobra.Command {
	request := &run.Deliberation{Strategy: descriptor.Kind}
	optionValues := map[string][]string{}
	isEstimate, sarifPath := false, ""
	validateArgs := cobra.ArbitraryArgs
	if descriptor.Input == strategy.QuestionInput {
		validateArgs = cobra.MinimumNArgs(1)
	}
	command := a.newCommand(string(descriptor.Kind)+" "+descriptor.Arguments, descriptor.Summary, validateArgs,
		func(ctx context.Context, client *starter.Client, args []string) error {
			for _, option := range descriptor.Options {
				if err := option.Set(request, optionValues[option.Name]); err != nil {
					return err
				}
			}
			if err := readInput(request, args); err != nil {
				return err
			}
			if isEstimate {
				return a.printEstimate(ctx, client, *request)
			}
			envelope, err := client.Deliberate(ctx, *request)
			if err != nil {
				return err
			}
			if descriptor.Kind == run.CodeReview {
				return a.followCodeReview(ctx, client, envelope, request.ProjectPath, sarifPath)
			}
			return a.followRun(ctx, client, envelope)
		})
	command.Example = descriptor.Example
	flags := command.Flags()
	for _, option := range descriptor.Options {
		addFlag := flags.Func
		if option.GetType() == strategy.Boolean {
			addFlag = flags.BoolFunc
		}
		addFlag(option.Flag, option.Usage, func(value string) error {
			optionValues[option.Name] = append(optionValues[option.Name], value)
			return nil
		})
	}
	if descriptor.SeatMode != strategy.SeatModeModel {
		addPanelFlags(command, request)
	}
	if descriptor.Kind == run.CodeReview {
		a.addSARIFFlag(command, &sarifPath)
	}
	flags.BoolVar(&request.LocalOnly, "local-only", false, "use only models on this machine")
	flags.BoolVar(&isEstimate, "estimate", false, "estimate the cost, and start no run")
	addMaterialFlags(command, &request.Material)
	addModelFlags(command, &request.Common)
	return a.addRunFlags(command, &request.Common)
}

func addPanelFlags(command *cobra.Command, request *run.Deliberation) {
	flags := command.Flags()
	flags.StringVar(&request.Council, "council", "", "use the council `ID`, as listed by the councils command")
	flags.Func("advisor", "set a seat's model, or add a persona, as `ID[=PROVIDER[/MODEL]]` (repeatable)",
		func(value string) error {
			request.Advisors = append(request.Advisors, run.ParseAdvisor(value))
			return nil
		})
	flags.BoolVar(&request.FastMode, "fast", false, "use only the first three seats")
}

func (a *app) printEstimate(ctx context.Context, client *starter.Client, request run.Deliberation) error {
	estimate, err := client.Estimate(ctx, request)
	if err != nil {
		return err
	}
	for _, warning := range estimate.Warnings {
		a.printNotice("Warning: %s", warning)
	}
	return a.printResult(estimate, fmt.Sprintf(
		"**%s**, on %s, with replies of a typical length. The cap is %s, and the run needs at least %s. Nothing was sent.\n",
		estimate.Usage, strings.Join(estimate.Models,
			", "), text.FormatUSD(estimate.MaxCostUSD), text.FormatUSD(estimate.RequiredCostUSD)))
}
