package policies_test

import (
	"testing"

	"github.com/open-policy-agent/opa/v1/tester"
)

func TestRego(t *testing.T) {
	results, err := tester.Run(t.Context(), "noderoll")
	if err != nil {
		t.Fatal(err)
	}
	if len(results) == 0 {
		t.Fatal("found no Rego tests")
	}
	for _, result := range results {
		if !result.Pass() {
			t.Errorf("%s: %s %v", result.Location, result, result.Error)
		}
	}
}
