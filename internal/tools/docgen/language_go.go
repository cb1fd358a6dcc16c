package docgen

import (
	"go/scanner"
	"go/token"

	"github.com/conclave/conclave/internal/tools/generate"
)

var goAdapter = languageAdapter{
	style:             "Follow Go's convention: full sentences, the first starting with the declared name.",
	isModuleDirectory: true,
	formatComment: func(comment string) []string {
		return generate.PrefixLines("// ", generate.SplitLines(comment))
	},
	scanTokens: func(content string) (tokenTexts []string) {
		var s scanner.Scanner
		s.Init(token.NewFileSet().AddFile("", -1, len(content)), []byte(content), nil, 0)
		for _, kind, literal := s.Scan(); kind != token.EOF; _, kind, literal = s.Scan() {
			tokenTexts = append(tokenTexts, kind.String()+literal)
		}
		return tokenTexts
	},
}
