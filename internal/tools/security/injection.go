package security

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
)

var (
	sqlStatement = text.NewLazyRegexp(
		`(?is)^[\s(]*(select\s.*\bfrom\s|(insert|replace)\s+(or\s+\w+\s+|ignore\s+)?into\s|update\s+\S+\s+set\s|delete\s+from\s|with\s+\w+\s+as\s*\(|(drop|alter|create|truncate)\s+table\s)`,
	)
	// sqlValuePosition matches SQL that ends at a value position.
	sqlValuePosition = text.NewLazyRegexp(
		`(?is)([\w\x00)\]"` + "`" + `]\s*(=|<>|!=|<=?|>=?)|\si?like|\sbetween|\svalues\s*\(([^()]*,)?)\s*["%]*$`,
	)
	// schemaStatement matches DDL and catalog statements, whose values are identifiers rather than user data.
	schemaStatement = text.NewLazyRegexp(
		`(?i)^[\s(]*(create|alter|drop|show|pragma)\s|information_schema|\bsqlite_|\bpg_|\bsys\.|_columns\b`,
	)
	// dynamicTableName matches statements whose table name is a dynamic segment.
	dynamicTableName = text.NewLazyRegexp(`(?i)\b(from|into|update)\s+\S*\x00`)
	htmlTag          = text.NewLazyRegexp(`(?i)</[a-z][a-z0-9]*>|<(br|p|h1|a|img)[ >/]`)
)

// sqlCheckKey identifies an expression's dynamic segments that checkSQLInjection has already checked.
type sqlCheckKey struct {
	concatNode *syntax.Node
	origin     origin
	isExecuted bool
}

func (s *site) checkSQL() {
	switch callee := s.node.Child(0); {
	case s.kind == stringSite:
		s.checkSQLInjection(s.values[0], false)
	case s.kind == propertySite && s.node.Is(syntax.Pair, "text", "sql"):
		s.checkSQLInjection(s.values[0], true) // the query objects of pg and mysql
	case s.kind == callSite && (isQueryMethod(callee.Text) || callee.Is(syntax.Member) && callee.Child(0).Text == "db"):
		// A context or a destination may come before the statement.
		if i := slices.IndexFunc(s.values[:min(3, len(s.values))], taintValue.hasText); i >= 0 {
			s.checkSQLInjection(s.values[i], true)
		}
	}
}

func (s *site) checkCommand() {
	if s.kind == callSite || s.kind == listSite {
		s.checkShellArguments(s.node, s.values)
	}
	if v := s.getValue(0); s.kind == callSite && (s.runsShell(s.node, s.calleeName) ||
		v.isRequestText() && shellWrapperName().MatchString(s.node.Child(0).Text)) {
		s.checkCommandInjection(s.node, v)
	}
}

func (s *site) checkEval() {
	isEval := s.calleeName == "eval" || s.calleeName == "exec" && s.adapter.execRunsCode
	if isEval && s.getValue(0).getMaxOrigin() == originRequest {
		s.addMatch(s.node, true, "Untrusted input is run as code.")
	}
}

func (s *site) checkHTML() {
	switch n := s.node; {
	case s.kind == callSite:
		s.checkHTMLCall(n.Child(0))
	case s.kind == stringSite:
		if _, node := findMaxTaint(s.values[0], nil); node != nil && isTaintedHTML(s.values[0]) {
			s.addMatch(node, false, untrustedHTMLMessage)
		}
	case s.kind == assignmentSite && n.Child(0).Is(syntax.Member, "innerHTML", "outerHTML"),
		s.kind == propertySite && n.Text == "__html":
		s.checkHTMLInjection(s.values[0])
	case s.kind == outputSite, s.kind == assignmentSite && n.Child(0).Is(syntax.Member, "body"):
		s.checkResponseBody()
	}
}

func (s *site) checkHTMLCall(callee *syntax.Node) {
	switch name := s.calleeName; {
	case callee.Is(syntax.Member, "insertAdjacentHTML"):
		s.checkHTMLInjection(s.getValue(1))
	case name == "document.write" || name == "document.writeln" || name == "template.HTML",
		slices.Contains(s.adapter.htmlFunctions, callee.Text):
		s.checkHTMLInjection(s.getValue(0))
	case s.adapter.sendWritesHTML && callee.Is(syntax.Member, "send") && strings.HasPrefix(name, "res."):
		if v := s.getValue(0); v.isRequestText() {
			s.checkHTMLInjection(v)
		}
	case slices.ContainsFunc(s.values, isTaintedHTML) && responseWriterName().MatchString(callee.Text):
		s.checkResponseBody()
	}
}

// checkSQLInjection reports the unsafe dynamic segments in a SQL statement. isExecuted is true if v reached a database
// call.
func (s *site) checkSQLInjection(v taintValue, isExecuted bool) {
	if v.getMaxOrigin() <= originSafe {
		return
	}
	text := v.renderText()
	verb, _, _ := strings.Cut(strings.TrimLeft(text, " \t\n("), " ")
	isStatement := sqlStatement().MatchString(text)
	// "Select a file from ..." is not a query.
	if !isExecuted && (!isStatement || verb != strings.ToUpper(verb) && !strings.Contains(text, " where ")) {
		return
	}
	// An incrementally built statement is checked repeatedly, so record its segments to avoid duplicates.
	defer func() {
		for _, p := range v {
			if isStatement && p.origin > originSafe {
				s.checkedSQL[sqlCheckKey{p.concatNode, p.origin, isExecuted}] = true
			}
		}
	}()
	end := 0
	for _, p := range v {
		end += len(p.text)
		if p.origin == originLiteral {
			continue
		}
		before := text[:end]
		end += len(dynamicMarker)
		if p.origin == originSafe || p.concatNode == nil ||
			s.checkedSQL[sqlCheckKey{p.concatNode, p.origin, isExecuted}] {
			continue
		}
		isQuoted := strings.Count(before, "'")%2 == 1
		isEntireValue := true // The segment is the entire SQL value, not a substring of it.
		if quote := strings.LastIndexByte(before, '\''); isQuoted {
			before, isEntireValue = before[:quote], strings.Trim(before[quote+1:], "%") == ""
		}
		isValuePosition := sqlValuePosition().MatchString(before[max(0, len(before)-200):])
		switch {
		case !isStatement && (!isQuoted || !isValuePosition):
			// Only a condition, such as name = '...', marks a fragment as SQL.
		case p.origin == originRequest:
			s.addMatch(p.concatNode, true, "Untrusted input is put into SQL text; pass it as a query parameter.")
		case isQuoted || isValuePosition && p.origin > originComputed:
			// Migrations, scripts, schema statements and table-generic code are assumed to use trusted values.
			isHighSeverity := isExecuted && isValuePosition && isEntireValue &&
				(p.origin == originParameter || isQuoted && p.origin == originField) &&
				!schemaStatement().MatchString(text) && !dynamicTableName().MatchString(text) &&
				!syntax.IsInDirectory(s.path, "migrations", "migrate", "seeds", "seeders", "scripts")
			s.addMatch(p.concatNode, isHighSeverity, "A value is put into SQL text; pass it as a query parameter.")
		case isExecuted && p.origin >= originField:
			s.addMatch(p.concatNode, false,
				"A parameter is put into SQL text; check it against a fixed list, or quote it.")
		}
	}
}

// findMaxTaint returns the least trusted origin in v, and the expression at which to report it.
func findMaxTaint(v taintValue, sink *syntax.Node) (origin, *syntax.Node) {
	var mostTainted segment
	for _, p := range v {
		if p.origin > mostTainted.origin {
			mostTainted = p
		}
	}
	return mostTainted.origin, cmp.Or(mostTainted.concatNode, sink)
}

func (s *site) checkCommandInjection(sink *syntax.Node, v taintValue) {
	switch o, node := findMaxTaint(v, sink); {
	case o == originRequest:
		s.addMatch(node, true,
			"Untrusted input is put into a shell command; pass the program a list of arguments instead.")
	case o > originComputed && v.hasText():
		s.addMatch(node, false,
			"A variable is put into a shell command; pass the program a list of arguments instead.")
	}
}

const untrustedHTMLMessage = "Untrusted input is put into HTML; escape it, or use a template."

func isTaintedHTML(v taintValue) bool {
	return v.getMaxOrigin() == originRequest && htmlTag().MatchString(v.renderText())
}

// checkResponseBody applies the HTML injection rule to the returned or written values that contain HTML tags.
func (s *site) checkResponseBody() {
	for _, v := range s.values {
		if isTaintedHTML(v) {
			s.checkHTMLInjection(v)
		}
	}
}

func (s *site) checkHTMLInjection(v taintValue) {
	switch o, node := findMaxTaint(v, s.node); {
	case node == nil:
	case o == originRequest:
		s.addMatch(node, true, untrustedHTMLMessage)
	case o > originComputed:
		s.addMatch(node, false, "A variable is used as HTML; escape it, or set it as text.")
	}
}

var (
	shellWrapperName   = text.NewLazyRegexp(`^(?i:run_?(cmd|command|shell))$`)
	responseWriterName = text.NewLazyRegexp(`^(?i:send|end|write|writestring|fprint|fprintln|html|\w*response)$`)
)

func isQueryMethod(method string) bool {
	name := strings.TrimPrefix(strings.ToLower(method), "$")
	switch name {
	case "raw", "rawsql", "text", "run", "all", "get", "select", "where", "whereraw",
		"andwhere", "orwhere", "unsafe", "sql", "mustexec", "getall", "getrow":
		return true
	case "queryselector", "queryselectorall":
		return false
	}
	for _, prefix := range []string{"query", "exec", "prepare", "fetch", "read_sql"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

func (s *site) runsShell(n *syntax.Node, name string) bool {
	switch name {
	case "child_process.exec", "child_process.execSync", "shelljs.exec", "execSync",
		"os.system", "os.popen", "subprocess.getoutput", "subprocess.getstatusoutput",
		"asyncio.create_subprocess_shell":
		return true
	case "exec":
		_, declared := s.scope.lookup(name)
		return s.adapter.execRunsShell && !declared
	}
	if strings.HasPrefix(name, "subprocess.") || strings.HasPrefix(name, "child_process.") {
		return n.GetOption("shell").Is(syntax.Literal, "True", "true")
	}
	return false
}

// checkShellArguments checks the script argument that follows "sh", "-c" in a call or a list.
func (s *site) checkShellArguments(n *syntax.Node, items []taintValue) {
	for i := 0; i+1 < len(items); i++ {
		program, flag := items[i], items[i+1]
		if len(program) != 1 || len(flag) == 0 || flag[0].text != "-c" && !strings.EqualFold(flag[0].text, "/c") ||
			!slices.Contains([]string{"sh", "bash", "zsh", "cmd", "cmd.exe"}, path.Base(program[0].text)) {
			continue
		}
		if len(flag) > 1 {
			s.checkCommandInjection(n, flag[1:])
		} else if i+2 < len(items) {
			s.checkCommandInjection(n, items[i+2])
		}
	}
}
