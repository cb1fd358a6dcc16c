package security

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/run"
)

// codeRule is a rule that needs a syntax tree.
type codeRule struct {
	toolkit.Rule[*site]
	// waiverCodes matches the codes of the equivalent rules in Bandit, Ruff and gosec.
	waiverCodes string
}

var codeRules = []codeRule{{
	ID: "sql-injection", Check: (*site).checkSQL, waiverCodes: `[BS]608|G20[12]`,
	Keywords: []toolkit.Keywords{
		{AnyOf: []string{"insert ", "replace into", "delete from", "where(", "raw("}},
		{AnyOf: []string{"drop table", "alter table", "create table", "truncate table"}},
		{AnyOf: []string{"select ", "select\n", "select\t"}, And: matchAny("from")},
		{AnyOf: []string{"update "}, And: matchAny("set ", "set\n")},
		{AnyOf: []string{"sqlalchemy"}, And: matchAny("text(")},
		{AnyOf: []string{"show tables", "show columns", "show databases"}, And: matchAny(" like ")},
	},
}, {
	ID: "command-injection", Check: (*site).checkCommand, waiverCodes: `[BS]60[25]|G204`,
	Keywords: []toolkit.Keywords{
		{AnyOf: []string{"child_process", "shelljs", "execsync", "subprocess", "popen", "system("}},
		{AnyOf: []string{`"-c"`, `'-c'`, `"/c"`, `'/c'`}},
		{AnyOf: []string{"run_cmd", "run_command", "run_shell", "runcmd", "runcommand", "runshell"},
			And: mayReadRequest},
		newCallKeywords("exec("),
	},
}, {
	ID: "code-injection", Check: (*site).checkEval, waiverCodes: `[BS]102|[BS]307`,
	Keywords: []toolkit.Keywords{newCallKeywords("eval("), newCallKeywords("exec(")},
}, {
	ID: "html-injection", Check: (*site).checkHTML, waiverCodes: `[BS]308|[BS]70[34]|G203`,
	Keywords: []toolkit.Keywords{
		{AnyOf: []string{"innerhtml", "outerhtml", "adjacenthtml", "document.write", "__html"}},
		{AnyOf: []string{"html/template", "markup(", "mark_safe", "template_string"}},
		{AnyOf: []string{"</", "<br", "<p>", "<h1", "<a ", "<img", ".send("}, And: mayReadRequest},
	},
}, {
	ID: "weak-crypto", Check: (*site).checkCrypto, waiverCodes: `[BS]303|[BS]324|G401`,
	Keywords: []toolkit.Keywords{
		{AnyOf: []string{"md5", "sha1", "sha-1", "md4", "cryptojs", "crypto-js"}},
		{AnyOf: []string{"createcipher", "crypto/des", "crypto/rc4", ".cipher"}},
	},
}}

func matchAny(keywords ...string) func(code string) bool {
	return func(code string) bool { return text.ContainsAny(code, keywords...) }
}

// newCallKeywords matches call as a function call rather than a method call.
func newCallKeywords(call string) toolkit.Keywords {
	return toolkit.Keywords{AnyOf: []string{call}, And: func(code string) bool {
		return strings.Count(code, call) > strings.Count(code, "."+call)
	}}
}

// mayMatchRules is the prefilter. Most files have no rule's keywords, and a search is much cheaper than parsing.
func mayMatchRules(rules []codeRule, content string) bool {
	var index toolkit.KeywordIndex
	index.SetContent(content)
	return slices.ContainsFunc(rules, func(r codeRule) bool { return r.MayMatch(&index) })
}

// siteKind is a kind of operation at which the analyzer applies the rules.
type siteKind uint8

const (
	callSite       siteKind = iota
	memberSite              // a member access
	stringSite              // a concatenated or formatted string with a dynamic segment
	assignmentSite          // the value of an assignment
	propertySite            // the value of a property or a keyword argument
	listSite                // the items of a list
	outputSite              // values that are returned or printed
)

// site is an operation and the values that reach it.
type site struct {
	*taintAnalyzer
	kind siteKind
	node *syntax.Node
	// calleeName is the qualified name of the function at a callSite.
	calleeName string
	values     []taintValue
	ruleID     string
}

func (t *taintAnalyzer) applyRules(kind siteKind, node *syntax.Node, calleeName string, values ...taintValue) {
	s := &t.site // Reused, because a file has thousands of sites.
	s.taintAnalyzer, s.kind, s.node, s.calleeName, s.values = t, kind, node, calleeName, append(s.values[:0], values...)
	for i := range t.rules {
		s.ruleID = t.rules[i].ID
		t.rules[i].Check(s)
	}
}

func (s *site) getValue(index int) taintValue {
	return callArguments{positional: s.values}.getPositional(index)
}

// addMatch records a match, keeping only the highest severity for each rule and line.
func (s *site) addMatch(node *syntax.Node, isHighSeverity bool, message string) {
	match := toolkit.Match{Line: node.Line, EndLine: node.EndLine, Rule: s.ruleID, Severity: run.Medium,
		Message: message}
	if isHighSeverity && !syntax.IsTest(s.path) && !syntax.IsSnippet(s.path) {
		match.Severity = run.High
	}
	if i, ok := s.matchIndexes[matchKey{s.ruleID, node.Line}]; !ok {
		s.matchIndexes[matchKey{s.ruleID, node.Line}], s.matches = len(s.matches), append(s.matches, match)
	} else if match.Severity.Rank() > s.matches[i].Severity.Rank() {
		s.matches[i] = match
	}
}
