package security

import (
	"slices"

	"github.com/conclave/conclave/internal/syntax"
)

var goAdapter = languageAdapter{
	isRequestInput: isGoRequestInput, getParameterOrigin: (*taintAnalyzer).getGoParameterOrigin,
	weakHashes:      []string{"md5.New", "md5.Sum", "sha1.New", "sha1.Sum"},
	hasPackageScope: true, hasTypeConversions: true,
}

func isGoRequestInput(t *taintAnalyzer, receiver, member *syntax.Node) bool {
	return receiver.Is(syntax.Name, "mux", "chi") && member.Is(syntax.Member, "Vars", "URLParam") ||
		receiver.Is(syntax.Name) && slices.Contains(t.scope.requestVariables, receiver.Text) && member.Is(syntax.Member,
			"URL", "Form", "PostForm", "Header", "FormValue", "PostFormValue", "PathValue", "RequestURI", "Cookie",
			"Param", "Params", "Query", "QueryParam", "DefaultQuery", "GetHeader")
}

func (t *taintAnalyzer) getGoParameterOrigin(p, _ *syntax.Node) origin {
	declared := p.Child(0)
	if declared.Is(syntax.Other) && len(declared.Children) == 1 {
		declared = declared.Child(0) // Unwrap a pointer type.
	}
	switch name := t.file.GetQualifiedName(declared); {
	case name == "http.Request" || name == "gin.Context" || name == "echo.Context" || name == "fiber.Ctx":
		t.scope.requestVariables = append(t.scope.requestVariables, p.Text)
		return originComputed
	case safeTypeName().MatchString(name):
		return originSafe
	case hasUntrustedName(p.Text):
		return originRequest
	}
	return originParameter
}
