package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/editors"
	"github.com/conclave/conclave/internal/guard/host"
	"github.com/conclave/conclave/internal/guard/rules"
	"github.com/conclave/conclave/internal/guard/shell"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

const (
	// hookInputTimeout bounds reading the event, and hookEvaluationTimeout bounds applying the rules.
	hookInputTimeout      = 5 * time.Second
	hookEvaluationTimeout = 15 * time.Second
	// minHookTimeout leaves time to start the engine however short --wait is. It is below every host's default timeout.
	minHookTimeout = 28 * time.Second
	// hookGracePeriod leaves time after --wait to claim an approval that has just arrived.
	hookGracePeriod = 5 * time.Second
)

// guardHook is one run of the hook. Hosts let a call run after a crash, a timeout or most exit codes, so every failure
// must become a denial.
type guardHook struct {
	stdin io.Reader
	flags *pflag.FlagSet
	// configured is the host on the command line. sender is the one that must understand the reply.
	configured host.Host
	sender     atomic.Pointer[host.Host]
	wait       time.Duration
	homeDir    string
	isProject  bool
	startTime  time.Time
}

func (a *app) newGuardHookCommand() *cobra.Command {
	hook := &guardHook{stdin: a.stdin}
	command := &cobra.Command{Use: "hook EDITOR", Short: "Decide the tool call on standard input; the editor runs this",
		// The hook parses its own flags and locates its own home, so that those errors also deny.
		DisableFlagParsing: true, PersistentPreRunE: func(*cobra.Command, []string) error { return nil },
		RunE: func(command *cobra.Command, args []string) error {
			if slices.Equal(args, []string{"--help"}) || slices.Equal(args, []string{"-h"}) {
				return command.Help()
			}
			return a.runGuardHook(command.Context(), hook, args)
		}}
	hook.flags = pflag.NewFlagSet("hook", pflag.ContinueOnError)
	hook.flags.SetOutput(io.Discard)
	hook.flags.DurationVar(&hook.wait, "wait", 0, "wait `DURATION` for a decision; keep it below the editor's hook "+
		"timeout")
	hook.flags.StringVar(&hook.homeDir, "home", "", "use `DIR` in place of CONCLAVE_HOME")
	hook.flags.BoolVar(&hook.isProject, "project", false, "mark the hook as the project's, rather than the user's")
	command.Flags().AddFlagSet(hook.flags)
	return command
}

func (a *app) runGuardHook(ctx context.Context, hook *guardHook, args []string) error {
	hook.startTime = time.Now()
	reason, err := "", hook.parseArgs(args)
	if err == nil {
		reason, err = hook.decide(ctx)
	}
	if err != nil {
		reason = fmt.Sprintf("Conclave's guard blocked this call because the guard failed: %v. Tell the user; "+
			"do not work around it.", strings.TrimSuffix(err.Error(), "."))
	}
	sender := *cmp.Or(hook.sender.Load(), &hook.configured)
	reply := sender.EncodePassthrough()
	if reason != "" {
		reply = sender.EncodeDenial(text.StripControlCharacters(reason))
	}
	if sender != "" {
		if _, err := a.stdout.Write(reply); err == nil || len(reply) == 0 {
			return nil
		}
	}
	// Exit status 2 with a reason on standard error blocks the call on every host.
	a.printNotice("%s", cmp.Or(reason, "Conclave's guard could not write its reply."))
	return exitUsage
}

func (h *guardHook) parseArgs(args []string) error {
	flagErr := h.flags.Parse(args)
	name, err := editors.ResolveHookName(strings.Join(h.flags.Args(), " "))
	for _, arg := range args {
		// After an error the editor may be in any position, and it decides the form of the denial.
		if name == "" {
			name, _ = editors.ResolveHookName(arg)
		}
	}
	h.configured = host.Host(name)
	if flagErr == nil && h.wait < 0 {
		return fmt.Errorf("--wait must not be negative, got %s", h.wait)
	}
	return cmp.Or(flagErr, err)
}

// decide returns the reason to deny the call, or "" to leave it to the host.
func (h *guardHook) decide(ctx context.Context) (reason string, err error) {
	event, err := runWithTimeout(ctx, hookInputTimeout, "reading the event", func(context.Context) (host.Event, error) {
		event, err := host.ReadEvent(h.stdin, h.configured, os.Getenv)
		h.sender.Store(&event.Host)
		return event, err
	})
	if err != nil {
		return "", err
	}
	// A host that runs another's hooks may not apply that config's timeout.
	if !h.flags.Changed("wait") || event.Host != h.configured && h.wait > event.Host.GetDefaultWait() {
		h.wait = event.Host.GetDefaultWait()
	}
	timeout := max(h.wait+hookGracePeriod, minHookTimeout) - time.Since(h.startTime)
	return runWithTimeout(ctx, timeout, "contacting the engine or cluster", func(ctx context.Context) (string, error) {
		return h.decideEvent(ctx, event)
	})
}

// runWithTimeout returns an error if task panics, or outlasts timeout or ctx. It does not wait for task to stop.
func runWithTimeout[T any](
	ctx context.Context, timeout time.Duration, description string, task func(context.Context) (T, error),
) (value T, err error) {
	type result struct {
		value T
		err   error
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errors.New("timed out "+description))
	defer cancel()
	results := make(chan result, 1)
	go func() {
		var r result
		defer func() {
			if recovered := recover(); recovered != nil {
				r.err = fmt.Errorf("internal error: %v", recovered)
			}
			results <- r
		}()
		r.value, r.err = task(ctx)
	}()
	select {
	case r := <-results:
		return r.value, r.err
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}

func (h *guardHook) locateHome() (datadir.Home, error) {
	if h.homeDir == "" {
		return datadir.Locate()
	}
	dir, err := filepath.Abs(h.homeDir)
	return datadir.Home{Dir: dir}, err
}

func (h *guardHook) decideEvent(ctx context.Context, event host.Event) (reason string, err error) {
	home, err := h.locateHome()
	if err != nil {
		return "", err
	}
	evaluation, err := runWithTimeout(ctx, hookEvaluationTimeout, "applying the rules",
		func(ctx context.Context) (callEvaluation, error) {
			return evaluateCall(ctx, home, event.Call, event.WorkspaceDir)
		})
	verdict := evaluation.verdict
	if err != nil || verdict.Decision == rules.Allow {
		return "", err
	}
	if verdict.Decision != rules.Review {
		return fmt.Sprintf("Conclave's guard denied this call (rule %s). %s Do not try another way to do the same "+
			"thing; "+
			"tell the user.", verdict.Rule, verdict.Reason), nil
	}
	executable, _ := os.Executable() // Without it, the engine comes from PATH.
	client, err := starter.New(starter.Options{Home: home.Dir, Project: evaluation.settings.Project.Root,
		Binary: executable})
	if err != nil {
		return "", err
	}
	defer client.Close()
	hostname, _ := os.Hostname() // The session id still separates machines.
	call := run.HeldCall{Agent: event.Host.GetTitle(), Session: event.Session,
		Machine: starter.UserName() + "@" + hostname, Directory: event.Call.Dir, Matches: verdict.Matches}
	call.Tool, call.Input = event.FormatCall()
	options := starter.ToolApprovalOptions{Wait: h.wait - time.Since(h.startTime), ToolUseID: event.ToolUseID,
		Registration: string(h.configured), IsPowerShell: event.Call.Dialect == shell.PowerShell}
	if h.isProject {
		options.Registration += " project"
	}
	approval, err := client.RequestToolApproval(ctx, run.ToolApprovalRequest{Call: call}, options)
	if err != nil || approval.IsAllowed {
		return "", err
	}
	return explainHeldCall(approval, call.Matches[0]), nil
}

// explainHeldCall tells the agent why its call did not run, and what to do next.
func explainHeldCall(approval starter.ToolApproval, match run.RuleMatch) string {
	const noWorkaround = "Do not change the call, reach the same result another way, or answer the review yourself."
	envelope := approval.Run
	held := fmt.Sprintf("Conclave's guard held this call for review as %s (rule %s). %s", envelope.RunID, match.Rule,
		match.Describe())
	formatRejection := func(result run.ToolApprovalResult) string {
		rejection := strings.Join(result.Reviewers, ", ") + " rejected it."
		if result.Comment != "" {
			rejection += " Their comment: " + result.Comment
		}
		return rejection
	}
	switch {
	case approval.Result.State == run.ApprovalRejected:
		return held + " Do not make this call again or work around it: " + formatRejection(approval.Result)
	case !envelope.Status.Open():
		return fmt.Sprintf("%s It was not allowed. %s The same call opens a new review.", held,
			cmp.Or(envelope.Error, "The review was cancelled."))
	}
	message := held + " Nobody has approved it yet, and the review stays open. Tell the user, who can answer with " +
		"`conclave approve " + envelope.RunID + "` or `conclave ui`. Continue with other work, and retry exactly the " +
		"same call later, in the same directory. " + noWorkaround
	if wait := envelope.WaitingFor; wait != nil && wait.Need == run.NeedWorker {
		message += " " + wait.Reason
	}
	if approval.EarlierRejection != nil {
		message += " In an earlier review of this call, " + formatRejection(*approval.EarlierRejection)
	}
	return message
}
