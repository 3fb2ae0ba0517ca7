package action

import (
	"os"
	"reflect"
	"testing"
)

// A host keeps its results across upgrades of noderoll. e2e/contract/README.md has the rule.
func TestFrozenHostReports(t *testing.T) {
	set := map[string]bool{}
	for name, want := range map[string]hostReport{
		"succeeded":   {Format: 1, State: stateExited},
		"failed":      {Format: 1, State: stateExited, ExitCode: 100},
		"interrupted": {Format: 1, State: stateInterrupted},
		"refused":     {Format: 1, State: stateRefused},
		"no-systemd":  {Format: 1, State: stateNoSystemd},
		"present":     {Format: 1, State: statePresent},
		"expired":     {Format: 1, State: stateExpired},
		"wrong-host":  {Format: 1, State: stateWrongHost},
		"unwritable":  {Format: 1, State: stateUnwritable},
		"absent":      {Format: 1, State: stateAbsent},
	} {
		text, err := os.ReadFile("../../e2e/contract/testdata/v1/host/" + name + ".json")
		if err != nil {
			t.Fatal(err)
		}
		got, output := readHostReport(string(text) + "last line\n")
		if got != want || output != "last line\n" {
			t.Errorf("%s: got %+v and %q, want %+v and the last line", name, got, output, want)
		}
		for field, value := range reflect.ValueOf(got).Fields() {
			set[field.Name] = set[field.Name] || !value.IsZero()
		}
	}
	for name, covered := range set {
		if !covered {
			t.Errorf("no sample covers %s; add one in a new file", name)
		}
	}
}
