package testgen

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
)

// draft is a generated test file, split into a header and tests so that individual tests can be omitted.
type draft struct {
	Header string
	Tests  []draftTest
}

type draftTest struct{ Name, Code string }

func (d *draft) getTestNames() (names []string) {
	for _, test := range d.Tests {
		names = append(names, test.Name)
	}
	return names
}

// render returns the file content with only the named tests.
func (d *draft) render(language syntax.Language, names []string) string {
	return adapters[language].renderTests(d, names)
}

func (d *draft) joinTests(names []string, separator string) string {
	parts := []string{strings.TrimSpace(d.Header)}
	for _, test := range d.Tests {
		if slices.Contains(names, test.Name) {
			parts = append(parts, strings.TrimSpace(test.Code))
		}
	}
	return strings.ReplaceAll(strings.TrimSpace(strings.Join(parts, separator)), "\r\n", "\n") + "\n"
}

var (
	assertionPattern = text.NewLazyRegexp(`(?i)assert|expect|require\.|raises|\.(?:Error|Fatal|Fail)|\(t, `)
	testNamePattern  = text.NewLazyRegexp(`^(?:Test|test)[\p{L}\p{N}_]*$`)
)

// validateDraft runs the checks that require no toolchain.
func (t *target) validateDraft(d *draft) error {
	if len(d.Tests) == 0 {
		return errors.New("there are no tests")
	}
	file, err := generate.ParseSource(t.testFile, d.render(t.Language, d.getTestNames()))
	if err != nil {
		return err
	}
	var failures []error
	if len(secrets.FindMasks(file.Text)) > 0 {
		failures = append(failures, errors.New("the tests contain a [secret:...] mask, which is not the real value"))
	}
	declared := map[string]bool{}
	for _, statement := range file.Tree.Children {
		if statement.Is(syntax.Other) { // decorated
			statement = statement.Child(-1)
		}
		if statement.Is(syntax.Func) && testNamePattern().MatchString(statement.Text) {
			declared[statement.Text] = true
		} else if statement.Is(syntax.Call) && statement.Child(1).Is(syntax.String) {
			declared[statement.Child(1).Text] = true
		}
	}
	for _, test := range d.Tests {
		if !declared[test.Name] {
			failures = append(failures,
				fmt.Errorf("the name %q is repeated, or is not that of a top-level test in the code", test.Name))
		} else if !assertionPattern().MatchString(test.Code) {
			failures = append(failures, fmt.Errorf("%s asserts nothing", test.Name))
		}
		delete(declared, test.Name)
	}
	return errors.Join(failures...)
}
