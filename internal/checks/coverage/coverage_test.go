package coverage

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/conclave/conclave/internal/workspace"
)

// sampleReports each have the file src/calc, whose lines 2 and 5 ran and whose line 3 did not.
var sampleReports = map[Format]string{
	LCOV: "TN:\nSF:src/calc\nFN:1,abs\nFNDA:1,abs\nDA:2,1,checksum\nDA:3,0\nDA:5,0\nBRDA:2,0,0,-\nLF:3\nLH:1\n" +
		"end_of_record\nSF:src/calc\nDA:0,1\nDA:5,1.5e+07\nend_of_record\n",
	Cobertura: `<?xml version="1.0" encoding="ISO-8859-1"?>
<!DOCTYPE coverage SYSTEM "coverage-04.dtd">
<coverage line-rate="0.66"><sources><source> /build </source></sources><packages><package name="src"><classes>
<class name="Calc" filename="src/calc"><methods><method name="abs"><lines><line number="2" hits="1"/></lines></method>
</methods><lines><line number="2" hits="1" branch="true"/><line number="3" hits="0"/></lines></class>
<class name="Calc.Inner" filename="src/calc"><lines><line number="5" hits="4294967296"/></lines></class>
</classes></package></packages></coverage>`,
	JaCoCo: `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<!DOCTYPE report PUBLIC "-//JACOCO//DTD Report 1.1//EN" "report.dtd"><report name="calc"><group name="core">
<package name="src"><class name="src/Calc" sourcefilename="calc"><method name="abs" line="2"/></class>
<sourcefile name="calc"><line nr="2" mi="1" ci="2" mb="1" cb="1"/><line nr="3" mi="3" ci="0"/>
<line nr="5" mi="0" ci="2"/><counter type="LINE" missed="1" covered="2"/></sourcefile></package></group></report>`,
	GoProfile: "mode: set\nsrc/calc:2.2,2.11 1 1\nsrc/calc:3.3,4.1 1 0\nsrc/calc:5.2,5.10 1 0\n" +
		"mode: set\nsrc/calc:2.2,2.11 1 0\nsrc/calc:5.2,5.10 1 1\nsrc/calc:4.2,4.3 0 0\n",
	Istanbul: `{"src/calc": {"s": {"0": 1, "1": 0, "2": 7}, "statementMap": {
"0": {"start": {"line": 2, "column": 2}, "end": {"line": 4, "column": null}},
"1": {"start": {"line": 3, "column": 4}}, "2": {"start": {"line": 5, "column": 2}}}}}`,
}

func TestParse(t *testing.T) {
	for format, content := range sampleReports {
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(content)
		require.NoError(t, err)
		for encoding, encoded := range map[string]string{
			"LF": content, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(content, "\n", "\r\n"), "UTF-16": utf16,
		} {
			t.Run(string(format)+"/"+encoding, func(t *testing.T) {
				report, err := Parse(strings.NewReader(encoded))
				require.NoError(t, err)
				assert.Equal(t, format, report.Format)
				assert.Equal(t, Counts{2, 3}, report.Profile.CountStatements())
				assert.Equal(t, map[int]bool{2: true, 3: false, 5: true},
					report.Profile["src/calc"].SelectLines([]int{1, 2, 3, 4, 5, 6}))
			})
		}
	}
}

func TestParseErrors(t *testing.T) {
	for name, c := range map[string]struct{ content, expected string }{
		"empty":                {" \n", "empty"},
		"text summary":         {"Name  Stmts  Miss\nTOTAL 10 0 100%\n", "expected lcov"},
		"HTML":                 {"<html></html>", "expected lcov"},
		"Clover":               {`<coverage><project><file name="a"/></project></coverage>`, "expected lcov"},
		"JSON summary":         {`{"total": {"lines": {"pct": 100}}}`, "expected lcov"},
		"truncated lcov":       {"SF:a\nDA:1,1\n", "truncated"},
		"truncated XML":        {sampleReports[JaCoCo][:300], "EOF"},
		"truncated Go profile": {"mode: set\na.go:1.1,2", "line 2"},
		"invalid hit count":    {"SF:a\nDA:1,many\nend_of_record\n", "line 2"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Parse(strings.NewReader(c.content))
			assert.ErrorContains(t, err, c.expected)
		})
	}
}

func FuzzParse(f *testing.F) {
	for _, content := range sampleReports {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		report, _ := Parse(strings.NewReader(content))
		counts := report.Profile.CountStatements()
		assert.True(t, 0 <= counts.Covered && counts.Covered <= counts.Total, counts)
	})
}

func TestResolvePaths(t *testing.T) {
	root := t.TempDir()
	files := []string{"a/src/main/java/org/App.java", "b/src/main/java/org/App.java", "b/src/main/kotlin/util/Text.kt",
		"index.js", "service/go.mod", "service/main.go", "src/calc.js", "web/src/calc.js"}
	for _, file := range append([]string{"node_modules/lib/index.js"}, files...) {
		require.NoError(t, os.MkdirAll(filepath.Join(root, filepath.Dir(file)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, file), []byte("module example.com/api/v2\n"), 0o644))
	}
	resolver := NewResolver(workspace.Workspace{Project: root}, files)
	for name, c := range map[string]struct {
		format                            Format
		path, reportDirectory, sourceRoot string
		expected, expectedUnresolved      string
	}{
		"relative":            {path: "./src/calc.js", reportDirectory: "coverage", expected: "src/calc.js"},
		"backslashes":         {path: `src\calc.js`, expected: "src/calc.js"},
		"absolute":            {path: root + "/web/src/calc.js", expected: "web/src/calc.js"},
		"relative to package": {path: "src/calc.js", reportDirectory: "web/coverage", expected: "web/src/calc.js"},
		"source root":         {path: "calc.js", sourceRoot: root + "/web/src", expected: "web/src/calc.js"},
		"container":           {path: "/container/app/web/src/calc.js", expected: "web/src/calc.js"},
		"container root":      {path: "calc.js", sourceRoot: "/container/web/src", expected: "web/src/calc.js"},
		"Nx layout":           {path: "src/calc.js", reportDirectory: "coverage/web", expected: "web/src/calc.js"},
		"Go module":           {format: GoProfile, path: "example.com/api/v2/main.go", expected: "service/main.go"},
		"Maven module": {format: JaCoCo, path: "org/App.java", reportDirectory: "b/target/site",
			expected: "b/src/main/java/org/App.java"},
		"Kotlin package": {format: JaCoCo, path: "org/util/Text.kt", expected: "b/src/main/kotlin/util/Text.kt"},
		"ambiguous":      {format: JaCoCo, path: "org/App.java", expectedUnresolved: "org/App.java"},
		"missing":        {path: "lib/calc.js", expectedUnresolved: "lib/calc.js"},
		"ignored file":   {path: "node_modules/lib/index.js"},
	} {
		t.Run(name, func(t *testing.T) {
			report := Report{Format: c.format, Profile: Profile{c.path: File{}}, SourceRoots: []string{c.sourceRoot}}
			resolved, unresolved := resolver.ResolvePaths(report, filepath.ToSlash(filepath.Clean(c.reportDirectory)))
			assert.Equal(t, c.expected, strings.Join(slices.Collect(maps.Keys(resolved)), ","))
			assert.Equal(t, c.expectedUnresolved, strings.Join(slices.Collect(maps.Keys(unresolved)), ","))
		})
	}
}
