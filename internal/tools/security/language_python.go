package security

import "github.com/conclave/conclave/internal/syntax"

var pythonAdapter = languageAdapter{
	isRequestInput: func(_ *taintAnalyzer, receiver, member *syntax.Node) bool {
		return isRequestMember(receiver, member)
	},
	getParameterOrigin: (*taintAnalyzer).getAnnotatedParameterOrigin,
	htmlFunctions:      []string{"Markup", "mark_safe", "render_template_string"},
	hasPercentFormat:   true, execRunsCode: true,
}
