package editors

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/guard/shell"
	"github.com/conclave/conclave/internal/text"
)

const (
	hookSubcommand = " guard hook "
	// hookWait is how long an installed hook waits for a decision. hookTimeout leaves it time to reply afterwards.
	hookWait    = "5m"
	hookTimeout = 6 * time.Minute
	// minReplyTime is the least time between the end of the hook's wait and the editor's timeout.
	minReplyTime = 30 * time.Second
)

// hookFormat describes an editor's pre-tool hook config.
type hookFormat struct {
	userFile    func(pathResolver) string
	projectFile string
	event       string
	// isGrouped is set if the event lists groups, each with a matcher and its own list of hooks.
	isGrouped   bool
	timeoutUnit time.Duration
	// failClosed holds the fields that make the editor block a call when its hook fails.
	failClosed object
	nextSteps  string
}

// ListHookNames returns the names of the editors that the guard supports.
func ListHookNames() (names []string) {
	for _, e := range listEditors() {
		if e.hook != nil {
			names = append(names, e.name)
		}
	}
	return names
}

// ListHookFiles returns the path of each editor's per-user hook config.
func ListHookFiles(getenv func(string) string) (paths []string) {
	for _, e := range listEditors() {
		if e.hook != nil {
			paths = append(paths, e.hook.userFile(pathResolver{runtime.GOOS, getenv}))
		}
	}
	return paths
}

// ResolveHookName returns the canonical name of an editor that the guard supports.
func ResolveHookName(input string) (string, error) {
	e, err := findHookEditor(input)
	return e.name, err
}

func findHookEditor(input string) (editor, error) {
	e, err := findEditor(input)
	if err != nil || e.hook == nil {
		return editor{}, fmt.Errorf("the guard does not support the editor %q: choose one of %s",
			text.TruncateLine(input, 60), strings.Join(ListHookNames(), ", "))
	}
	return e, nil
}

// NewHookPlan builds the plan that adds the guard's hook to an editor's config. It writes no files.
func NewHookPlan(editor string, o Options) (Plan, error) {
	e, err := findHookEditor(editor)
	if err != nil {
		return Plan{}, err
	}
	if o, err = o.normalize(); err != nil {
		return Plan{}, err
	}
	plan, err := newHookPlan(e, o, hookEntry{e, o}.listEdits)
	if err == nil {
		plan.Entry, err = plan.rewrite("")
	}
	return plan, err
}

// NewHookRemovalPlan builds the plan that removes the guard's hook. It uses only the location in o.
func NewHookRemovalPlan(editor string, o Options) (Plan, error) {
	e, err := findHookEditor(editor)
	if err != nil {
		return Plan{}, err
	}
	o.Binary = serverName
	if o, err = o.normalize(); err != nil {
		return Plan{}, err
	}
	return newHookPlan(e, o, hookEntry{e, o}.listRemovals)
}

func newHookPlan(e editor, o Options, listEdits func(map[string]any) ([]edit, error)) (Plan, error) {
	e.userFile, e.projectFiles = e.hook.userFile, []string{e.hook.projectFile}
	path, err := e.getConfigPath(pathResolver{runtime.GOOS, o.Getenv}, o)
	return Plan{Editor: e.title, Path: path, NextSteps: e.hook.nextSteps, options: o,
		rewrite: func(src string) (string, error) { return applyEdits(jsonFormat{}, src, listEdits) }}, err
}

// hookEntry is the guard's hook in one editor's format.
type hookEntry struct {
	editor
	Options
}

// installedHook is an entry that runs the guard.
type installedHook struct {
	path   []string
	fields map[string]any
	// program and arguments are the parts of the command around hookSubcommand.
	program, arguments string
}

func (h hookEntry) findInstalledHooks(doc map[string]any) (found []installedHook) {
	var visit func(path []string, list any)
	visit = func(path []string, list any) {
		items, _ := list.([]any)
		for i, item := range items {
			itemPath := slices.Concat(path, []string{formatIndex(i)})
			fields, _ := item.(map[string]any)
			command, _ := fields["command"].(string)
			program, arguments, isHook := strings.Cut(command, hookSubcommand)
			isConclave := strings.Contains(strings.ToLower(program), serverName) || program == quoteHookPath(h.Binary)
			if isHook && (isConclave || strings.HasPrefix(arguments, h.name+" --wait ")) {
				found = append(found, installedHook{itemPath, fields, program, arguments})
			}
			visit(append(slices.Clip(itemPath), "hooks"), fields["hooks"])
		}
	}
	visit([]string{"hooks", h.hook.event}, lookupPath(doc, "hooks", h.hook.event))
	return found
}

// quoteHookPath quotes a path for the shell that the editor runs its hooks in.
func quoteHookPath(path string) string {
	path = filepath.ToSlash(path)
	isSpecial := func(r rune) bool {
		return r < 0x80 && text.FoldName(string(r)) == "" && !strings.ContainsRune("/._-+:@", r)
	}
	switch {
	case !strings.ContainsFunc(path, isSpecial):
		return path
	case runtime.GOOS == "windows":
		return `"` + path + `"`
	}
	return shell.Quote(path)
}

var waitFlagPattern = text.NewLazyRegexp(` --wait[ =](\S+)`)

// getTimeout returns the timeout of an entry, in the editor's unit. It keeps the entry's own unless that would expire
// while the hook waits, which lets the call run in an editor that fails open.
func (h hookEntry) getTimeout(hook installedHook) json.Number {
	var wait time.Duration
	if match := waitFlagPattern().FindStringSubmatch(hook.arguments); match != nil {
		wait, _ = time.ParseDuration(match[1]) // The hook denies every call if its --wait is invalid.
	}
	current, _ := hook.fields["timeout"].(json.Number)
	if count, err := current.Float64(); err == nil && count*float64(h.hook.timeoutUnit) >= float64(wait+minReplyTime) {
		return current
	}
	return json.Number(strconv.FormatInt(int64(max(hookTimeout, wait+time.Minute)/h.hook.timeoutUnit), 10))
}

// listEdits adds the hook, or updates an existing one. Its arguments and matcher stay as the user set them.
func (h hookEntry) listEdits(doc map[string]any) (edits []edit, err error) {
	if lookupPath(doc, "disableAllHooks") == true || lookupPath(doc, "hooksConfig", "enabled") == false {
		return nil, fmt.Errorf("the file disables all of %s's hooks: remove disableAllHooks or hooksConfig.enabled, "+
			"then install again", h.title)
	}
	if !h.hook.isGrouped && doc["version"] == nil {
		edits = append(edits, edit{[]string{"version"}, json.Number("1")})
	}
	installed := h.findInstalledHooks(doc)
	for _, hook := range installed {
		desired := append(slices.Clone(h.hook.failClosed), field{"timeout", h.getTimeout(hook)})
		// A committed project config resolves the bare command through each user's PATH.
		isShared := h.Project && hook.program == serverName
		isWrapped := strings.Contains(hook.program, " ") && !strings.ContainsAny(hook.program[:1], `'"`)
		if !isShared && !isWrapped {
			desired = append(desired, field{"command", quoteHookPath(h.Binary) + hookSubcommand +
				h.addHomeFlag(hook.arguments)})
		}
		for _, f := range desired {
			if hook.fields[f.name] != f.value {
				edits = append(edits, edit{slices.Concat(hook.path, []string{f.name}), f.value})
			}
		}
	}
	if len(installed) > 0 {
		return edits, nil
	}
	arguments := h.name + " --wait " + hookWait
	if h.Project {
		arguments += " --project"
	}
	fields := slices.Concat(object{{"command", quoteHookPath(h.Binary) + hookSubcommand + h.addHomeFlag(arguments)},
		{"timeout", h.getTimeout(installedHook{})}}, h.hook.failClosed)
	if h.hook.isGrouped {
		fields = object{{"hooks", appendedItem{slices.Concat(object{{"type", "command"}}, fields)}}}
	}
	item := appendedItem{slices.Concat(object{{"matcher", ".*"}}, fields)}
	return append(edits, edit{[]string{"hooks", h.hook.event}, item}), nil
}

var homeFlagPattern = text.NewLazyRegexp(` --home[ =](?:'[^']*'|"[^"]*"|\\.|[^\s'"\\])+`)

// addHomeFlag records a non-default home, because an editor may not have the shell's CONCLAVE_HOME.
func (h hookEntry) addHomeFlag(arguments string) string {
	if h.ConclaveHome == "" {
		return arguments
	}
	flag := " --home " + quoteHookPath(h.ConclaveHome)
	if homeFlagPattern().MatchString(arguments) {
		return homeFlagPattern().ReplaceAllLiteralString(arguments, flag)
	}
	return arguments + flag
}

// listRemovals removes each of the guard's hooks, and the containers that hold nothing else.
func (h hookEntry) listRemovals(doc map[string]any) (edits []edit, err error) {
	installed := h.findInstalledHooks(doc)
	// Later items go first, so that the indexes of earlier ones stay valid.
	for _, hook := range slices.Backward(installed) {
		path := hook.path
		for len(path) > 1 && isOnlyChild(doc, path) {
			path = path[:len(path)-1]
		}
		edits = append(edits, edit{path, removal{}})
	}
	return edits, nil
}

// isOnlyChild reports whether the container of path would be useless without it.
func isOnlyChild(doc map[string]any, path []string) bool {
	var parent any = doc
	for _, key := range path[:len(path)-1] {
		if index, isIndex := parseIndex(key); isIndex {
			parent = parent.([]any)[index]
		} else {
			parent = lookupPath(parent, key)
		}
	}
	if items, isList := parent.([]any); isList {
		return len(items) == 1
	}
	isGroup := len(path) > 2
	return isGroup || len(parent.(map[string]any)) == 1
}
