package refactor

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// goDataFlow describes how the selected lines use the variables of the enclosing function.
type goDataFlow struct {
	*types.Info
	// inputs are declared before the selection and used in it; declared are declared inside it.
	inputs, declared []*types.Var
	assigned         map[*types.Var]bool
	// aliased variables may be accessed through a pointer or a closure, so they cannot be passed by value.
	aliased        map[*types.Var]bool
	usedAfter      map[*types.Var]bool
	unsupportedErr error
}

// planExtraction builds an extraction plan from type information, or returns the reason that a model is required.
func (p *goPackage) planExtraction(s *selection) (*extractionPlan, error) {
	flow := p.analyseDataFlow(s)
	if flow.unsupportedErr != nil {
		return nil, flow.unsupportedErr
	}
	typeOf := func(v *types.Var) string { return types.TypeString(v.Type(), p.getQualifier) }
	var parameters, arguments, results, resultTypes, declarations []string
	for _, v := range flow.inputs {
		parameters, arguments = append(parameters, v.Name()+" "+typeOf(v)), append(arguments, v.Name())
	}
	for _, v := range slices.Concat(flow.declared, flow.inputs) {
		isInput := slices.Contains(flow.inputs, v)
		isResult := isInput && flow.assigned[v] || !isInput && flow.usedAfter[v]
		// In the new function, ":=" would assign to a parameter that it used to shadow.
		shadows := !isInput && slices.Contains(arguments, v.Name())
		if shadows || flow.aliased[v] && (isInput || isResult) {
			return nil, fmt.Errorf("%s is shadowed, or shared through a pointer or a closure", v.Name())
		}
		if isResult {
			results, resultTypes = append(results, v.Name()), append(resultTypes, typeOf(v))
		}
		if isResult && !isInput {
			declarations = append(declarations, fmt.Sprintf("var %s %s\n", v.Name(), typeOf(v)))
		}
	}
	extraction := &extractionPlan{
		Signature: fmt.Sprintf("func %s(%s) (%s)", s.name, strings.Join(parameters, ", "),
			strings.Join(resultTypes, ", ")),
		Call: fmt.Sprintf("%s(%s)", s.name, strings.Join(arguments, ", ")),
	}
	if list := strings.Join(results, ", "); len(declarations) == len(results) && list != "" {
		extraction.Ending, extraction.Call = "return "+list, list+" := "+extraction.Call
	} else if list != "" {
		extraction.Ending, extraction.Call = "return "+list, strings.Join(declarations, "")+list+" = "+extraction.Call
	}
	return extraction, nil
}

func (p *goPackage) getQualifier(other *types.Package) string {
	if other == p.original.pkg {
		return ""
	}
	for _, spec := range p.original.syntax.Imports {
		if spec.Name != nil && strings.Trim(spec.Path.Value, "\"`") == other.Path() {
			return spec.Name.Name
		}
	}
	return other.Name()
}

func (p *goPackage) analyseDataFlow(s *selection) *goDataFlow {
	f := &goDataFlow{Info: p.original.info, assigned: map[*types.Var]bool{}, aliased: map[*types.Var]bool{},
		usedAfter: map[*types.Var]bool{}}
	line := func(position token.Pos) int { return p.fileSet.PositionFor(position, false).Line }
	selected := func(position token.Pos) bool { return s.StartLine <= line(position) && line(position) <= s.EndLine }
	for _, decl := range p.original.syntax.Decls {
		if line(decl.Pos()) > s.EndLine || line(decl.End()) < s.StartLine {
			continue
		}
		ast.PreorderStack(decl, nil, func(n ast.Node, stack []ast.Node) bool {
			var closure ast.Node
			for _, outer := range stack {
				if _, ok := outer.(*ast.FuncLit); ok {
					closure = outer
				}
			}
			inside := selected(n.Pos())
			if inside && (closure == nil || !selected(closure.Pos())) && isFunctionScoped(n) {
				f.unsupportedErr = fmt.Errorf("line %d contains return, defer or recover", line(n.Pos()))
			}
			f.recordWrites(n, inside)
			name, _ := n.(*ast.Ident)
			object := f.ObjectOf(name)
			if object == nil || object.Pos() < decl.Pos() || object.Pos() >= decl.End() ||
				object.Parent() == p.original.pkg.Scope() {
				return true
			}
			switch object := object.(type) {
			case *types.Var:
				if !object.IsField() {
					f.aliased[object] = f.aliased[object] || closure != nil && object.Pos() < closure.Pos()
					f.recordUse(object, inside, selected(object.Pos()), f.Defs[name] != nil)
				}
			case *types.Const, *types.TypeName:
				if inside != selected(object.Pos()) {
					f.unsupportedErr = fmt.Errorf("%s is a local constant or type", name.Name)
				}
			}
			return true
		})
	}
	return f
}

func (f *goDataFlow) recordUse(v *types.Var, inside, declaredInside, isDeclaration bool) {
	switch {
	case !inside:
		f.usedAfter[v] = declaredInside
	case !declaredInside && !slices.Contains(f.inputs, v):
		f.inputs = append(f.inputs, v)
	case isDeclaration:
		f.declared = append(f.declared, v)
	}
}

func (f *goDataFlow) recordWrites(n ast.Node, inside bool) {
	var targets []ast.Expr
	switch n := n.(type) {
	case *ast.AssignStmt:
		targets = n.Lhs
	case *ast.IncDecStmt:
		targets = []ast.Expr{n.X}
	case *ast.RangeStmt:
		targets = []ast.Expr{n.Key, n.Value}
	case *ast.UnaryExpr:
		if n.Op == token.AND {
			f.aliased[f.findStorageVariable(n.X)] = true
		}
	case *ast.SliceExpr:
		if hasUnderlyingType[*types.Array](f.TypeOf(n.X)) {
			f.aliased[f.findStorageVariable(n.X)] = true
		}
	case *ast.SelectorExpr:
		// Calling a pointer method on a value takes its address.
		if method := f.Selections[n]; method != nil && method.Kind() == types.MethodVal &&
			!hasUnderlyingType[*types.Pointer](f.TypeOf(n.X)) {
			if function, ok := method.Obj().(*types.Func); ok &&
				hasUnderlyingType[*types.Pointer](function.Signature().Recv().Type()) {
				f.aliased[f.findStorageVariable(n.X)] = true
			}
		}
	}
	for _, target := range targets {
		if inside {
			f.assigned[f.findStorageVariable(target)] = true
		}
	}
}

// findStorageVariable returns the variable whose memory contains e, or nil.
func (f *goDataFlow) findStorageVariable(e ast.Expr) *types.Var {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		v, _ := f.ObjectOf(e).(*types.Var)
		return v
	case *ast.SelectorExpr:
		if hasUnderlyingType[*types.Struct](f.TypeOf(e.X)) {
			return f.findStorageVariable(e.X)
		}
	case *ast.IndexExpr:
		if hasUnderlyingType[*types.Array](f.TypeOf(e.X)) {
			return f.findStorageVariable(e.X)
		}
	}
	return nil
}

func hasUnderlyingType[Kind types.Type](t types.Type) (ok bool) {
	if t != nil {
		_, ok = t.Underlying().(Kind)
	}
	return ok
}

// isFunctionScoped reports whether n is a return, defer or recover, whose meaning depends on the enclosing
// function. A break or goto out of the selection is omitted, because it fails the type check.
func isFunctionScoped(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.ReturnStmt, *ast.DeferStmt:
		return true
	case *ast.Ident:
		return n.Name == "recover"
	}
	return false
}
