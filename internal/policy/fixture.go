package policy

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/open-policy-agent/opa/v1/ast"
	"sigs.k8s.io/yaml"

	"github.com/noderoll/noderoll/internal/policy/input"
	"github.com/noderoll/noderoll/internal/savedtext"
)

// Fixture is the input of one question.
type Fixture struct {
	// Kind is node, budget or pod, and Subject its name, after its namespace if it has one.
	Kind, Subject string
	Rollout, Node string
	// facts points to one of the three queries.
	facts any
}

func fixtureOf(facts any) Fixture {
	switch q := facts.(type) {
	case *input.BudgetQuery:
		return Fixture{"budget", q.Budget.Namespace + "/" + q.Budget.Name, q.Rollout.Name, q.Node.Name, q}
	case *input.PodQuery:
		return Fixture{"pod", q.Pod.Namespace + "/" + q.Pod.Name, q.Rollout.Name, q.Node.Name, q}
	}
	q := facts.(*input.NodeQuery)
	return Fixture{"node", q.Node.Name, q.Rollout.Name, q.Node.Name, q}
}

// Recording returns the same rules, which also hand each question to record.
func (s *Set) Recording(record func(Fixture)) *Set {
	return s.with(func(q *query) { q.record = record })
}

// ParseFixture reads JSON or YAML, and knows the kind by its fields. A field that is left out is empty.
// The error reads on from a file's name.
func ParseFixture(content []byte) (Fixture, error) {
	text, err := savedtext.Plain(content)
	if err != nil {
		return Fixture{}, err
	}
	var fields map[string]any
	if err := yaml.Unmarshal(text, &fields); err != nil {
		return Fixture{}, fmt.Errorf("is no JSON or YAML object: %w", cause(err))
	}
	var facts any
	switch {
	case fields["budget"] != nil:
		facts = &input.BudgetQuery{}
	case fields["pod"] != nil:
		facts = &input.PodQuery{}
	case fields["node"] != nil:
		facts = &input.NodeQuery{}
	default:
		return Fixture{}, errors.New("has no node, budget or pod; `noderoll policy input NODE` prints a fixture")
	}
	if err := yaml.UnmarshalStrict(text, facts); err != nil {
		return Fixture{}, fmt.Errorf("is no input of noderoll.%s: %w", fixtureOf(facts).Kind, cause(err))
	}
	return fixtureOf(facts), nil
}

// cause drops the YAML library's account of its own steps.
func cause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// Input returns the whole input as Rego sees it, in the types of encoding/json.
func (f Fixture) Input() (any, error) {
	term, err := convert(reflect.ValueOf(f.facts), everything)
	if err != nil {
		return nil, err
	}
	return ast.JSON(term.Value)
}
