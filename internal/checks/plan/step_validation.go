package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/expression"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

var (
	shellName       = text.NewLazyRegexp(`(^|[/\\])(a|ba|da|k|z)?sh(\.exe)?$`)
	shellScriptFlag = text.NewLazyRegexp(`^-[a-zA-Z]*c[a-zA-Z]*$`)
)

// validateDefinition makes the checks of a step that need the request's scope or the caller's secrets.
func validateDefinition(definition run.SequenceStep, scope run.Scope, keys []string) error {
	// Masking would corrupt the argument, so a step with a secret is rejected.
	content := fmt.Sprintf("%s\n%s\n%s", definition.Template(), definition.If, definition.ForEach)
	if _, secretCount := secrets.Mask(content, keys...); secretCount > 0 {
		return run.Invalid("params contain a secret, which would be stored in the run history; " +
			"pass a file path, or set the secret in the server's env or headers")
	}
	references, err := definition.ListReferences()
	if err != nil {
		return err
	}
	for _, reference := range references {
		// With no file argument, an index would select an arbitrary project file.
		if reference.Root == run.RootFiles && len(reference.Path) > 0 && len(scope.Files) == 0 {
			return run.Invalid("${{ %s }} requires a file argument, but none was specified", reference.Written)
		}
	}
	return cmp.Or(validateExpression("if", definition.If), validateExpression("forEach", definition.ForEach),
		definition.ValidateCriteria(), validateShellScript(definition.Run))
}

// validateShellScript refuses a reference in the script of `sh -c`, where a file name or a model's reply would
// run as code. The shell may follow a wrapper such as env.
func validateShellScript(command run.Command) error {
	shellIndex := slices.IndexFunc(command, shellName().MatchString)
	if shellIndex < 0 {
		return nil
	}
	hasScriptFlag, isOptionValue := false, false
	for _, argument := range command[shellIndex+1:] {
		isOption := strings.HasPrefix(argument, "-")
		switch {
		case hasScriptFlag && strings.Contains(strings.ReplaceAll(argument, "$${{", ""), "${{"):
			return run.Invalid(`a reference in the script of %s would run as code; pass it as an argument: `+
				`[sh, -c, 'wc -l < "$1"', sh, "${{ item }}"]`, command[shellIndex])
		case !isOption && !isOptionValue:
			return nil // The arguments after the script are data.
		}
		hasScriptFlag = hasScriptFlag || shellScriptFlag().MatchString(argument)
		isOptionValue = isOption && strings.HasSuffix(argument, "o") // As in -o pipefail.
	}
	return nil
}

func validateExpression(field string, source run.Expression) error {
	if source == "" {
		return nil
	}
	if err := expression.Validate(source); err != nil {
		return fmt.Errorf("%s: %w", field, err)
	}
	return nil
}

// RefuseCommands returns an error if steps has a run step. Only the user's own requests and config may have one.
func RefuseCommands(steps []run.SequenceStep) error {
	for _, step := range steps {
		if step.IsCommand() {
			return run.Invalid("step %q: run is allowed only in a file that you pass to `conclave sequence` "+
				"on the local engine, or in a sequence that is saved in trusted config", step.Name)
		}
	}
	return nil
}

// HasSideEffects reports whether the step may change something that Conclave does not control.
func (s Step) HasSideEffects() bool { return s.Configured && !s.ReadOnly || s.Spec.IsCommand() }
