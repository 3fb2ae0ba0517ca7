package contract

import (
	"go/ast"
	"go/types"
)

// flow records what each variable, field, parameter and result can be given, anywhere in the code.
// It ignores conditions and the sequence of statements, and takes a slice or map for its elements.
type flow struct {
	assigned map[types.Object][]operand
	// functions holds the signature of every function and literal that has a body.
	functions []*types.Signature
}

// operand is an expression, or one result of a call that has several.
type operand struct {
	expr   ast.Expr
	result int
}

func (s *source) traceFlow() {
	s.assigned = map[types.Object][]operand{}
	for _, file := range s.files {
		for node := range ast.Preorder(file) {
			if signature := s.signatureOf(node); signature != nil {
				s.functions = append(s.functions, signature)
			}
		}
	}
	for _, file := range s.files {
		ast.PreorderStack(file, nil, func(node ast.Node, parents []ast.Node) bool {
			s.trace(node, parents)
			return true
		})
	}
}

func (s *source) signatureOf(node ast.Node) *types.Signature {
	switch node := node.(type) {
	case *ast.FuncDecl:
		return s.Defs[node.Name].Type().(*types.Signature)
	case *ast.FuncLit:
		return s.TypeOf(node).(*types.Signature)
	}
	return nil
}

func (s *source) trace(node ast.Node, parents []ast.Node) {
	switch node := node.(type) {
	case *ast.AssignStmt:
		for i, target := range node.Lhs {
			s.assign(s.objectOf(target), node.Rhs, i, len(node.Lhs))
		}
	case *ast.ValueSpec:
		for i, name := range node.Names {
			s.assign(s.Defs[name], node.Values, i, len(node.Names))
		}
	case *ast.RangeStmt:
		s.assign(s.objectOf(node.Value), []ast.Expr{node.X}, 0, 1)
	case *ast.CompositeLit:
		literal := s.TypeOf(node).Underlying()
		if pointer, elided := literal.(*types.Pointer); elided {
			literal = pointer.Elem().Underlying()
		}
		fields, isStruct := literal.(*types.Struct)
		for i, element := range node.Elts {
			if pair, keyed := element.(*ast.KeyValueExpr); isStruct && keyed {
				s.assign(s.objectOf(pair.Key), []ast.Expr{pair.Value}, 0, 1)
			} else if isStruct {
				s.assign(fields.Field(i).Origin(), []ast.Expr{element}, 0, 1)
			}
		}
	case *ast.CallExpr:
		for _, callee := range s.callees(node) {
			count := callee.Params().Len()
			if callee.Variadic() {
				count = len(node.Args)
			}
			for i := range count {
				s.assign(callee.Params().At(min(i, callee.Params().Len()-1)), node.Args, i, count)
			}
		}
	case *ast.ReturnStmt:
		var results *types.Tuple
		for _, parent := range parents {
			if signature := s.signatureOf(parent); signature != nil {
				results = signature.Results()
			}
		}
		for i := range results.Len() {
			s.assign(results.At(i), node.Results, i, results.Len())
		}
	}
}

// assign gives the target the value at index, out of count values that may all come from one call.
func (s *source) assign(target types.Object, values []ast.Expr, index, count int) {
	switch {
	case target == nil || len(values) == 0:
	case len(values) == count:
		s.assigned[target] = append(s.assigned[target], operand{expr: values[index]})
	default:
		s.assigned[target] = append(s.assigned[target], operand{expr: values[0], result: index})
	}
}

func (s *source) objectOf(expr ast.Expr) types.Object {
	switch expr := expr.(type) {
	case *ast.Ident:
		switch object := s.ObjectOf(expr).(type) {
		case *types.Var:
			return object.Origin()
		case *types.Func:
			return object.Origin()
		}
	case *ast.SelectorExpr:
		return s.objectOf(expr.Sel)
	case *ast.IndexExpr:
		return s.objectOf(expr.X)
	case *ast.StarExpr:
		return s.objectOf(expr.X)
	case *ast.ParenExpr:
		return s.objectOf(expr.X)
	}
	return nil
}

// callees returns what a call may run. Through a variable or an interface, that is any function of the same type.
func (s *source) callees(call *ast.CallExpr) (callees []*types.Signature) {
	signature, isFunction := s.TypeOf(call.Fun).Underlying().(*types.Signature)
	if !isFunction || !s.Types[call.Fun].IsValue() {
		return nil
	}
	if named, isNamed := s.objectOf(call.Fun).(*types.Func); isNamed {
		callees = append(callees, named.Signature())
		if receiver := named.Signature().Recv(); receiver == nil || !types.IsInterface(receiver.Type()) || !s.owns(named) {
			return callees
		}
	}
	for _, function := range s.functions {
		if types.Identical(function, signature) {
			callees = append(callees, function)
		}
	}
	return callees
}

func (s *source) owns(object types.Object) bool {
	return object.Pkg() != nil && s.packages[object.Pkg().Path()] != nil
}

// reaching returns every expression whose value can end up in one of the targets.
func (s *source) reaching(targets ...types.Object) (found []ast.Expr) {
	seen := map[operand]bool{}
	var queue []operand
	for _, target := range targets {
		queue = append(queue, s.assigned[target]...)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; !seen[next] {
			seen[next] = true
			found, queue = append(found, next.expr), append(queue, s.inputsOf(next)...)
		}
	}
	return found
}

// inputsOf returns the operands from which one takes its value.
func (s *source) inputsOf(of operand) (inputs []operand) {
	if s.Types[of.expr].Value != nil {
		return nil
	}
	var parts []ast.Expr
	switch expr := ast.Unparen(of.expr).(type) {
	case *ast.CallExpr:
		callees := s.callees(expr)
		// A conversion, a built-in or a library function such as cmp.Or may return any of its arguments.
		if named, isNamed := s.objectOf(expr.Fun).(*types.Func); len(callees) == 0 || isNamed && !s.owns(named) {
			parts = expr.Args
		}
		for _, callee := range callees {
			inputs = append(inputs, s.assigned[callee.Results().At(of.result)]...)
		}
	case *ast.CompositeLit:
		if _, isStruct := s.TypeOf(expr).Underlying().(*types.Struct); !isStruct {
			parts = expr.Elts
		}
	case *ast.KeyValueExpr:
		parts = []ast.Expr{expr.Value}
	default:
		return s.assigned[s.objectOf(expr)]
	}
	for _, part := range parts {
		inputs = append(inputs, operand{expr: part})
	}
	return inputs
}
