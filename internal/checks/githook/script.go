package githook

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/conclave/conclave/internal/workspace"
	"github.com/conclave/conclave/run"
)

const (
	hookMarker      = "# Written by `conclave hook install`; `conclave hook uninstall` removes it."
	chainedHookName = "pre-commit.before-conclave"
	huskyLine       = checkCommand + " || exit $?"
)

// hookScript runs the chained hook first, because that hook may change the staged content. A shell script is sourced,
// so that $0 still holds its original name.
const hookScript = `#!/bin/sh
` + hookMarker + `
earlier="${0%pre-commit*}` + chainedHookName + `"
if [ -x "$earlier" ]; then
	IFS= read -r first <"$earlier"
	[ -L "$earlier" ] && first=
	case "$first" in
	'#!'*[/\ ]sh | '#!'*[/\ ]bash) ${first#??} -c '. "${0%pre-commit*}` + chainedHookName + `"' "$0" || exit $? ;;
	*) "$earlier" || exit $? ;;
	esac
fi
exec ` + checkCommand + "\n"

func writeHook(path string) (string, error) {
	existingContent, err := readOptionalFile(path)
	if err != nil {
		return "", err
	}
	chainedPath := filepath.Join(filepath.Dir(path), chainedHookName)
	if workspace.PathExists(path) && !strings.Contains(existingContent, hookMarker) {
		if workspace.PathExists(chainedPath) {
			return "", run.Invalid("cannot chain the existing hook %s: %s already exists; "+
				"merge the two hooks, or remove one", path, chainedPath)
		}
		if err := os.Rename(path, chainedPath); err != nil {
			return "", err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	if err := writeOrRemoveFile(path, hookScript, 0o755); err != nil {
		return "", err
	}
	message := "Installed " + path + "."
	if workspace.PathExists(chainedPath) {
		message += " The existing hook is now " + chainedHookName + ", and runs first."
	}
	return message, os.Chmod(path, 0o755)
}

func removeHook(path string) (bool, error) {
	if existingContent, err := readOptionalFile(path); err != nil || !strings.Contains(existingContent, hookMarker) {
		return false, err
	}
	if chainedPath := filepath.Join(filepath.Dir(path), chainedHookName); workspace.PathExists(chainedPath) {
		return true, os.Rename(chainedPath, path)
	}
	return true, os.Remove(path)
}

// findHuskyScript returns the path of the user-maintained script, or "" without Husky. Husky regenerates .husky/_.
func (paths repoPaths) findHuskyScript() string {
	dir := paths.hooksDir
	hasHuskyRuntime := workspace.PathExists(filepath.Join(dir, "h")) ||
		workspace.PathExists(filepath.Join(dir, "husky.sh"))
	if filepath.Base(dir) == "_" && hasHuskyRuntime {
		return filepath.Join(filepath.Dir(dir), "pre-commit")
	}
	if workspace.PathExists(filepath.Join(dir, "_", "husky.sh")) {
		return filepath.Join(dir, "pre-commit")
	}
	return ""
}

// addToScript appends the check, so that it runs after any formatter. If the script has an exit or exec, the check is
// inserted at the start instead.
func addToScript(path string) error {
	script, err := readOptionalFile(path)
	switch {
	case err != nil || strings.Contains("\n"+script, "\n"+huskyLine):
		return err
	case regexp.MustCompile(`(?m)\bexit\b|(^|[;&|]|\bthen|\belse)\s*exec\b`).MatchString(script):
		shebang := regexp.MustCompile(`^#!.*\n`).FindString(script)
		script = shebang + huskyLine + "\n" + script[len(shebang):]
	case script == "" || strings.HasSuffix(script, "\n"):
		script += huskyLine + "\n"
	default:
		script += "\n" + huskyLine + "\n"
	}
	return writeOrRemoveFile(path, script, 0o755)
}

func removeFromScript(path string) (bool, error) {
	script, err := readOptionalFile(path)
	if err != nil || !strings.Contains(script, huskyLine+"\n") {
		return false, err
	}
	return true, writeOrRemoveFile(path, strings.Replace(script, huskyLine+"\n", "", 1), 0o755)
}
