package docgen

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// projectMetadata holds the metadata from a project's manifests.
type projectMetadata struct {
	Name, Description string
	Scripts           map[string]string
}

var (
	pyprojectSectionPattern = text.NewLazyRegexp(`(?m)^\[(?:project|tool\.poetry)\]\n(?:(?:[^\[\n].*)?\n)*`)
	tomlStringPattern       = text.NewLazyRegexp(`(?m)^(name|description) *= *["'](.*)["']`)
)

// readProjectMetadata reads the manifests, all of which are optional. The name defaults to the directory name.
func readProjectMetadata(env toolkit.Env, root string, modules []module) (metadata projectMetadata) {
	read := func(name string) string {
		content, _ := env.Read(path.Join(root, name))
		return content
	}
	_ = json.Unmarshal([]byte(read("package.json")), &metadata)
	python := map[string]string{}
	for _, field := range tomlStringPattern().FindAllStringSubmatch(
		pyprojectSectionPattern().FindString(read("pyproject.toml")), -1) {
		python[field[1]] = field[2]
	}
	metadata.Name = cmp.Or(modfile.ModulePath([]byte(read("go.mod"))), metadata.Name, python["name"],
		filepath.Base(filepath.Join(env.Project, root)))
	metadata.Description = cmp.Or(metadata.Description, python["description"])
	for _, m := range modules {
		if m.path == "." {
			metadata.Description = cmp.Or(metadata.Description, m.Doc)
		}
	}
	return metadata
}

func renderReadme(metadata projectMetadata, modules []module, docs *Docs) string {
	var page, libraries, commands strings.Builder
	fmt.Fprintf(&page, "# %s\n\n", escapeInline(metadata.Name))
	if metadata.Description != "" {
		page.WriteString(renderComment(metadata.Description) + "\n\n")
	}
	fmt.Fprintf(&page,
		"Exported declarations: %d, of which %d have a comment. The [API reference](API.md) lists them all.\n",
		docs.Exports, docs.Documented)
	for _, m := range modules {
		summary, _, _ := strings.Cut(m.Doc, "\n\n")
		if summary != "" {
			summary = ": " + escapeInline(summary)
		}
		if m.Package == "main" {
			fmt.Fprintf(&commands, "- %s%s\n", escapeInline("go run ./"+strings.TrimPrefix(m.path, ".")), summary)
		} else if len(m.Symbols) > 0 {
			fmt.Fprintf(&libraries, "- **%s** (%s, %d of %d documented)%s\n", escapeInline(m.getTitle()), m.language,
				m.countDocumented(), len(m.Symbols), summary)
		}
	}
	for _, script := range slices.Sorted(maps.Keys(metadata.Scripts)) {
		fmt.Fprintf(&commands, "- npm run %s\n", escapeInline(script))
	}
	for _, section := range [][2]string{{"Commands", commands.String()}, {"Modules", libraries.String()}} {
		if section[1] != "" {
			fmt.Fprintf(&page, "\n## %s\n\n%s", section[0], section[1])
		}
	}
	return page.String()
}

func renderAPIReference(metadata projectMetadata, modules []module) string {
	blocks := []string{"# " + escapeInline(metadata.Name) + ": API reference"}
	for _, m := range modules {
		if len(m.Symbols) > 0 {
			blocks = append(blocks, "## "+escapeInline(m.getTitle()), renderComment(m.Doc))
		}
		for _, s := range m.Symbols {
			blocks = append(blocks, "### "+escapeInline(text.TruncateLine(s.Name, 80)),
				text.FormatCodeBlock(string(m.language), text.StripControlCharacters(s.Signature)),
				renderComment(s.Doc))
		}
	}
	return strings.Join(slices.DeleteFunc(blocks, func(block string) bool { return block == "" }), "\n\n")
}

func (m module) getTitle() string {
	if m.path == "." {
		return m.Package
	}
	return m.path
}

// markupPattern matches a code span, which is kept, or a character that could start markup.
var markupPattern = text.NewLazyRegexp("`+[^`]*`+|[\\\\`*_<\\[\\]#|~&]|^[-=]{2}|^=")

// escapeInline collapses s to one line and escapes Markdown links, headings and HTML.
func escapeInline(s string) string {
	return markupPattern().ReplaceAllStringFunc(text.CollapseWhitespace(text.StripControlCharacters(s)),
		func(found string) string {
			code := strings.Trim(found, "`")
			switch {
			case found[0] != '`':
				return `\` + found
			case code == "":
				return strings.Repeat("\\`", len(found))
			}
			return "`" + code + "`"
		})
}

var docTagPattern = text.NewLazyRegexp(`^ ?@\w|^:(?:param|type|returns?|rtype|raises)\b`)

// renderComment renders a comment as Markdown: examples and indented lines as code blocks, and tags as a list.
func renderComment(comment string) string {
	var lines, code []string
	flush := func() {
		if example := strings.Join(text.Dedent(strings.Join(code, "\n")), "\n"); example != "" {
			lines = append(lines, "", text.FormatCodeBlock("", example), "")
		}
		code = nil
	}
	fenced, inExample, previous := false, false, ""
	for _, line := range generate.SplitLines(text.StripControlCharacters(comment)) {
		trimmed := strings.TrimSpace(line)
		isTag := !fenced && docTagPattern().MatchString(line)
		// A space-indented line directly after a text line is a continuation, not code.
		indented := strings.HasPrefix(line, "\t") ||
			strings.HasPrefix(line, "    ") && (code != nil || previous == "" || strings.HasSuffix(previous, ":"))
		previous = trimmed
		switch {
		case strings.HasPrefix(trimmed, "```"):
			fenced, inExample = !fenced, false
			flush()
		case isTag:
			flush()
			inExample = strings.HasPrefix(trimmed, "@example")
			lines = append(lines, "- "+escapeInline(trimmed))
		case fenced, inExample, code != nil && trimmed == "", indented:
			code = append(code, line)
		default:
			flush()
			lines = append(lines, escapeInline(trimmed))
		}
	}
	flush()
	return strings.TrimSpace(strings.Join(slices.CompactFunc(lines, func(a, b string) bool { return a+b == "" }), "\n"))
}
