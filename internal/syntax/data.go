package syntax

import (
	"path"
	"strings"

	"github.com/conclave/conclave/internal/text"
)

const (
	templateReason = "a template, not plain source code"
	fixtureReason  = "test data that does not parse"
)

var invalidSampleName = text.NewLazyRegexp(`(?i)(^|[/_.-])(invalid|malformed|corrupt(ed)?|unparse?able)[/_.-]`)

// IsDataFile reports whether CheckData parses a file: it is JSON, JSON Lines or YAML.
func IsDataFile(file string) bool { return getDataParser(file) != nil }

// getDataParser selects a parser by file name. A parser returns the first
// syntax error, or else a reason why it could not check the content.
func getDataParser(file string) func(file, content string) (diagnostic *Diagnostic, skipReason string) {
	switch getExtension(file) {
	case ".json", ".jsonc", ".jsonl", ".ndjson", ".geojson", ".webmanifest", ".ipynb":
		return parseJSON
	case ".yaml", ".yml":
		return parseYAML
	}
	return nil
}

// CheckData checks the syntax of a file that IsDataFile accepts. It sets only Error or Skipped.
func CheckData(file, content string) *File {
	switch {
	case isLFSPointer(content):
		return &File{Skipped: lfsPointerReason}
	case path.Base(file) == "pnpm-lock.yaml":
		return &File{Skipped: "generated code"}
	}
	diagnostic, skipReason := getDataParser(file)(file, content)
	switch {
	case diagnostic == nil:
		return &File{Skipped: skipReason}
	case isFixture(file):
		return &File{Skipped: fixtureReason}
	case isTemplateFile(file, content):
		return &File{Skipped: templateReason}
	}
	return &File{Error: diagnostic}
}

// IsDataSample reports whether a data file may be invalid on purpose: a test's input or an abridged example.
func IsDataSample(file string) bool {
	return IsTest(file) || IsExample(file) || IsSnippet(file) || IsInDirectory(file, "spec", "testing", "corpus") ||
		invalidSampleName().MatchString(path.Join(append(splitDirectories(file), path.Base(file))...))
}

// FindSyntaxError returns the first syntax error of a source or data file, or nil.
func FindSyntaxError(file, content string) *Diagnostic {
	if IsDataFile(file) {
		return CheckData(file, content).Error
	}
	return ParseOutline(file, content).Error
}

var (
	templateFileName = text.NewLazyRegexp(`(?i)[._-](template|tmpl|tpl|j2|jinja2?|erb|ejs|hbs|mustache)\.\w+$`)
	// templateStatement matches control flow, after which no single rendering of the file can be parsed.
	templateStatement = text.NewLazyRegexp(
		`(?m)^[ \t#]*(\{\{|\{%|\{#|<%|%\{|<\?php|\[%)|^[ \t]*(\$\{.*\}|\$[A-Z_]+)[ \t]*$|` +
			`(^|[^$])\{\{[-~]?\s*([#/^]|(if|range|with|define|end)\b)|\{%[-+]?\s*(if|for)\b|<%[-\s]`,
	)
)

func isTemplateFile(file, content string) bool {
	// Ignore string contents: they often contain template syntax, which cannot affect the file's structure.
	structure := removeJSONStrings(content)
	if getExtension(file) == ".yaml" || getExtension(file) == ".yml" {
		structure = removeBlockScalars(content)
	}
	return text.ContainsAny(file, "{{", "{%") || templateFileName().MatchString(file) ||
		templateStatement().MatchString(structure) ||
		IsInDirectory(file, "template", "templates", "_templates") && text.ContainsAny(content, "{{", "{%", "<%", "${")
}

const lfsPointerReason = "a Git LFS pointer"

// isLFSPointer follows the pointer specification: under 1,024 bytes, with the version first.
func isLFSPointer(content string) bool {
	return len(content) < 1024 && strings.HasPrefix(content, "version https://git-lfs.github.com/spec/") &&
		strings.Contains(content, "\noid ")
}

func getLineNumber(content string, offset int) int {
	return strings.Count(content[:min(max(offset, 0), len(content))], "\n") + 1
}
