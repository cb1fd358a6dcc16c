package syntax

import (
	"strconv"
	"strings"

	"github.com/conclave/conclave/internal/text"
)

// goja parses scripts, not modules. convertModuleToScript rewrites module syntax to calls and
// assignments that use these names, and readModule extracts them from the tree. An import statement
// inside a template literal remains string content.
const (
	importCall    = "$import"  // $import("path", "a, { b as c }")
	exportCall    = "$export"  // $export("{ a, b as c }")
	exportNext    = "$next"    // precedes an exported declaration
	defaultExport = "$default" // is assigned the default export
	dynamicImport = "$mport"
	fieldSuffix   = "$" // appended to a field name that goja would parse as a keyword
)

var moduleStatement = text.NewLazyRegexp(
	`^(import|export) (?:(?:(?:defer |source )?([\w$\\]+|(?:[\w$\\]+, )?(?:\{[^}` + "`" + `]*\}|\*(?: as [\w$\\]+| as "[^"]*")?)) from )?("[^"\n]*")(?: (?:with|assert) \{[^}]*\})?|(\{[^}` + "`" + `]*\}));\n`,
)

// convertModuleToScript rewrites esbuild's output, which has a fixed format. It preserves lines and columns, except
// that it prepends one line: an async function header, for top-level await.
func convertModuleToScript(code string) string {
	for _, substitution := range [][2]string{
		{"import(", dynamicImport + "("}, {"import.meta", "$mport.meta"},
		{"for await (", "for       ("}, {"(await using ", "(const       "}, {"(using ", "(const "},
	} {
		code = strings.ReplaceAll(code, substitution[0], substitution[1])
	}
	var script strings.Builder
	script.Grow(len(code) + 256)
	script.WriteString("async function module() {\n")
	if strings.HasPrefix(code, "#!") {
		code = "//" + code[2:]
	}
	for code != "" {
		replacement, length := rewriteLinePrefix(code)
		script.WriteString(replacement)
		code = code[length:]
		if !strings.HasSuffix(replacement, "\n") {
			line, rest, _ := strings.Cut(code, "\n")
			script.WriteString(line)
			script.WriteByte('\n')
			code = rest
		}
	}
	script.WriteString("}")
	return script.String()
}

// rewriteLinePrefix returns the replacement for the first length bytes of code.
func rewriteLinePrefix(code string) (replacement string, length int) {
	if strings.HasPrefix(code, "import ") || strings.HasPrefix(code, "export {") ||
		strings.HasPrefix(code, "export *") {
		// Matching on one statement lets the regexp package use its faster matcher.
		end := strings.Index(code, ";\n") + len(";\n")
		if m := moduleStatement().FindStringSubmatch(code[:end]); m != nil {
			lines := strings.Repeat("\n", strings.Count(m[0], "\n"))
			switch {
			case m[4] != "":
				return exportCall + "(" + strconv.Quote(m[4]) + ");" + lines, end
			case m[1] == "export":
				m[2] = ""
			}
			return importCall + "(" + m[3] + "," + strconv.Quote(m[2]) + ");" + lines, end
		}
	}
	statement := strings.TrimPrefix(strings.TrimLeft(code, " "), "static ")
	indent := len(code) - len(statement)
	for _, substitution := range [][2]string{
		{"export default ", defaultExport + "="}, {"export ", exportNext + ";"}, {"await using ", "const"},
		{"using ", "const"},
		{"get = ", "get" + fieldSuffix + "="}, {"set = ", "set" + fieldSuffix + "="},
		{"async = ", "async" + fieldSuffix + "="},
	} {
		if strings.HasPrefix(statement, substitution[0]) && (indent == 0 || !strings.HasPrefix(statement, "export")) {
			length = indent + len(substitution[0])
			return code[:indent] + substitution[1] + strings.Repeat(" ",
				len(substitution[0])-len(substitution[1])), length
		}
	}
	return "", 0
}

// readModule populates the imports and aliases of f, and names its default export.
func readModule(f *File) {
	for _, statement := range f.Tree.Children {
		if target, value := statement.Child(0), statement.Child(1); statement.Is(Assign) &&
			target.Is(Name, defaultExport) {
			target.Text = "default"
			if (value.Is(Func) || value.Is(Class)) && value.Text != "" {
				target.Text = value.Text
			}
		}
	}
	f.readImports(f.Tree, false)
}

func (f *File) readImports(n *Node, deferred bool) {
	callee, path := n.Child(0), n.Child(1)
	switch {
	case n.Is(Call) && callee.Is(Name, importCall, dynamicImport, "require") && path.Is(String):
		f.Imports = append(f.Imports, Import{Path: path.Text, Line: n.Line,
			Deferred: deferred || callee.Text == dynamicImport})
		if callee.Text == importCall && n.Child(2) != nil {
			f.readImportClause(normalizeModuleName(path.Text), n.Child(2).Text)
		}
	case n.Is(Call) && callee.Is(Func):
		f.readImports(callee.Child(-1), deferred) // immediately invoked function
		for _, argument := range n.Children[1:] {
			f.readImports(argument, deferred)
		}
		return
	case n.Is(Assign):
		f.readRequire(n.Child(0), n.Child(1))
	}
	for _, child := range n.Children {
		f.readImports(child, deferred || n.Kind == Func)
	}
}

// readImportClause records the aliases bound by "a, { b as c }" or "* as a".
func (f *File) readImportClause(module, clause string) {
	defaultClause, members, _ := strings.Cut(clause, "{")
	for _, local := range parseClauseNames(defaultClause) {
		f.aliases[local] = module
	}
	for name, local := range parseClauseNames(members) {
		f.aliases[local] = strings.TrimSuffix(module+"."+name, ".default")
	}
}

// parseClauseNames maps "{ a, b as c }" to a: a and b: c.
func parseClauseNames(clause string) map[string]string {
	names := map[string]string{}
	for item := range strings.SplitSeq(strings.Trim(clause, "{}"), ",") {
		if words := strings.Fields(item); len(words) > 0 {
			names[words[0]] = words[len(words)-1]
		}
	}
	return names
}

// readRequire records the aliases bound to require("m"), to one of its members, or to util.promisify
// of an imported function.
func (f *File) readRequire(target, value *Node) {
	root := value
	if value.Is(Member) {
		root = value.Child(0)
	}
	if value.Is(Call) && value.Child(1) != nil && f.GetQualifiedName(value.Child(0)) == "util.promisify" {
		value = value.Child(1)
	} else if _, ok := getRequiredModule(root); !ok {
		return
	}
	module := f.GetQualifiedName(value)
	if target.Is(Name) {
		f.aliases[target.Text] = module
	}
	for _, pair := range target.Children {
		if pair.Is(Pair) && pair.Child(0).Is(Name) {
			f.aliases[pair.Child(0).Text] = module + "." + pair.Text
		}
	}
}

// getRequiredModule returns the module name if n is require("module").
func getRequiredModule(n *Node) (string, bool) {
	if n.Is(Call) && n.Child(0).Is(Name, "require") && n.Child(1).Is(String) {
		return n.Child(1).Text, true
	}
	return "", false
}

func normalizeModuleName(specifier string) string { return strings.TrimPrefix(specifier, "node:") }
