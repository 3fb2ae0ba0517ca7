package fleet

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

// Options are those that the fleet's cluster must be started with.
func (f *Fleet) Options() sim.Options {
	return sim.Options{PodStart: f.PodStart.Duration(), PodStop: f.PodStop.Duration()}
}

// Build creates the nodes and workloads, and waits until they are ready.
func (f *Fleet) Build(ctx context.Context, cluster *sim.Cluster) error {
	var objects []sim.Objects
	for _, node := range f.Nodes {
		options := []sim.NodeOption{sim.KubeletVersion(cluster.MinorsBack(1 + f.Via))}
		if node.ControlPlane {
			options = append(options, sim.ControlPlane())
		}
		objects = append(objects, sim.Node(node.Name, options...))
	}
	// Pinned pods go first, so that movable ones cannot take their room.
	for _, set := range f.LocalStatefulSets {
		objects = append(objects, sim.LocalStatefulSet(set.Name, set.Nodes), budget(set.Name, set.MaxUnavailable))
	}
	for _, deployment := range f.Deployments {
		objects = append(objects, sim.Deployment(deployment.Name, deployment.Replicas), budget(deployment.Name, deployment.MaxUnavailable))
	}
	if err := cluster.Add(ctx, objects...); err != nil {
		return err
	}
	return cluster.WaitReady(ctx)
}

func budget(app string, maxUnavailable *int) sim.Objects {
	if maxUnavailable == nil {
		return nil
	}
	return sim.MaxUnavailable(app, *maxUnavailable)
}

// Rollout takes every node to the cluster's version. Its one step calls
// /upgrade on actions, which takes each node's own time.
func (f *Fleet) Rollout(cluster *sim.Cluster, actions *sim.Actions) *v1alpha1.NodeRollout {
	times := map[string]time.Duration{}
	for _, node := range f.Nodes {
		times[node.Name] = node.Upgrade.Duration()
	}
	url := actions.Handle("/upgrade", cluster.UpgradeAsAsked(func(node string) time.Duration { return times[node] }))
	return &v1alpha1.NodeRollout{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "NodeRollout"},
		ObjectMeta: metav1.ObjectMeta{Name: f.Name},
		Spec: v1alpha1.NodeRolloutSpec{
			Strategy: v1alpha1.Strategy{MaxUnavailable: new(intstr.FromInt32(f.Window))},
			Procedure: v1alpha1.Procedure{
				Target:  cluster.Path(1 + f.Via),
				Upgrade: v1alpha1.Upgrade{Steps: v1alpha1.Actions{{Name: "upgrade", HTTP: &v1alpha1.HTTPAction{URL: url}}}},
			},
		},
	}
}
