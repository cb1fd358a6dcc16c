package syntax

import (
	"cmp"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"slices"
	"strings"
)

func (goAdapter) readDeclarations(content string) Declarations {
	files := token.NewFileSet()
	file, _ := parser.ParseFile(files, "", content, parser.ParseComments|parser.SkipObjectResolution)
	o := Declarations{Package: file.Name.Name, Doc: file.Doc.Text()}
	add := func(name string, exported bool, decl ast.Decl, doc *ast.CommentGroup) {
		position := files.PositionFor(decl.Pos(), false)
		s := Symbol{Name: name, Exported: exported, Line: position.Line, Doc: doc.Text(), Documented: doc.Text() != ""}
		if _, startsLine := getLineIndent(content, position.Offset); startsLine {
			s.CommentLine = position.Line
			if doc != nil { // directives stay next to their declaration
				s.CommentLine = files.PositionFor(doc.Pos(), false).Line
			}
		}
		if exported {
			ast.FileExports(&ast.File{Decls: []ast.Decl{decl}})
		}
		var signature strings.Builder
		_ = format.Node(&signature, files, decl) // a Builder does not fail
		s.Signature = signature.String()
		o.Symbols = append(o.Symbols, s)
	}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			name, exported := decl.Name.Name, decl.Name.IsExported()
			if owner := getReceiverTypeName(decl); owner != "" {
				name, exported = owner+"."+name, exported && token.IsExported(owner)
			}
			add(name, exported, &ast.FuncDecl{Recv: decl.Recv, Name: decl.Name, Type: decl.Type}, decl.Doc)
		case *ast.GenDecl:
			names, doc := getDeclaredNames(decl), decl.Doc
			exported := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
				return !token.IsExported(name)
			})
			if len(exported) > 0 {
				names = exported
			}
			decl.Doc = nil
			if len(names) > 0 {
				add(strings.Join(names, ", "), len(exported) > 0, decl, doc)
				last := &o.Symbols[len(o.Symbols)-1]
				last.Documented = last.Documented || decl.Lparen.IsValid() && strings.Contains(last.Signature, "// ")
			}
		}
	}
	return o
}

func getReceiverTypeName(function *ast.FuncDecl) (name string) {
	if function.Recv.NumFields() > 0 {
		for part := range ast.Preorder(function.Recv.List[0].Type) {
			if ident, ok := part.(*ast.Ident); ok {
				name = cmp.Or(name, ident.Name)
			}
		}
	}
	return name
}

// getDeclaredNames returns the names that decl declares. It also elides values in decl that exceed maxValueBytes.
func getDeclaredNames(decl *ast.GenDecl) (names []string) {
	for _, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			names = append(names, spec.Name.Name)
		case *ast.ValueSpec:
			for _, name := range spec.Names {
				if name.Name != "_" {
					names = append(names, name.Name)
				}
			}
			for i, value := range spec.Values {
				if value.End()-value.Pos() > maxValueBytes {
					spec.Values[i] = &ast.Ident{NamePos: value.Pos(), Name: "…"}
				}
			}
		}
	}
	return names
}
