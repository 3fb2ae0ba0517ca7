package policy_test

import (
	"fmt"
	"testing"

	"github.com/noderoll/noderoll/internal/cluster/input"
)

func labels() map[string]string {
	all := map[string]string{"zone": "b"}
	for i := range 9 {
		all[fmt.Sprint("example.com/label-", i)] = "value"
	}
	return all
}

func BenchmarkNode(b *testing.B) {
	facts := worker()
	facts.Fleet.InFlight = nil
	for i := range 1000 {
		facts.Fleet.InFlight = append(facts.Fleet.InFlight, input.Peer{Name: fmt.Sprint("peer-", i), Labels: labels()})
	}
	for _, bench := range []struct{ name, rule string }{
		{"built-in", ""},
		{"labels", `deny contains "x" if input.node.labels.hold`},
		{"1000-peers", `deny contains peer.name if { some peer in input.fleet.inFlight; peer.labels.zone == input.node.labels.zone }`},
	} {
		b.Run(bench.name, func(b *testing.B) {
			set := compile(b, node+bench.rule)
			for b.Loop() {
				if findings := set.Node(b.Context(), facts); findings != nil {
					b.Fatal(findings)
				}
			}
		})
	}
}

func BenchmarkBudget(b *testing.B) {
	set := compile(b)
	facts := input.BudgetQuery{Asker: input.AskerPlanner, Budget: input.Budget{Name: "web", DisruptionsAllowed: 1}, Pods: []input.Pod{{Labels: labels()}}}
	for b.Loop() {
		if findings := set.Budget(b.Context(), facts); findings != nil {
			b.Fatal(findings)
		}
	}
}

func BenchmarkPod(b *testing.B) {
	set := compile(b)
	facts := input.PodQuery{Pod: input.Pod{Name: "web-1", Phase: "Running", OwnerKind: "ReplicaSet", Labels: labels()}}
	for b.Loop() {
		if verdict := set.Pod(b.Context(), facts); verdict.Block != nil {
			b.Fatal(verdict)
		}
	}
}
