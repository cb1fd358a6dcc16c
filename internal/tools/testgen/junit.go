package testgen

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/conclave/conclave/internal/checks/coverage"
)

type junitProblem struct {
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

type junitCase struct {
	File     string         `xml:"file,attr"`
	Class    string         `xml:"classname,attr"`
	Name     string         `xml:"name,attr"`
	Failures []junitProblem `xml:"failure"`
	Errors   []junitProblem `xml:"error"`
	Skips    []junitProblem `xml:"skipped"`
}

// readJUnitCases reads the testcase elements of a JUnit XML file, at any depth of nested suites.
func (j suiteRun) readJUnitCases(reportPath string) (cases []testCase, err error) {
	file, err := os.Open(reportPath)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoder, hasSuite := coverage.NewXMLDecoder(file), false
	for {
		token, err := decoder.Token()
		switch {
		case errors.Is(err, io.EOF) && hasSuite:
			return cases, nil
		case errors.Is(err, io.EOF):
			return nil, errors.New("expected JUnit XML, but found no testsuite element")
		case err != nil:
			return nil, err
		}
		element, _ := token.(xml.StartElement)
		hasSuite = hasSuite || strings.HasPrefix(element.Name.Local, "testsuite")
		if element.Name.Local == "testcase" {
			var test junitCase
			if err := decoder.DecodeElement(&test, &element); err != nil {
				return nil, err
			}
			cases = append(cases, j.convertJUnitCase(test))
		}
	}
}

func (j suiteRun) convertJUnitCase(test junitCase) testCase {
	c := testCase{file: cmp.Or(test.Class, test.File), names: []string{test.Name}}
	for _, problem := range append(test.Failures, test.Errors...) {
		detail := j.redactOutput(problem.Detail)
		if j.runner == pytest {
			// A Python traceback ends with the cause.
			detail = getSuffix(detail, 400)
		}
		c.failed, c.output = true, problem.Message+"\n"+detail
	}
	c.passed = !c.failed && test.Skips == nil
	if j.runner == pytest {
		// The parameters are removed from the name. A module that fails to load is a case with no class.
		c.names[0], _, _ = strings.Cut(test.Name, "[")
		if test.Class == "" {
			c.file, c.names = c.names[0], nil
		}
	}
	return c
}
