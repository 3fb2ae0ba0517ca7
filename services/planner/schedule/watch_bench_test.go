package schedule_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/index/indextest"
	"github.com/noderoll/noderoll/internal/cluster/ledger"
	"github.com/noderoll/noderoll/internal/policy"
	"github.com/noderoll/noderoll/services/planner/schedule"
)

// machines returns a virtual machine for each node of largeCluster. One in a hundred cannot migrate.
func machines() (terms []*ast.Term) {
	for i := range 5000 {
		migratable := "True"
		if i%100 == 99 {
			migratable = "False"
		}
		terms = append(terms, ast.MustParseTerm(fmt.Sprintf(`{
			"metadata": {"namespace": "vms", "name": "vm-%d"}, "spec": {"evictionStrategy": "LiveMigrate"},
			"status": {"phase": "Running", "nodeName": "node-%04[1]d", "conditions": [{"type": "Ready", "status": "True"}, {"type": "LiveMigratable", "status": %q}]}
		}`, i, migratable)))
	}
	return terms
}

// BenchmarkWatchedDecision is BenchmarkDecision under the KubeVirt example, with 5,000 objects.
// They change before every decision, so each pays for a pass over all of them.
func BenchmarkWatchedDecision(b *testing.B) {
	state, _ := largeCluster(b)
	sources, err := policy.ReadDir("../../../examples/policies/kubevirt")
	if err != nil {
		b.Fatal(err)
	}
	rules, err := policy.Compile(sources)
	if err != nil {
		b.Fatal(err)
	}
	rollout, objects := indextest.Rollout("roll", 100), machines()
	state.Put(rollout, false)
	enter := func(node *index.Node, phase api.Phase) {
		upgrade := &api.NodeUpgrade{Spec: api.NodeUpgradeSpec{RolloutUID: rollout.UID, NodeName: node.Name, NodeUID: node.Object.UID}}
		upgrade.UID, upgrade.Status.Phase = types.UID(node.Name), phase
		state.Put(upgrade, false)
	}
	for _, node := range state.Nodes() {
		enter(node, api.PhasePending)
	}

	snapshot := schedule.Snapshot{Fleet: state, Slots: ledger.Slots{}, Now: time.Now(), Memo: &schedule.Memo{}}
	var inFlight []*index.Node
	decide := func() (started int) {
		snapshot.Denials.Expire()
		changed := rules.WithCluster(map[policy.Kind]policy.Objects{rules.Watched()[0]: {Items: ast.NewArray(objects...)}})
		decision := schedule.Next(b.Context(), snapshot, changed)
		snapshot.Denials = decision.Denials
		for _, candidate := range decision.Rollouts[0].Waiting {
			if candidate.Start != nil {
				snapshot.Slots[candidate.Node.Name], inFlight = *candidate.Start, append(inFlight, candidate.Node)
				enter(candidate.Node, api.PhaseDraining)
				started++
			}
		}
		return started
	}
	for len(inFlight) < 100 {
		if decide() == 0 {
			b.Fatal("the slots do not fill")
		}
	}
	for b.Loop() {
		enter(inFlight[0], api.PhaseCompleted)
		delete(snapshot.Slots, inFlight[0].Name)
		inFlight = inFlight[1:]
		if decide() != 1 {
			b.Fatal("no node took the free slot")
		}
	}
}
