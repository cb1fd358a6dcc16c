package shell

import (
	"slices"
	"strings"
)

// wrapper describes a program that runs the command in its arguments. Lists are space-separated.
type wrapper struct {
	programs string
	// subcommands, if set, lists the subcommands of which one must precede the command.
	subcommands string
	// valueFlags lists the flags that take a separate value, and dirFlags those of them that set the directory.
	valueFlags, dirFlags string
	// operandCount is the number of operands before the command, such as a host.
	operandCount int
	// joinsArgs is set if the arguments are joined and passed to a shell.
	joinsArgs, isRemote bool
}

const (
	containerValueFlags = "-e --env --env-file -u --user -w --workdir -v --volume -p --publish --name --network " +
		"--net --platform --entrypoint --mount -f --file --project-name --profile -H --host --context -l --label " +
		"--add-host -m --memory --cpus --gpus --restart --cap-add --device --link --index"
	runnerValueFlags = "-p --package --with --from --python --project --directory --group --extra --env-file " +
		"--filter -F -C --dir --prefix -w --workspace --cwd -n --name --spec"
)

var wrappers = []wrapper{
	{programs: "sudo doas pkexec gsudo", valueFlags: "-u -g -h -p -C -D -R -T -U --user --group --chdir",
		dirFlags: "-D --chdir"},
	{programs: "env", valueFlags: "-u -C --unset --chdir", dirFlags: "-C --chdir"},
	{programs: "command builtin exec nohup setsid busybox unbuffer caffeinate noglob nocorrect chronic cross-env " +
		"winpty proxychains torsocks fakeroot xvfb-run systemd-run", valueFlags: "-t"},
	{programs: "time nice ionice stdbuf strace ltrace", valueFlags: "-n -c -o -e -i -f --adjustment"},
	{programs: "timeout gtimeout", valueFlags: "-s -k --signal --kill-after", operandCount: 1},
	{programs: "flock taskset chrt gosu su-exec", valueFlags: "-w -E", operandCount: 1},
	{programs: "chroot", operandCount: 1, isRemote: true},
	{programs: "watch", valueFlags: "-n --interval", joinsArgs: true},
	{programs: "xargs", valueFlags: "-I -J -n -P -L -s -d -E -a --max-args --max-procs --delimiter --arg-file"},
	{programs: "parallel", valueFlags: "-j -n -I -a --jobs", joinsArgs: true},
	{programs: "npx pnpx bunx uvx", valueFlags: runnerValueFlags},
	{programs: "npm pnpm yarn bun bundle composer", subcommands: "exec dlx x", valueFlags: runnerValueFlags},
	{programs: "uv poetry pipenv pipx pdm hatch rye conda mamba micromamba pixi", subcommands: "run",
		valueFlags: runnerValueFlags},
	{programs: "go", subcommands: "run", valueFlags: "-tags -ldflags -C"},
	{programs: "dotenv dotenvx", valueFlags: "-e -f -c"},
	{programs: "op doppler infisical railway mise asdf rbenv pyenv", subcommands: "run exec x"},
	{programs: "direnv aws-vault", subcommands: "exec", operandCount: 1},
	{programs: "git", subcommands: "foreach", valueFlags: "-C -c", joinsArgs: true},
	{programs: "tmux", subcommands: "new new-session new-window send-keys", valueFlags: "-s -t -n -c", joinsArgs: true},
	{programs: "screen", valueFlags: "-S -dmS -r"},
	{programs: "ssh", valueFlags: "-i -p -l -o -F -J -L -R -D -b -c -E -e -m -O -S -W", operandCount: 1,
		joinsArgs: true, isRemote: true},
	{programs: "sshpass", valueFlags: "-p -f"},
	{programs: "wsl", valueFlags: "-d -u --distribution --user", isRemote: true},
	{programs: "docker podman nerdctl docker-compose podman-compose", subcommands: "exec run",
		valueFlags: containerValueFlags, operandCount: 1, isRemote: true},
	{programs: "kubectl oc", subcommands: "exec", operandCount: 1, isRemote: true,
		valueFlags: "-n --namespace -c --container --context --kubeconfig"},
	{programs: "heroku", subcommands: "run", valueFlags: "-a --app -r --remote", joinsArgs: true, isRemote: true},
	{programs: "adb", subcommands: "shell", valueFlags: "-s", joinsArgs: true, isRemote: true},
}

// findCommand returns the wrapped command in args, and whether args has the wrapper's subcommand.
func (w wrapper) findCommand(args []string) (argv []string, isMatch bool) {
	isMatch, operandCount := w.subcommands == "", w.operandCount
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--" && isMatch && operandCount == 0:
			return args[i+1:], true
		case IsFlag(arg):
			if ContainsWord(w.valueFlags, arg) {
				i++
			}
		case !isMatch:
			isMatch = ContainsWord(w.subcommands, arg)
			if !isMatch && !ContainsWord("compose container submodule tool", arg) {
				return nil, false
			}
		case operandCount > 0:
			operandCount--
		case !isAssignment(arg):
			return args[i:], true
		}
	}
	return nil, isMatch
}

// findWrapper returns the wrapper that program and args invoke, and the command inside it.
func findWrapper(program string, args []string) (w wrapper, argv []string, isWrapper bool) {
	for _, w := range wrappers {
		if ContainsWord(w.programs, program) {
			if argv, isMatch := w.findCommand(args); isMatch {
				return w, argv, true
			}
		}
	}
	return wrapper{}, nil, false
}

// takesCode reports whether a shell parses argv. Some wrappers take a script as one argument, as in env -S CODE.
func (w wrapper) takesCode(argv []string) bool {
	return w.joinsArgs || len(argv) == 1 && strings.Contains(argv[0], " ") && !strings.HasPrefix(argv[0], "/")
}

func isAssignment(arg string) bool {
	name, _, found := strings.Cut(arg, "=")
	return found && !strings.ContainsAny(name, " /")
}

// runWrapped analyzes the command inside a wrapper. It reports false if command is not one.
func (a *analyzer) runWrapped(command *Command, call invocation, s *scope) (stream, bool) {
	if command.Program == "command" && len(command.Args) > 1 && strings.EqualFold(command.Args[0], "-v") {
		return stream{text: command.Args[1]}, true
	}
	if argv := findImplicitCommand(command); argv != nil {
		command.IsWrapper, call.argv = true, argv
		return a.runCommand(call, s.clone()), true
	}
	w, argv, isWrapper := findWrapper(command.Program, command.Args)
	if !isWrapper {
		return stream{}, false
	}
	own := &Command{Args: command.Args[:len(command.Args)-len(argv)]}
	if !ContainsWord("command builtin", command.Program) {
		s = s.clone()
	}
	if w.isRemote {
		s.isRemote, s.dir = true, Unknown
	}
	for _, dir := range own.ListFlagValues(strings.Fields(w.dirFlags)...) {
		s.dir = ResolvePath(s.dir, dir)
	}
	if ContainsWord("xargs parallel", command.Program) {
		argv = substituteInputArgs(argv, own)
		call.argSources, call.input, call.hasInputArgs = command.Sources, stream{}, true
	}
	command.IsWrapper, call.argv = len(argv) > 0, argv
	switch {
	case len(argv) == 0 && ContainsWord("ssh sudo", command.Program) && call.input.text != Unknown:
		a.runCode(call.input, POSIX, s, stream{})
		return stream{}, false
	case len(argv) == 0:
		return stream{}, false
	case w.takesCode(argv):
		if command.Program == "parallel" {
			argv = append(argv, Unknown)
		}
		return a.runCode(stream{strings.Join(argv, " "), call.argSources}, POSIX, s, call.input), true
	}
	return a.runCommand(call, s), true
}

// findImplicitCommand returns the command that a runtime or package manager starts without a subcommand such as exec.
func findImplicitCommand(command *Command) []string {
	args := command.Args
	switch program := strings.TrimRight(command.Program, "0123456789."); {
	case ContainsWord("python pypy py", program) && len(args) > 0 && len(args[0]) > 2 && args[0][:2] == "-m":
		return append([]string{args[0][2:]}, args[1:]...)
	case len(args) < 2:
	case ContainsWord("python pypy py", program) && args[0] == "-m":
		return args[1:]
	case ContainsWord("python pypy py php ruby", program) &&
		ContainsWord("manage.py artisan console rails rake setup.py", GetProgramName(args[0])):
		return args
	case ContainsWord("yarn pnpm bun", program) && ContainsWord("prisma drizzle-kit knex sequelize sequelize-cli "+
		"typeorm supabase wrangler vercel netlify firebase cdk sst serverless rimraf lerna changeset vsce", args[0]):
		return args
	}
	return nil
}

// substituteInputArgs replaces the placeholder of xargs or parallel with Unknown.
func substituteInputArgs(argv []string, own *Command) []string {
	placeholder := append(own.ListFlagValues("-I", "-J"), "{}")[0]
	if end := slices.Index(argv, ":::"); end >= 0 {
		argv = argv[:end]
	}
	argv = slices.Clone(argv)
	for i := range argv {
		if placeholder != "" {
			argv[i] = strings.ReplaceAll(argv[i], placeholder, Unknown)
		}
	}
	return argv
}
