package policy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/noderoll/noderoll/internal/text/prose"
)

// answer is the value of a rule in noderoll.builtin.decision: sets, by the name that users know them by.
type answer map[string]any

func (a answer) set(name string) ([]any, error) {
	members, present := a[name].([]any)
	if !present {
		return nil, fmt.Errorf("it gave no result for %s", name)
	}
	return members, nil
}

func (a answer) findings(name string) ([]Finding, error) {
	members, err := a.set(name)
	if err != nil {
		return nil, err
	}
	var findings []Finding
	for _, member := range members {
		fields, _ := member.(map[string]any)
		rule, _ := fields["rule"].(string)
		message, isString := fields["message"].(string)
		if !isString {
			return nil, fmt.Errorf("%s holds %s, which is no string", name, formatValue(fields["message"]))
		}
		findings = append(findings, Finding{Rule: rule, Message: message})
	}
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Message, b.Message))
	})
	return findings, nil
}

// order returns the highest that any rule gave, or 0.
func (a answer) order() (int, error) {
	members, err := a.set("order")
	if err != nil {
		return 0, err
	}
	highest := 0
	for i, member := range members {
		number, _ := member.(json.Number)
		order, err := strconv.Atoi(string(number))
		if err != nil {
			return 0, fmt.Errorf("order holds %s, which is no whole number", formatValue(member))
		}
		if i == 0 || order > highest {
			highest = order
		}
	}
	return highest, nil
}

func (a answer) verdict() (verdict Verdict, err error) {
	if verdict.Block, err = a.findings("block"); err != nil {
		return Verdict{}, err
	}
	if verdict.Wait, err = a.findings("wait"); err != nil {
		return Verdict{}, err
	}
	if verdict.Keep, err = a.findings("keep"); err != nil {
		return Verdict{}, err
	}
	verdict.Order, err = a.order()
	return verdict, err
}

// formatValue writes a value that came from Rego as its author would.
func formatValue(value any) string {
	text, _ := json.Marshal(value)
	return prose.Head(string(text), 100)
}
