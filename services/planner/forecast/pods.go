package forecast

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/cluster/placement"
)

// choices is how many nodes a pod is offered. The real scheduler does not score them all either.
const choices = 32

// replacement is a pod that waits for a node.
type replacement struct {
	pod *corev1.Pod
	// home is the only node that it can run on, if there is one.
	home *index.Node
}

func (w *world) newUID() types.UID {
	w.made++
	return types.UID(fmt.Sprint("forecast-", w.made))
}

// replace evicts a pod, and has its controller make another.
func (w *world) replace(pod *index.Pod, gone func()) {
	evicted, next := *pod.Object, replacement{pod: new(*pod.Object)}
	if kube.PodReady(&evicted) {
		w.countHealthy(&evicted, -1)
	}
	evicted.DeletionTimestamp = new(metav1.NewTime(w.Now))
	w.Fleet.Put(&evicted, false)

	if placement.Tie(w.Fleet, &evicted) != "" {
		next.home = w.Fleet.Node(evicted.Spec.NodeName)
	}
	next.pod.UID, next.pod.CreationTimestamp, next.pod.Spec.NodeName = w.newUID(), metav1.NewTime(w.Now), ""
	next.pod.Status = corev1.PodStatus{Phase: corev1.PodPending}
	create := func() {
		w.Fleet.Put(next.pod, false)
		w.unplaced = append(w.unplaced, next)
	}
	owner := kube.Controller(&evicted).Kind
	if owner == "ReplicaSet" {
		create()
	}
	w.podsMoving++
	w.after(w.times.PodStop, func() {
		w.podsMoving--
		w.Fleet.Put(&evicted, true)
		if gone(); owner != "ReplicaSet" && owner != "" {
			create()
		}
	})
}

// place binds each waiting pod as the default scheduler would: away from its siblings, and to an empty node.
func (w *world) place() {
	if len(w.unplaced) == 0 {
		return
	}
	open := slices.DeleteFunc(slices.Clone(w.Fleet.Nodes()), func(node *index.Node) bool { return !node.Available() })
	slices.SortStableFunc(open, func(a, b *index.Node) int { return cmp.Compare(len(a.Pods), len(b.Pods)) })
	w.unplaced = slices.DeleteFunc(w.unplaced, func(waiting replacement) bool {
		offered := open
		if waiting.home != nil {
			offered = []*index.Node{waiting.home}
		}
		filter := placement.New(w.Fleet).Filter(waiting.pod)
		var admitting []*index.Node
		for i := 0; i < len(offered) && len(admitting) < choices; i++ {
			if offered[i].Available() && filter.Admits(offered[i]) {
				admitting = append(admitting, offered[i])
			}
		}
		if len(admitting) > 0 {
			w.bind(*waiting.pod, slices.MinFunc(admitting, func(a, b *index.Node) int {
				return cmp.Or(cmp.Compare(siblings(a, waiting.pod), siblings(b, waiting.pod)), cmp.Compare(len(a.Pods), len(b.Pods)))
			}))
		}
		return len(admitting) > 0
	})
}

func siblings(node *index.Node, pod *corev1.Pod) (count int) {
	owner := kube.Controller(pod).UID
	for _, other := range node.Pods {
		if kube.Controller(other.Object).UID == owner {
			count++
		}
	}
	return count
}

func (w *world) bind(pod corev1.Pod, node *index.Node) {
	pod.Spec.NodeName, pod.CreationTimestamp = node.Name, metav1.NewTime(w.Now)
	w.Fleet.Put(new(pod), false)
	w.podsMoving++
	w.after(w.times.PodStart, func() {
		w.podsMoving--
		if !slices.ContainsFunc(node.Pods, func(known *index.Pod) bool {
			return known.Object.UID == pod.UID && known.Object.DeletionTimestamp == nil
		}) {
			return
		}
		pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
		w.Fleet.Put(&pod, false)
		w.countHealthy(&pod, 1)
		w.undecided = w.undecided || w.inFlight < w.result.Window
	})
}

// countHealthy does the disruption controller's part.
func (w *world) countHealthy(pod *corev1.Pod, by int32) {
	for _, budget := range w.Fleet.BudgetsOf(pod) {
		next := *budget.Object
		if next.Status.CurrentHealthy += by; next.Status.ExpectedPods > 0 {
			next.Status.DisruptionsAllowed = max(0, next.Status.CurrentHealthy-next.Status.DesiredHealthy)
		}
		w.Fleet.Put(&next, false)
	}
}
