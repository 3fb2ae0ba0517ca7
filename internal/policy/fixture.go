package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/open-policy-agent/opa/v1/ast"
	"sigs.k8s.io/yaml"

	"github.com/noderoll/noderoll/internal/cluster/input"
	"github.com/noderoll/noderoll/internal/text/savedtext"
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
// Its errors are worded to follow a file's name.
func ParseFixture(content []byte) (Fixture, error) {
	text, err := savedtext.Plain(content)
	if err != nil {
		return Fixture{}, err
	}
	// YAML refuses some JSON, such as an escaped emoji.
	if !json.Valid(text) {
		if text, err = yaml.YAMLToJSONStrict(text); err != nil {
			return Fixture{}, fmt.Errorf("is neither JSON nor YAML: %w", err)
		}
	}
	var fields map[string]any
	_ = json.Unmarshal(text, &fields) // what is no object has none of the fields below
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
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(facts); err != nil {
		return Fixture{}, fmt.Errorf("is no input of noderoll.%s: %w", fixtureOf(facts).Kind, err)
	}
	return fixtureOf(facts), nil
}

// Input returns the whole input as Rego sees it, in the types of encoding/json.
func (f Fixture) Input() (any, error) {
	term, err := convert(reflect.ValueOf(f.facts), selectAll)
	if err != nil {
		return nil, err
	}
	return ast.JSON(term.Value)
}
