package policy

import (
	"slices"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// shareableRules returns the rules that read data.cluster and no input. Each has the same value in every question,
// so a pass over thousands of objects is made once for each change, and not once for each node.
func shareableRules(compiler *ast.Compiler) (paths []ast.Ref) {
	seen := map[string]bool{}
	for _, module := range compiler.Modules {
		for _, rule := range module.Rules {
			path := module.Package.Path.Append(ast.StringTerm(rule.Head.Ref()[0].String()))
			if len(rule.Head.Args) > 0 || seen[path.String()] {
				continue
			}
			seen[path.String()] = true
			// A rule with a variable in its head, in a package above, can add to this one.
			rules := slices.Concat(compiler.GetRulesWithPrefix(path), compiler.GetRulesForVirtualDocument(path))
			if reaches(compiler, rules, mayReadCluster) && !reaches(compiler, rules, readsInput) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// sharedResults holds the values of the shareable rules over one cluster.
type sharedResults struct {
	rules []ast.Ref
	// values maps an index in rules to a *ast.Term, which is nil for a rule that is undefined.
	values sync.Map
}

func (s *sharedResults) newCache() *resultCache {
	return &resultCache{VirtualCache: topdown.NewVirtualCache(), shared: s}
}

// resultCache is OPA's cache of rules' values for one evaluation, backed by the shared ones.
type resultCache struct {
	topdown.VirtualCache
	shared *sharedResults
	// withs counts the `with` modifiers in force. Under one a rule may have another value, so nothing is shared.
	withs int
}

func (c *resultCache) Push() {
	c.withs++
	c.VirtualCache.Push()
}

func (c *resultCache) Pop() {
	c.withs--
	c.VirtualCache.Pop()
}

func (c *resultCache) Get(ref ast.Ref) (value *ast.Term, undefined bool) {
	if c.withs == 0 {
		rule := slices.IndexFunc(c.shared.rules, func(path ast.Ref) bool { return len(path) == len(ref) && ref.HasPrefix(path) })
		if known, found := c.shared.values.Load(rule); found {
			value = known.(*ast.Term)
			return value, value == nil
		}
	}
	return c.VirtualCache.Get(ref)
}

// share follows an evaluation that succeeded. One that failed may have cached the first of two conflicting values.
func (c *resultCache) share() {
	for rule, path := range c.shared.rules {
		if value, undefined := c.VirtualCache.Get(path); value != nil || undefined {
			c.shared.values.Store(rule, value)
		}
	}
}
