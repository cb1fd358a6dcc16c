package security

import "github.com/conclave/conclave/internal/syntax"

var scriptAdapter = languageAdapter{
	isRequestInput: isScriptRequestInput, getParameterOrigin: (*taintAnalyzer).getAnnotatedParameterOrigin,
	execRunsShell: true, sendWritesHTML: true,
}

func isScriptRequestInput(_ *taintAnalyzer, receiver, member *syntax.Node) bool {
	return isRequestMember(receiver, member) || receiver.Text == "ctx" && member.Is(syntax.Member, requestMembers...) ||
		receiver.Text == "location" && member.Is(syntax.Member, "hash", "search") ||
		receiver.Text == "searchParams" && member.Text == "get"
}
