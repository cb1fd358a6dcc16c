package guard

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/guard/rules"
	"github.com/conclave/conclave/internal/guard/shell"
	"github.com/conclave/conclave/internal/workspace"
)

const (
	// artifactNames match what build tools, package managers and editors generate.
	artifactNames = "node_modules bower_components __pycache__ .venv venv .tox .nox .eggs *.egg-info .*_cache .cache " +
		".next .nuxt .svelte-kit .turbo .parcel-cache .vite .gradle .terraform .dart_tool .nyc_output htmlcov " +
		"build _build dist out target obj coverage .coverage tmp temp cmake-build-* deriveddata " +
		"*.pyc *.pyo *.py[co] *.py[cod] *.o *.a *.so *.class *.log *.tmp *.orig *.rej *.bak *.swp *~ .ds_store " +
		"thumbs.db *.tsbuildinfo .eslintcache *.pid test.db test.sqlite test.sqlite3"
	// ambiguousArtifactNames are artifacts in a project, but may be anything below an unknown directory.
	ambiguousArtifactNames = "tmp temp out target"
	// dataNames match what git usually ignores, but no tool can generate again.
	dataNames = ".env .env.* *.db *.sqlite *.sqlite3 *.tfstate *key.pem *.key *.dump data pgdata uploads backup " +
		"backups secrets"

	gitTimeout = 5 * time.Second
	// maxGitCommands bounds the time of one evaluation. Further deletions are reviewed unchecked.
	maxGitCommands = 64
)

func matchName(patterns, name string) bool {
	for pattern := range strings.FieldsSeq(patterns) {
		if matchWildcard(pattern, name) {
			return true
		}
	}
	return false
}

// isArtifact reports whether an element of the relative path is generated.
func isArtifact(relativePath string) bool {
	return slices.ContainsFunc(strings.Split(relativePath, "/"),
		func(name string) bool { return matchName(artifactNames, name) })
}

// deletion is a set of paths that a call deletes.
type deletion struct {
	dir, target           string
	isRecursive, isRemote bool
	// isFiltered is set if only some files below target are deleted, as with find.
	isFiltered bool
}

func (e *evaluator) checkDeletionCommand(command *shell.Command) {
	base := deletion{dir: command.Dir, isRemote: command.IsRemote, isRecursive: true}
	targets := command.ListOperands("")
	switch command.Program {
	case "rm", "unlink":
		base.isRecursive = command.HasFlag("-r", "-R", "--recursive")
		if command.HasInputArgs || slices.Contains(targets, shell.Unknown) {
			if e.checkListedDeletion(command, base) {
				targets = slices.DeleteFunc(targets, func(target string) bool { return target == shell.Unknown })
			} else if command.HasInputArgs || shell.FindSource(command.Sources, isFileListing) != nil {
				e.reportCommand(ruleDeleteUnknown, command)
			}
		}
	case "rimraf", "del-cli":
	case "truncate":
		targets = command.ListOperands("-s --size")
	case "find":
		if slices.Contains(command.Args, "-delete") {
			e.checkFindDeletion(command)
		}
		return
	case "rsync":
		isDeleteFlag := func(arg string) bool { return strings.HasPrefix(arg, "--del") }
		targets = command.ListOperands("-e --exclude --include --filter")
		if !slices.ContainsFunc(command.Args, isDeleteFlag) || command.HasFlag("-n") || len(targets) < 2 {
			return
		}
		targets = targets[len(targets)-1:]
		if _, remotePath, isRemote := strings.Cut(targets[0], ":"); isRemote {
			base.isRemote, base.dir, targets[0] = true, shell.Unknown, remotePath
		}
	case "robocopy":
		if len(targets) < 3 || !slices.ContainsFunc(targets, func(arg string) bool {
			return matchName("/mir /purge", arg)
		}) {
			return
		}
		targets = targets[1:2]
	case "mv":
		if targets = e.recordMove(command); targets == nil {
			return
		}
	default:
		return
	}
	for _, target := range targets {
		if base.target = target; target != "" {
			e.checkDeletion(base)
		}
	}
}

func isFileListing(command *shell.Command) bool {
	return shell.ContainsWord("ls fd fdfind find", command.Program) ||
		command.Program == "git" && slices.Contains(command.Args, "ls-files")
}

// recordMove remembers a move, so that deleting its destination is checked as deleting its sources. It returns the
// sources if the move itself destroys them, or takes away a directory that contains the project or the home.
func (e *evaluator) recordMove(command *shell.Command) (unrestorableSources []string) {
	sources, destinations := splitCopyOperands(command)
	for i, source := range sources {
		resolved := shell.ResolvePath(command.Dir, source)
		if slices.Contains(destinations, "/dev/null") || isWithin(e.HomeDir, resolved) || path.Dir(resolved) == "/" {
			unrestorableSources = append(unrestorableSources, source)
		}
		if len(destinations) > 0 {
			destination := shell.ResolvePath(command.Dir, destinations[min(i, len(destinations)-1)])
			e.movedFrom[destination] = append(e.movedFrom[destination], resolved)
		}
	}
	return unrestorableSources
}

// checkListedDeletion checks an rm whose operands another command lists. It reports false if they cannot be predicted.
func (e *evaluator) checkListedDeletion(command *shell.Command, base deletion) bool {
	index := slices.IndexFunc(command.Sources, func(source *shell.Command) bool { return source.Program == "find" })
	if index >= 0 {
		e.checkFindDeletion(command.Sources[index])
		return true
	}
	if len(command.Sources) != 1 {
		return false
	}
	source, targets := command.Sources[0], command.Sources[0].ListOperands("")
	isNotFileGlob := func(target string) bool { return !strings.HasPrefix(path.Base(target), "*.") }
	if source.Program != "echo" &&
		(source.Program != "ls" || len(targets) == 0 || slices.ContainsFunc(targets, isNotFileGlob)) {
		return false
	}
	for _, base.target = range targets {
		e.checkDeletion(base)
	}
	return true
}

func (e *evaluator) checkFindDeletion(find *shell.Command) {
	args := find.Args
	for len(args) > 0 && shell.ContainsWord("-H -L -P", args[0]) {
		args = args[1:]
	}
	end := slices.IndexFunc(args, func(arg string) bool { return shell.IsFlag(arg) || arg == "(" || arg == "!" })
	roots := args
	if end >= 0 {
		roots = args[:end]
	}
	if len(roots) == 0 {
		roots = []string{"."}
	}
	names := find.ListFlagValues("-name", "-iname")
	deletesOnlyArtifacts := selectsOnlyArtifacts(args)
	for _, root := range roots {
		resolved := e.resolveSymlinks(shell.ResolvePath(find.Dir, root))
		if !deletesOnlyArtifacts || !isWithin(resolved, e.ProjectRoot) {
			e.checkDeletion(deletion{dir: find.Dir, target: root, isRecursive: true, isRemote: find.IsRemote,
				isFiltered: true})
		}
		for _, name := range names {
			e.checkProtectedPath(resolved+"/"+name, rules.Delete)
		}
	}
}

// selectsOnlyArtifacts reports whether each alternative of a find expression selects generated or empty files.
func selectsOnlyArtifacts(args []string) bool {
	for {
		end := slices.IndexFunc(args, func(arg string) bool { return arg == "-o" || arg == "-or" })
		alternative := args
		if end >= 0 {
			alternative = args[:end]
		}
		isSafe := end > 0 && args[end-1] == "-prune" && !slices.Contains(alternative, "-delete")
		for i, arg := range alternative {
			isNegated := i > 0 && (args[i-1] == "!" || args[i-1] == "-not")
			isArtifactName := (arg == "-name" || arg == "-iname") && i+1 < len(args) && isArtifact(args[i+1])
			isSafe = isSafe || !isNegated && (arg == "-empty" || isArtifactName)
		}
		if !isSafe || end < 0 {
			return isSafe
		}
		args = args[end+1:]
	}
}

func (e *evaluator) checkDeletion(d deletion) {
	// An extended glob such as !(keep) selects nearly every name.
	if prefix, _, isNegatedGlob := strings.Cut(d.target, "!("); isNegatedGlob {
		d.target = prefix + "*"
	}
	target := shell.ResolvePath(d.dir, d.target)
	// rm deletes a symlink itself, unless a trailing slash makes it follow the link.
	if strings.HasSuffix(d.target, "/") {
		target = e.resolveSymlinks(target)
	} else if !d.isRemote {
		target = shell.ResolvePath(e.resolveSymlinks(path.Dir(target)), path.Base(target))
	}
	for destination, sources := range e.movedFrom {
		if isWithin(destination, target) {
			delete(e.movedFrom, destination)
			for _, source := range sources {
				e.checkDeletion(deletion{dir: d.dir, target: source, isRecursive: d.isRecursive, isRemote: d.isRemote})
			}
		}
	}
	name := path.Base(target)
	isBulk := d.isRecursive || name == "*" || name == "*.*" || name == ".*"
	switch {
	case e.matchPath(e.policy.Allow.Paths, target) || e.isDisposable(target):
	case !shell.IsKnown(path.Dir(target)) && shell.IsKnown(name) && isArtifact(name) &&
		(!strings.HasPrefix(d.target, shell.Unknown) || !d.isRemote && !matchName(ambiguousArtifactNames, name)):
	case !shell.IsKnown(target) && !d.isRemote:
		if isBulk && !e.isInArtifactDirectory(target) {
			e.report(ruleDeleteUnknown, target)
		}
	case d.isRemote || !isWithin(target, e.ProjectRoot) || isWithin(e.HomeDir, e.ProjectRoot):
		e.report(ruleDeleteOutside, target)
	case slices.Contains(strings.Split(target, "/"), ".git") && !strings.HasSuffix(name, ".lock") &&
		!strings.Contains(target, "/.git/hooks/"):
		e.report(ruleDeleteUnrestorable, target)
	case !isBulk && !isGlob(name) && !matchName(dataNames, name):
	case target == e.ProjectRoot || target == e.ProjectRoot+"/*" || target == e.ProjectRoot+"/.*":
		e.report(ruleDeleteUnrestorable, target)
	default:
		e.checkProjectDeletion(target, d.isFiltered)
	}
}

// isInArtifactDirectory reports whether the known prefix of target is a generated directory in the project.
func (e *evaluator) isInArtifactDirectory(target string) bool {
	prefix, _, _ := strings.Cut(target, shell.Unknown)
	return strings.HasPrefix(prefix, e.ProjectRoot+"/") && isArtifact(path.Dir(prefix[len(e.ProjectRoot):]))
}

// isDisposable reports whether target is inside a temporary or cache directory, and unrelated to the project.
func (e *evaluator) isDisposable(target string) bool {
	for _, cache := range []string{".npm/_cacache", ".npm/_npx", ".gradle/caches",
		"Library/Developer/Xcode/DerivedData"} {
		if isWithin(target, e.HomeDir+"/"+cache) {
			return true
		}
	}
	for _, root := range []string{e.TempDir, "/tmp", "/var/tmp", "/private/tmp", "/var/cache", "/var/lib/apt",
		e.HomeDir + "/.cache", e.HomeDir + "/Library/Caches"} {
		rest, isInside := strings.CutPrefix(target, root+"/")
		entry, _, _ := strings.Cut(rest, "/")
		if !isInside || strings.Trim(entry, "*."+shell.Unknown) == "" {
			continue
		}
		// A project or a home under /tmp makes its neighbors real work too.
		contains := func(dir string) bool {
			relative, found := strings.CutPrefix(dir, root+"/")
			first, _, _ := strings.Cut(relative, "/")
			return found && matchWildcard(entry, first)
		}
		return !contains(e.ProjectRoot) && !contains(e.HomeDir) && !workspace.PathExists(root+"/"+entry+"/.git")
	}
	return false
}

// checkProjectDeletion reports a path in the project that holds something which git cannot restore.
func (e *evaluator) checkProjectDeletion(target string, isFiltered bool) {
	relativePath := strings.TrimPrefix(target[len(e.ProjectRoot):], "/")
	targets := expandGlob(target)
	if workspace.PathExists(target) {
		targets = append(targets, target)
	}
	// Missing data may exist by the time a long call deletes it. A filter's matches are not known.
	isMissingData := len(targets) == 0 && matchName(dataNames, path.Base(strings.TrimSuffix(target, "/*")))
	if (isMissingData || len(targets) > 0 && isFiltered) && !isArtifact(relativePath) {
		e.report(ruleDeleteUnrestorable, target)
		return
	}
	targets = slices.DeleteFunc(targets, func(name string) bool {
		return matchName("node_modules __pycache__", path.Base(name))
	})
	if len(targets) == 0 {
		return
	}
	for _, name := range targets {
		if workspace.PathExists(name + "/.git") {
			e.report(ruleDeleteUnrestorable, name+" is a repository")
		}
	}
	entries, err := e.readGitStatus(targets)
	if err != nil {
		entries = nil
		for _, name := range targets {
			entries = append(entries, "?? "+strings.TrimPrefix(name[len(e.ProjectRoot):], "/"))
		}
	}
	for _, entry := range entries {
		status, name := entry[:2], strings.TrimSuffix(entry[3:], "/")
		switch {
		case strings.Contains(status, "D"):
		case status == "!!":
			if !isArtifact(relativePath) && !isArtifact(name) &&
				(matchName(dataNames, path.Base(name)) || matchName(dataNames, path.Base(target))) {
				e.report(ruleDeleteUnrestorable, name+" is ignored by git")
			}
		case status != "??":
			e.report(ruleDeleteUnrestorable, name+" has uncommitted changes")
		case !isArtifact(name):
			e.report(ruleDeleteUnrestorable, name+" is not tracked")
		}
	}
}

// readGitStatus returns the "XY PATH" entries of targets, including ignored and untracked files.
func (e *evaluator) readGitStatus(targets []string) ([]string, error) {
	timeout := gitTimeout
	if e.gitCommandCount++; e.gitCommandCount > maxGitCommands {
		timeout = 0
	}
	ctx, cancel := context.WithTimeout(e.ctx, timeout)
	defer cancel()
	output, err := e.RunGit(ctx, append([]string{"--no-optional-locks", "--literal-pathspecs", "status", "--porcelain",
		"-z", "--no-renames", "--untracked-files=all", "--ignored=matching", "--"}, targets...)...)
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 }), err
}

// hasModifiedFiles reports whether target has uncommitted changes to tracked files, or git cannot tell.
func (e *evaluator) hasModifiedFiles(target string) bool {
	entries, err := e.readGitStatus([]string{target})
	return err != nil || slices.ContainsFunc(entries, func(entry string) bool {
		return entry[0] != '?' && entry[0] != '!'
	})
}
