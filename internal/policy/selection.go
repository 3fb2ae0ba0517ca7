package policy

import "github.com/open-policy-agent/opa/v1/ast"

// selection is the part of an input that rules can read. Leaving out the rest
// means that a list of a thousand peers costs nothing until a rule looks at it.
type selection struct {
	whole  bool
	fields map[string]*selection
}

func (s *selection) nothing() bool { return !s.whole && len(s.fields) == 0 }

// field returns what is read of a field, or nil.
func (s *selection) field(name string) *selection {
	if s.whole {
		return s
	}
	return s.fields[name]
}

// add selects everything below the path's leading constant names.
func (s *selection) add(path ast.Ref) {
	for _, term := range path {
		name, constant := term.Value.(ast.String)
		if !constant {
			break
		}
		if s.fields == nil {
			s.fields = map[string]*selection{}
		}
		if s.fields[string(name)] == nil {
			s.fields[string(name)] = &selection{}
		}
		s = s.fields[string(name)]
	}
	s.whole = true
}

// inputReadBy follows a rule to all that it depends on. The compiler has resolved
// imports, so every way to the input starts with a reference to `input`.
func inputReadBy(compiler *ast.Compiler, ref ast.Ref) *selection {
	reads := &selection{}
	walkRefs(compiler, compiler.GetRulesExact(ref), func(ref ast.Ref) {
		if readsInput(ref) {
			reads.add(ref[1:])
		}
	})
	return reads
}

func readsInput(ref ast.Ref) bool { return ref.HasPrefix(ast.InputRootRef) }

// reaches reports whether the rules, or any that they depend on, hold a matching reference.
func reaches(compiler *ast.Compiler, rules []*ast.Rule, matches func(ast.Ref) bool) (found bool) {
	walkRefs(compiler, rules, func(ref ast.Ref) { found = found || matches(ref) })
	return found
}

// walkRefs visits each reference in the rules, and in all that they depend on.
func walkRefs(compiler *ast.Compiler, rules []*ast.Rule, visitRef func(ast.Ref)) {
	seen := map[*ast.Rule]bool{}
	var visit func(*ast.Rule)
	visit = func(rule *ast.Rule) {
		if rule == nil || seen[rule] {
			return
		}
		seen[rule] = true
		ast.WalkRefs(rule, func(ref ast.Ref) bool {
			visitRef(ref)
			return false
		})
		visit(rule.Else)
		for dependency := range compiler.Graph.Dependencies(rule) {
			visit(dependency.(*ast.Rule))
		}
	}
	for _, rule := range rules {
		visit(rule)
	}
}
