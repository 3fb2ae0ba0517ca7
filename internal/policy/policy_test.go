package policy_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/noderoll/noderoll/internal/cluster/input"
	"github.com/noderoll/noderoll/internal/policy"
)

// sources names the texts 1.rego, 2.rego and so on.
func sources(texts ...string) []policy.Source {
	var all []policy.Source
	for i, text := range texts {
		all = append(all, policy.Source{Name: fmt.Sprintf("%d.rego", i+1), Text: text})
	}
	return all
}

func compile(t testing.TB, texts ...string) *policy.Set {
	t.Helper()
	set, err := policy.Compile(sources(texts...))
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// brief gives a built-in's name, or a user's message.
func brief(prefix string, findings []policy.Finding) []string {
	var lines []string
	for _, finding := range findings {
		if finding.Rule == "" {
			finding.Rule = finding.Message
		}
		lines = append(lines, prefix+finding.Rule)
	}
	return lines
}

const (
	node   = "package noderoll.node\n"
	budget = "package noderoll.budget\n"
	pod    = "package noderoll.pod\n"
	config = "package noderoll.config\n"
)

func worker() input.NodeQuery {
	return input.NodeQuery{
		Asker: input.AskerPlanner, Now: "2030-01-05T10:00:00Z",
		Node:  input.Node{Name: "worker-1", Ready: true, Labels: map[string]string{"zone": "a"}},
		Fleet: input.Fleet{Total: 3, InFlight: []input.Peer{{Name: "worker-2", Labels: map[string]string{"zone": "a"}}}},
	}
}

func TestNode(t *testing.T) {
	for name, test := range map[string]struct {
		rego    []string
		unready bool
		want    []string
	}{
		"no policy":     {},
		"not Ready":     {unready: true, want: []string{"not-ready"}},
		"switched off":  {rego: []string{config + `disabled contains "not-ready"`}, unready: true},
		"empty package": {rego: []string{node}},
		"every reason, sorted": {
			rego: []string{node + `deny contains "b"`, node + `deny contains "a"`}, unready: true, want: []string{"a", "b", "not-ready"},
		},
		"nil is empty": {
			rego: []string{node + `deny contains json.marshal([input.pods, input.node.annotations, input.fleet.unavailable])`},
			want: []string{"[[],{},[]]"},
		},
		"time": {rego: []string{node + `deny contains time.weekday(time.parse_rfc3339_ns(input.now))`}, want: []string{"Saturday"}},
	} {
		t.Run(name, func(t *testing.T) {
			facts := worker()
			facts.Node.Ready = !test.unready
			if diff := cmp.Diff(test.want, brief("", compile(t, test.rego...).Node(t.Context(), facts))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// Input that no rule reads is left out, so a way of reading that went unnoticed would fail open.
func TestEveryWayToReadTheInput(t *testing.T) {
	const lib = "package lib\npeer := input.fleet.inFlight[0].name\nof(_) := input.fleet.inFlight[0].name"
	for name, rule := range map[string]string{
		"iteration":     `deny contains peer.name if { some peer in input.fleet.inFlight; peer.labels.zone == input.node.labels.zone }`,
		"import":        "import input.fleet as others\ndeny contains others.inFlight[0].name",
		"import input":  "import input as facts\ndeny contains facts.fleet.inFlight[0].name",
		"variable":      `deny contains all.fleet.inFlight[0].name if all := input`,
		"argument":      `deny contains object.get(input, ["fleet", "inFlight", 0, "name"], "")`,
		"walk":          `deny contains value if { walk(input, [_, value]); value == "worker-2" }`,
		"variable key":  `deny contains input[_].inFlight[0].name`,
		"nested":        `deny contains {3: "worker-2"}[input.fleet.total]`,
		"comprehension": `deny contains concat("", [peer.name | some peer in input.fleet.inFlight])`,
		"every":         `deny contains "worker-2" if every n in [3] { input.fleet.total == n }`,
		"template":      `deny contains $"{input.fleet.inFlight[0].name}"`,
		"else":          "deny contains name\nname := \"\" if { false } else := data.lib.peer",
		"library":       `deny contains data.lib.peer`,
		"function":      `deny contains data.lib.of(1)`,
		"whole package": `deny contains value if walk(data.lib, [["peer"], value])`,
		"computed rule": `deny contains data.lib[lower("PEER")]`,
		"with":          "mine(_) := \"\"\ndeny contains name if name := mine(1) with mine as data.lib.of",
	} {
		t.Run(name, func(t *testing.T) {
			got := compile(t, node+rule, lib).Node(t.Context(), worker())
			if diff := cmp.Diff([]policy.Finding{{Message: "worker-2"}}, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestBudget(t *testing.T) {
	// The built-in rules have a helper of this name too.
	set := compile(t, budget+"_name := \"mine\"\ndeny contains _name if input.budget.name == \"db\"")
	got := set.Budget(t.Context(), input.BudgetQuery{
		Asker: input.AskerPlanner, Budget: input.Budget{Namespace: "shop", Name: "db", ClosedBy: "worker-3"},
	})
	want := []policy.Finding{{Message: "mine"}, {
		Rule:    "closed",
		Message: "Budget shop/db allows no disruption, and the drain of worker-3 timed out on it. Change the budget, or run `noderoll retry worker-3`.",
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestPod(t *testing.T) {
	web := input.Pod{Phase: "Running", OwnerKind: "ReplicaSet"}
	bare := input.Pod{Phase: "Running"}
	action := input.Pod{Phase: "Running", Action: true}
	daemon := input.Pod{Phase: "Running", OwnerKind: "DaemonSet", Budgets: []string{"a/a", "a/b"}}
	for name, test := range map[string]struct {
		rego  string
		pod   input.Pod
		want  []string
		order int
	}{
		"evicted":                    {pod: web},
		"blocked":                    {pod: bare, want: []string{"block no-controller"}},
		"wait beats block":           {pod: action, want: []string{"wait action"}},
		"keep beats block":           {pod: daemon, want: []string{"keep daemonset"}, order: 1000},
		"user's keep beats both":     {rego: pod + `keep contains "mine"`, pod: action, want: []string{"keep mine"}},
		"user's wait beats block":    {rego: pod + `wait contains "mine"`, pod: bare, want: []string{"wait mine"}},
		"user's block stands":        {rego: pod + `block contains "mine"`, pod: daemon, want: []string{"block mine", "keep daemonset"}, order: 1000},
		"user's wait stands":         {rego: pod + `wait contains "mine"`, pod: daemon, want: []string{"wait mine", "keep daemonset"}, order: 1000},
		"disabled silences no other": {rego: config + `disabled contains "daemonset"`, pod: daemon, want: []string{"block two-budgets"}, order: 1000},
		"highest order":              {rego: pod + "order contains 20\norder contains 3", pod: web, order: 20},
		"negative order":             {rego: pod + "order contains -5\norder contains -9", pod: web, order: -5},
		"fractional order":           {rego: pod + "order contains 1.5", pod: web, want: []string{"block error"}},
		"order of text":              {rego: pod + "order contains input.pod.phase", pod: web, want: []string{"block error"}},
		"keep of no text":            {rego: pod + "keep contains input.pod.ready", pod: web, want: []string{"block error"}},
		"error":                      {rego: pod + `keep contains "x" if to_number(input.pod.phase)`, pod: daemon, want: []string{"block error"}},
	} {
		t.Run(name, func(t *testing.T) {
			if test.rego == "" {
				test.rego = pod
			}
			verdict := compile(t, test.rego).Pod(t.Context(), input.PodQuery{Pod: test.pod, Drain: input.Drain{DaemonSets: "Keep"}})
			got := append(append(brief("block ", verdict.Block), brief("wait ", verdict.Wait)...), brief("keep ", verdict.Keep)...)
			if diff := cmp.Diff(test.want, got); diff != "" || verdict.Order != test.order {
				t.Errorf("order %d, want %d\n%s", verdict.Order, test.order, diff)
			}
		})
	}
}

func TestFailsClosed(t *testing.T) {
	for name, test := range map[string]struct{ rule, want string }{
		"function error": {`deny contains "x" if to_number(input.node.name) > 1`, "1.rego:2"},
		"conflict":       {"deny contains x\nx := input.node.name\nx := input.asker", "eval_conflict_error"},
		"no string":      {`deny contains input.node.labels`, `deny holds {"zone":"a"}, which is no string`},
		"false":          {`deny contains input.node.cordoned`, "deny holds false"},
		"endless":        {`deny contains "x" if { r := numbers.range(1, 9999); some a in r; some b in r; some c in r; a + b + c < 0 }`, "no answer within 1s"},
	} {
		t.Run(name, func(t *testing.T) {
			set := compile(t, node+test.rule)
			started := time.Now()
			got := set.Node(t.Context(), worker())
			if len(got) != 1 || got[0].Rule != policy.RuleError || !strings.Contains(got[0].Message, test.want) {
				t.Errorf("got %v, want one error with %q", got, test.want)
			}
			if took := time.Since(started); took > 10*time.Second {
				t.Errorf("took %s", took)
			}
		})
	}
	t.Run("cancelled", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if diff := cmp.Diff([]string{policy.RuleError}, brief("", compile(t).Node(ctx, worker()))); diff != "" {
			t.Error(diff)
		}
	})
}

func TestConcurrentUse(t *testing.T) {
	set := compile(t, node+`deny contains input.node.name`)
	var askers sync.WaitGroup
	for i := range 8 {
		askers.Go(func() {
			facts := worker()
			facts.Node.Name = fmt.Sprint("worker-", i)
			for range 100 {
				if diff := cmp.Diff([]policy.Finding{{Message: facts.Node.Name}}, set.Node(t.Context(), facts)); diff != "" {
					t.Error(diff)
					return
				}
			}
		})
	}
	askers.Wait()
}
