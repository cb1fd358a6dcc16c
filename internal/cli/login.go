package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

func (a *app) newLoginCommand() *cobra.Command {
	return a.newCommand("login PROVIDER", "Keep a provider's key in the system keychain", cobra.ExactArgs(1),
		func(_ context.Context, _ *starter.Client, args []string) error {
			name, err := a.resolveLoginProvider(args[0])
			if err != nil {
				return err
			}
			key, err := a.readSecret("Key for " + name + ": ")
			if err != nil {
				return err
			}
			if key = strings.TrimSpace(key); key == "" {
				return run.Invalid("the key is empty")
			}
			if err := a.home.Prepare(); err != nil {
				return err
			}
			return a.reportSuccess(llm.Login(a.home.Dir, name, key), "The key is in the keychain. `conclave doctor` tests it.")
		})
}

func (a *app) newLogoutCommand() *cobra.Command {
	return a.newCommand("logout PROVIDER", "Remove a provider's key from the keychain", cobra.ExactArgs(1),
		func(_ context.Context, _ *starter.Client, args []string) error {
			return a.reportSuccess(llm.Logout(a.home.Dir, llm.NormalizeName(args[0])), "The key is no longer in the keychain.")
		})
}

// resolveLoginProvider returns the canonical provider name. It rejects a provider that takes no API key,
// and one whose base URL is set only by an environment variable.
func (a *app) resolveLoginProvider(name string) (string, error) {
	settings, err := config.Read(a.home, "")
	if err != nil {
		return "", err
	}
	var names []string
	for _, variable := range llm.ListKeyVariables() {
		names = append(names, llm.NormalizeName(strings.TrimSuffix(variable, "_API_KEY")))
	}
	configured := settings.Config.Providers
	for configuredName := range configured {
		names = append(names, llm.NormalizeName(configuredName))
	}
	slices.Sort(names)
	if name, err = run.ParseChoice("provider", llm.NormalizeName(name), slices.Compact(names)); err != nil {
		return "", err
	}
	if len(llm.FindEndpoint(name, configured).Command) > 0 {
		return "", run.Invalid("%s is a command, which takes no key; name its variables in passEnv", name)
	}
	if variable := llm.FindBaseURLOverride(name, configured, os.Getenv); variable != "" {
		return "", run.Invalid(
			"a process without %s, such as an editor, would send this key to the default base URL; first %s",
			variable,
			formatBaseURLHint(name, variable),
		)
	}
	return name, nil
}

// readSecret prompts without echo in a terminal, and otherwise reads standard input.
func (a *app) readSecret(prompt string) (string, error) {
	if !isTerminal(a.stdin) {
		return readText(a.stdin, "the key", 16<<10, "16 KiB")
	}
	fmt.Fprint(a.stderr, prompt)
	defer fmt.Fprintln(a.stderr)
	terminal := a.stdin.(*os.File).Fd()
	if state, err := term.GetState(terminal); err == nil {
		defer term.Restore(terminal, state) //nolint:errcheck // Best effort: it restores echo after Ctrl-C.
	}
	return a.readInterruptibly(func() (string, error) {
		secret, err := term.ReadPassword(terminal)
		return string(secret), err
	})
}
