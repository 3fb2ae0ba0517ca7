package guarantee_test

import (
	"context"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/guarantee"
	"github.com/noderoll/noderoll/e2e/sim"
)

func TestRecorderOutlastsLateCRDsAndARestart(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cluster, err := sim.Start(t.Context(), sim.Options{})
	must(err)
	t.Cleanup(cluster.Stop)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	recorder, err := guarantee.Record(ctx, cluster.Config)
	must(err)
	t.Cleanup(recorder.Stop)

	// A write that the recorder has not caught up with could fall into a gap.
	expect := func(want ...string) {
		t.Helper()
		got, err := recorder.Check(ctx)
		must(err)
		if len(got) != len(want) {
			t.Fatalf("got %v, want %q", got, want)
		}
		for i := range want {
			if !strings.Contains(got[i].String(), want[i]) {
				t.Errorf("got %v, want %q", got[i], want[i])
			}
		}
	}
	patch := func(body string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(body)) }

	nodes := sim.Nodes("n", 2)
	rollout := &v1alpha1.NodeRollout{ObjectMeta: metav1.ObjectMeta{Name: "roll"}}
	must(cluster.InstallCRDs(ctx))
	must(cluster.Add(ctx, nodes, sim.Objects{rollout}))
	var upgrades sim.Objects
	for _, node := range nodes {
		upgrades = append(upgrades, &v1alpha1.NodeUpgrade{
			ObjectMeta: metav1.ObjectMeta{Name: node.GetName()},
			Spec:       v1alpha1.NodeUpgradeSpec{Rollout: "roll", RolloutUID: rollout.UID, NodeName: node.GetName(), NodeUID: node.GetUID()},
		})
	}
	must(cluster.Add(ctx, upgrades))
	expect()

	cluster.StopAPIServer()
	must(cluster.StartAPIServer(ctx))
	for _, object := range []client.Object{nodes[0], upgrades[0]} {
		must(cluster.Client.Patch(ctx, object, patch(`{"metadata":{"labels":{"mine":"yes"}}}`)))
		recorder.Declare(object)
	}
	expect()

	for _, upgrade := range upgrades {
		must(cluster.Client.Status().Patch(ctx, upgrade, patch(`{"status":{"phase":"Preparing"}}`)))
	}
	must(cluster.Client.Patch(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n-1"}}, patch(`{"metadata":{"labels":{"stray":"yes"}}}`)))
	expect("n-1 started while [n-0]", "label stray")
}
