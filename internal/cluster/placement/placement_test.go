package placement_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/index/indextest"
	"github.com/noderoll/noderoll/internal/cluster/placement"
)

func TestWhichPodsOnANodeArePinned(t *testing.T) {
	type workloads = []indextest.Workload
	app := func(edit func(*corev1.Pod), nodes ...string) workloads {
		return workloads{{Name: "app", Nodes: nodes, Edit: edit}}
	}
	selects := func(key, value string) func(*corev1.Pod) {
		return func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{key: value} }
	}
	spread := func(key string, taints corev1.NodeInclusionPolicy) func(*corev1.Pod) {
		return func(pod *corev1.Pod) {
			pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
				MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: indextest.Selector("app"), NodeTaintsPolicy: &taints,
			}}
		}
	}
	besideCache := func(pod *corev1.Pod) {
		pod.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: indextest.Selector("cache"), TopologyKey: "zone"}},
		}}
	}
	hostPort := func(pod *corev1.Pod) { pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}} }
	tolerant := func(pod *corev1.Pod) {
		selects("gpu", "yes")(pod)
		pod.Spec.Tolerations = []corev1.Toleration{{Key: "gpu", Operator: corev1.TolerationOpExists}}
	}
	portOn := func(address string) func(*corev1.Pod) {
		return func(pod *corev1.Pod) {
			pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80, HostIP: address}}
		}
	}
	initPort := func(restart *corev1.ContainerRestartPolicy) func(*corev1.Pod) {
		return func(pod *corev1.Pod) {
			pod.Spec.InitContainers = []corev1.Container{{RestartPolicy: restart, Ports: []corev1.ContainerPort{{HostPort: 80}}}}
		}
	}
	besidePort := func(own, others string) workloads {
		return append(app(portOn(own), "a"), indextest.Workload{Name: "other", Nodes: []string{"b", "c"}, Edit: portOn(others)})
	}
	// These pods may run only on a and d, and so their spread over zones must not count those on c.
	gpuSpread := func(pod *corev1.Pod) {
		tolerant(pod)
		spread("zone", "Ignore")(pod)
	}
	twoSpreads := func(pod *corev1.Pod) {
		gpuSpread(pod)
		second := pod.Spec.TopologySpreadConstraints[0]
		second.TopologyKey = "gpu"
		pod.Spec.NodeSelector, pod.Spec.TopologySpreadConstraints = nil, append(pod.Spec.TopologySpreadConstraints, second)
	}
	// Node a is drained. It shares a zone with b, and its GPU with the tainted d. Each has room for three pods.
	for name, test := range map[string]struct {
		workloads workloads
		pinned    int
	}{
		"plain":                          {app(nil, "a", "a"), 0},
		"local volume":                   {workloads{{Name: "app", Nodes: []string{"a"}, Local: true}}, 1},
		"selects its node":               {app(selects(corev1.LabelHostname, "a"), "a"), 1},
		"selects its zone":               {app(selects("zone", "1"), "a"), 0},
		"room for only one":              {app(selects("zone", "1"), "a", "a", "a", "b", "b"), 2},
		"a taint":                        {app(selects("gpu", "yes"), "a"), 1},
		"a tolerated taint":              {app(tolerant, "a"), 0},
		"apart, with a free node":        {app(indextest.Apart(corev1.LabelHostname), "a", "b"), 0},
		"apart, on every node":           {app(indextest.Apart(corev1.LabelHostname), "a", "b", "c"), 1},
		"apart, staying in its own zone": {app(indextest.Apart("zone"), "a", "c"), 0},
		"beside a pod in the zone":       {append(app(besideCache, "a"), indextest.Workload{Name: "cache", Nodes: []string{"b"}}), 0},
		"beside a pod that is nowhere":   {app(besideCache, "a"), 1},
		"a host port on every node":      {app(hostPort, "a", "b", "c"), 1},
		"a sidecar's host port":          {app(initPort(new(corev1.ContainerRestartPolicyAlways)), "a", "b", "c"), 1},
		"an init container's host port":  {app(initPort(nil), "a", "b", "c"), 0},
		"a port on another address":      {besidePort("10.0.0.1", "10.0.0.2"), 0},
		"a port on the same address":     {besidePort("10.0.0.1", "10.0.0.1"), 1},
		"a port taken on all addresses":  {besidePort("10.0.0.1", "0.0.0.0"), 1},
		"a port wanted on all addresses": {besidePort("", "10.0.0.2"), 1},
		"spread within its affinity":     {app(gpuSpread, "a", "c", "c"), 0},
		"spread where both keys are":     {app(twoSpreads, "a", "c", "c"), 0},
		"spread over hosts":              {app(spread(corev1.LabelHostname, "Ignore"), "a", "b", "c"), 1},
		"spread that minds the cordon":   {app(spread(corev1.LabelHostname, "Honor"), "a", "b", "c"), 0},
		"spread over zones":              {app(spread("zone", "Ignore"), "a", "c"), 0},
	} {
		tainted := indextest.Node("d", 3, "zone", "2", "gpu", "yes")
		tainted.Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
		objects := []client.Object{indextest.Node("a", 3, "zone", "1", "gpu", "yes"), indextest.Node("b", 3, "zone", "1"), indextest.Node("c", 3, "zone", "2"), tainted}
		for _, workload := range test.workloads {
			objects = append(objects, workload.Objects()...)
		}
		state := index.New(objects...)
		model := placement.New(state)
		// The second round shows that the first left nothing behind.
		for round := range 2 {
			undo, pinned := model.Try(), 0
			for _, pod := range state.Node("a").Pods {
				if model.Move(pod.Object, (*index.Node).Available) != "" {
					pinned++
				}
			}
			if undo(); pinned != test.pinned {
				t.Errorf("%s, round %d: %d pods are pinned, want %d", name, round, pinned, test.pinned)
			}
		}
	}
}
