package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/procgroup"
	"github.com/conclave/conclave/internal/text"
)

// modelPlaceholder is replaced with the model id in a command's arguments.
const modelPlaceholder = "{model}"

var transientCommandError = text.NewLazyRegexp(
	`(?i)rate.?limit|overloaded|timed? ?out|temporar|unavailable|network|connection|econn|try again ` +
		`later|\b(429|5\d\d)\b`)

// inheritedVariables are the environment variables that a program needs to start and to locate its config.
var inheritedVariables = []string{"PATH", "HOME", "USER", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "SYSTEMROOT"}

// withCommand resolves the program path and captures its environment, because the engine process has a different
// PATH and working directory.
func withCommand(p Provider, e Endpoint, getenv func(string) string) Provider {
	p.Command = slices.Clone(e.Command)
	for _, name := range slices.Concat(inheritedVariables, e.PassEnv) {
		if value := getenv(name); value != "" {
			p.Env = append(p.Env, name+"="+value)
		}
	}
	program, err := exec.LookPath(e.Command[0])
	if err == nil {
		p.Command[0], err = filepath.Abs(program)
	}
	if err != nil {
		p.SetupError = formatStartError(p, err)
	}
	return p
}

func formatStartError(p Provider, err error) string {
	return fmt.Sprintf("cannot start the command (%v). Check %s", err, p.getSettingName("", "command"))
}

// validateCommandModel rejects a model id that cannot be passed to the program, or that it would parse as a flag.
func validateCommandModel(p Provider, id string) error {
	takesModel := strings.Contains(strings.Join(p.Command, " "), modelPlaceholder)
	switch {
	case takesModel && id == "":
		return p.newError(Denied, "no model is configured. Set %s", p.getSettingName("", "model"))
	case takesModel && (id[0] == '-' ||
		!isValidName(strings.NewReplacer(".", "", ":", "", "/", "", "@", "").Replace(id))):
		return p.newError(Denied, "invalid model %q: not a model id", id)
	case !takesModel && id != p.Model && id != "default":
		return p.newError(Denied, "cannot pass model %s to the command. Add %s to %s", id, modelPlaceholder,
			p.getSettingName("", "command"))
	}
	return nil
}

// runCommand pipes the prompt to the program, in an empty directory so that an
// agent's CLI finds no project to read or change.
func (c *call) runCommand(ctx context.Context) error {
	p := c.provider
	if len(p.Command) == 0 {
		return p.newError(Denied, "no command is configured. Check %s", p.getSettingName("", "command"))
	}
	if err := validateCommandModel(p, c.Model.ID); err != nil {
		return err
	}
	workingDirectory, err := os.MkdirTemp("", "conclave-command-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(workingDirectory)

	cmd := exec.CommandContext(ctx, p.Command[0])
	for _, arg := range p.Command[1:] {
		cmd.Args = append(cmd.Args, strings.ReplaceAll(arg, modelPlaceholder, c.Model.ID))
	}
	cmd.Dir = workingDirectory
	cmd.Env = append([]string{}, p.Env...) // a nil Env would inherit everything
	cmd.Stdin = strings.NewReader(joinParagraphs(c.System, c.Shared, c.buildPrompt(true)))
	var stderrTail []byte
	cmd.Stdout = writerFunc(func(b []byte) { c.addText(string(b)) })
	cmd.Stderr = writerFunc(func(b []byte) {
		c.resetIdleTimer()
		stderrTail = append(stderrTail, b...)
		stderrTail = stderrTail[max(0, len(stderrTail)-maxErrorBytes):]
	})
	cmd.WaitDelay = time.Second // A child process may keep the pipes open.
	err = procgroup.Run(cmd)
	if c.hasStarted = cmd.Process != nil; !c.hasStarted {
		return p.newError(Denied, "%s", formatStartError(p, err))
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		lines := strings.Split(cmp.Or(strings.TrimSpace(string(stderrTail)), strings.TrimSpace(c.text.String())), "\n")
		message := strings.Join(lines[max(0, len(lines)-3):], " ")
		fault := Transient
		if cmd.ProcessState.Exited() && !transientCommandError().MatchString(message) {
			// Most failures are a missing login, an exhausted quota or an invalid flag, which are not retryable.
			fault, c.hasStarted = Denied, false
		}
		return p.newError(fault, "the command failed (%v): %s. Check %s", err, p.sanitizeMessage(message),
			p.getSettingName("", "command"))
	}
	reply, err := text.Decode([]byte(c.text.String()))
	if err != nil {
		return p.newError(Refused, "invalid command output: %v", err)
	}
	c.text.Reset()
	c.text.WriteString(reply)
	c.finishReason = "stop"
	return nil
}

type writerFunc func([]byte)

func (f writerFunc) Write(b []byte) (int, error) {
	f(b)
	return len(b), nil
}
