package action

import (
	"encoding/json"
	"strings"
	"testing"
)

// FuzzReadHostReport requires that no output is lost or changes the report, and that only whole JSON of format 1 is a report.
func FuzzReadHostReport(f *testing.F) {
	f.Add(`{"format":1,"state":"exited","exitCode":3}`, `{"format":1,"state":"exited","exitCode":0}`)
	f.Add(`{"format":1,"state":"exited","exitCode":0}`, "done\n")
	// A reboot reports no exit code.
	f.Add(`{"format":1,"state":"exited"}`, "")
	f.Add(`{"format":1,"state":"exited","exitCode":"1"}`, "")
	f.Add(`{"format":1,"state":"present"}`, "")
	f.Add(`{"format":2,"state":"exited","exitCode":0}`, "")
	f.Add(`{"format":1,"state":"exi`, "\xff")
	f.Fuzz(func(t *testing.T, first, output string) {
		first, _, _ = strings.Cut(first, "\n")
		report, rest := readHostReport(first + "\n" + output)
		if alone, _ := readHostReport(first); report != alone {
			t.Errorf("the output changed %+v to %+v", alone, report)
		}
		if report == (hostReport{}) {
			output = first + "\n" + output
		}
		if rest != output {
			t.Errorf("got the output %q, want %q", rest, output)
		}
		if report != (hostReport{}) && (report.Format != 1 || !json.Valid([]byte(first))) {
			t.Errorf("%s passes for a report", first)
		}
	})
}
