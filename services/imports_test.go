// Package services holds one folder for each service.
package services

import (
	"os/exec"
	"strings"
	"testing"
)

const module = "github.com/noderoll/noderoll/"

func TestForbiddenImports(t *testing.T) {
	type rule struct{ from, to, why string }
	rules := []rule{
		{module + "api/", module + "internal/", "other programs import the API types"},
		{module + "schemas", module + "internal/", "other programs import the event types"},
		{module + "cmd/noderoll-", "github.com/nats-io/nats-server/", "only the CLI embeds a broker"},
		{module + "cmd/noderoll-hookrunner", "github.com/open-policy-agent/", "only the planner and the drainer ask policy"},
		{module + "cmd/noderoll-upgrader", "github.com/open-policy-agent/", "only the planner and the drainer ask policy"},
	}
	names := []string{"planner", "hookrunner", "drainer", "upgrader"}
	for _, from := range names {
		for _, to := range names {
			if from != to {
				rules = append(rules, rule{module + "services/" + from, module + "services/" + to, "services meet only through events and the record"})
			}
		}
	}

	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "../...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range rules {
		applied := false
		for line := range strings.Lines(string(listing)) {
			if !strings.HasPrefix(line, rule.from) {
				continue
			}
			if applied = true; strings.Contains(line, " "+rule.to) {
				t.Errorf("%s depends on %s, but %s", strings.Fields(line)[0], rule.to, rule.why)
			}
		}
		if !applied {
			t.Errorf("no package begins with %s", rule.from)
		}
	}
}
