package e2e

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/guarantee"
	"github.com/noderoll/noderoll/e2e/sim"
)

// Moment is a kind of write to the cluster.
type Moment struct {
	name string
	is   func(guarantee.Change) bool
}

func podMoment(name, app, node string, is func(pod *corev1.Pod, deleted bool) bool) Moment {
	return Moment{app + " " + name + " " + node, func(change guarantee.Change) bool {
		pod, ok := change.Object.(*corev1.Pod)
		return ok && pod.Labels[sim.AppLabel] == app && pod.Spec.NodeName == node && is(pod, change.Deleted)
	}}
}

func Evicted(app, node string) Moment {
	return podMoment("is evicted from", app, node, func(pod *corev1.Pod, deleted bool) bool { return deleted || pod.DeletionTimestamp != nil })
}

func Gone(app, node string) Moment {
	return podMoment("is gone from", app, node, func(_ *corev1.Pod, deleted bool) bool { return deleted })
}

func Ready(app, node string) Moment {
	return podMoment("is ready on", app, node, func(pod *corev1.Pod, _ bool) bool { return pod.DeletionTimestamp == nil && sim.PodReady(pod) })
}

func nodeMoment(name, node string, is func(*corev1.Node) bool) Moment {
	return Moment{node + " " + name, func(change guarantee.Change) bool {
		object, ok := change.Object.(*corev1.Node)
		return ok && object.Name == node && is(object)
	}}
}

func fenced(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == v1alpha1.TaintFence })
}

func Fenced(node string) Moment { return nodeMoment("is fenced", node, fenced) }

func Cordoned(node string) Moment {
	return nodeMoment("is cordoned", node, func(node *corev1.Node) bool { return node.Spec.Unschedulable })
}

func Enters(node string, phase v1alpha1.Phase) Moment {
	return Moment{node + " is " + string(phase), func(change guarantee.Change) bool {
		upgrade, ok := change.Object.(*v1alpha1.NodeUpgrade)
		return ok && upgrade.Spec.NodeName == node && upgrade.Status.Phase == phase
	}}
}

func (h *Harness) Changes() []guarantee.Change {
	h.t.Helper()
	history, err := h.Guarantees.History(h.Context())
	h.Must(err)
	return history.Changes
}

// ExpectOrder requires each moment to have come, and to have first come after the one before it.
func (h *Harness) ExpectOrder(moments ...Moment) {
	h.t.Helper()
	changes, last := h.Changes(), -1
	for i, moment := range moments {
		at := slices.IndexFunc(changes, moment.is)
		if at < 0 {
			h.t.Errorf("it never happened that %s", moment.name)
			return
		}
		if at < last {
			h.t.Errorf("%s before %s", moment.name, moments[i-1].name)
		}
		last = at
	}
}

// ExpectBetween requires a moment to have come, first or again, between the first of two others.
func (h *Harness) ExpectBetween(from, moment, to Moment) {
	h.t.Helper()
	changes := h.Changes()
	start, end := slices.IndexFunc(changes, from.is), slices.IndexFunc(changes, to.is)
	if start < 0 || end < start || !slices.ContainsFunc(changes[start:end], moment.is) {
		h.t.Errorf("it did not happen that %s after %s and before %s", moment.name, from.name, to.name)
	}
}

func (h *Harness) ExpectNever(moments ...Moment) {
	h.t.Helper()
	changes := h.Changes()
	for _, moment := range moments {
		if slices.ContainsFunc(changes, moment.is) {
			h.t.Errorf("%s", moment.name)
		}
	}
}

// FewestReady returns the lowest number of ready pods that a workload has had since it first had one.
func (h *Harness) FewestReady(app string) int {
	h.t.Helper()
	ready, fewest := map[string]bool{}, -1
	for _, change := range h.Changes() {
		pod, ok := change.Object.(*corev1.Pod)
		if !ok || pod.Labels[sim.AppLabel] != app {
			continue
		}
		if ready[pod.Name] = true; change.Deleted || pod.DeletionTimestamp != nil || !sim.PodReady(pod) {
			delete(ready, pod.Name)
		}
		if fewest < 0 && len(ready) > 0 || len(ready) < fewest {
			fewest = len(ready)
		}
	}
	return fewest
}

// AppsOn returns the workloads that have a pod on the node, sorted.
func (h *Harness) AppsOn(node string) []string {
	h.t.Helper()
	pods, err := h.PodsOn(h.Context(), node)
	h.Must(err)
	var apps []string
	for _, pod := range pods {
		apps = append(apps, pod.Labels[sim.AppLabel])
	}
	slices.Sort(apps)
	return apps
}

func (h *Harness) ExpectAppsOn(node string, want ...string) {
	h.t.Helper()
	if got := h.AppsOn(node); !slices.Equal(got, want) {
		h.t.Errorf("%s runs %v, want %v", node, got, want)
	}
}
