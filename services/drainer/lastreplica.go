package drainer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/cluster/placement"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
)

// replacementTime is how long after a drain a replacement is still expected that has not been created.
const replacementTime = 30 * time.Second

// takenReplicas holds the pods without a budget that drains have evicted or are about to. The cache may still
// show such a pod as ready, or show neither it nor its replacement. Its zero value is ready.
type takenReplicas struct {
	// mu is taken before the index's lock.
	mu         sync.Mutex
	byWorkload map[api.WorkloadReference]map[types.UID]takenReplica
}

type takenReplica struct {
	pod *corev1.Pod
	// replicas is how many the workload had, this pod included.
	replicas int32
	// by is nil once that drain has ended, and forgetAt is set from then on.
	by       *drain
	forgetAt time.Time
}

// awaitOtherReplicas holds each pod that is the last ready one of a workload with no budget, until its deadline.
// The wait is outside the timeout.
func (d *drain) awaitOtherReplicas(ctx context.Context, wave []*pod) error {
	waiting := d.takeReplicas(wave)
	if len(waiting) == 0 {
		return nil
	}
	err := d.task.Update(ctx, func(upgrade *api.NodeUpgrade) error {
		for _, last := range waiting {
			if status := upgrade.Status.Drain; waitingSince(status, last.UID).IsZero() {
				status.LastReplicas = append(status.LastReplicas, api.LastReplica{Pod: kube.Key(last), UID: last.UID, Since: metav1.NowMicro()})
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	d.timeoutStart = time.Now()
	for _, last := range waiting {
		d.watch(namespaceKey(last.Namespace))
		last.blockers = []api.Blocker{{Reason: "LastReplica", Pod: kube.Key(last), Message: fmt.Sprintf(
			"Pod %s is the last ready one of %s, which has no budget. It leaves when another is ready, or at %s.",
			last.Name, last.workload, d.lastReplicaDeadline(last.UID).UTC().Format(time.RFC3339))}}
	}
	return nil
}

// waitingSince is zero for a pod that has not had to wait.
func waitingSince(status *api.DrainStatus, pod types.UID) time.Time {
	for _, last := range status.LastReplicas {
		if last.UID == pod {
			return last.Since.Time
		}
	}
	return time.Time{}
}

// lastReplicaDeadline returns when a pod's wait ends, or would end if it began now.
func (d *drain) lastReplicaDeadline(pod types.UID) time.Time {
	upgrade := d.task.Record()
	since := waitingSince(upgrade.Status.Drain, pod)
	if since.IsZero() {
		since = time.Now()
	}
	return since.Add(procedure.LastReplicaWait(&upgrade.Spec.Procedure))
}

type lastReplica struct {
	*pod
	workload api.WorkloadReference
}

// takeReplicas notes the pods that may go, and returns those that must wait. It decides on a whole wave under one lock,
// so that two drains neither count on each other's pod, nor each get one workload and wait for the other's.
func (d *drain) takeReplicas(wave []*pod) (waiting []lastReplica) {
	all := &d.budgetQueue.unbudgeted
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byWorkload == nil {
		all.byWorkload = map[api.WorkloadReference]map[types.UID]takenReplica{}
	}
	d.index.View(func() {
		for _, pod := range wave {
			workload := d.index.WorkloadOf(pod.Pod)
			if workload == nil || d.leaving(pod) {
				continue
			}
			taken := all.byWorkload[workload.WorkloadReference]
			// A pod whose eviction was refused is decided on anew.
			delete(taken, pod.UID)
			if len(pod.blockers) > 0 || len(d.index.BudgetsOf(pod.Pod)) > 0 {
				continue
			}
			others := siblingsOf(d.index, workload, pod.Pod, taken)
			inTime := d.lastReplicaDeadline(pod.UID).After(time.Now())
			if inTime && kube.PodReady(pod.Pod) && others.worthWaitingFor() {
				waiting = append(waiting, lastReplica{pod, workload.WorkloadReference})
				continue
			}
			if taken == nil {
				taken = map[types.UID]takenReplica{}
				all.byWorkload[workload.WorkloadReference] = taken
			}
			taken[pod.UID] = takenReplica{pod: pod.Pod, replicas: int32(len(others.present)) + 1, by: d}
		}
	})
	return waiting
}

// releaseReplicas ends a drain's hold on the pods that it did not evict. The others are remembered a little longer.
func (d *drain) releaseReplicas() {
	all := &d.budgetQueue.unbudgeted
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, taken := range all.byWorkload {
		for uid, replica := range taken {
			switch {
			case replica.by == d && d.evictions[uid].refusal == nil:
				replica.by, replica.forgetAt = nil, time.Now().Add(replacementTime)
				taken[uid] = replica
			case replica.by == d || replica.forgotten():
				delete(taken, uid)
			}
		}
	}
	maps.DeleteFunc(all.byWorkload, func(_ api.WorkloadReference, taken map[types.UID]takenReplica) bool { return len(taken) == 0 })
}

func (r takenReplica) forgotten() bool { return r.by == nil && time.Now().After(r.forgetAt) }

// siblings is the rest of a pod's workload. It is good while the index is held still.
type siblings struct {
	state *index.State
	// nodeName is the node that is being drained.
	nodeName string
	// present holds those that are not on their way out, and replaced those that are and have no replacement yet.
	present, replaced []*corev1.Pod
}

func siblingsOf(state *index.State, workload *index.Workload, pod *corev1.Pod, taken map[types.UID]takenReplica) siblings {
	s := siblings{state: state, nodeName: pod.Spec.NodeName}
	for _, other := range workload.Pods {
		replica, isTaken := taken[other.Object.UID]
		switch object := other.Object; {
		case object.UID == pod.UID:
		case object.DeletionTimestamp != nil && workload.Kind == "StatefulSet":
			// A StatefulSet replaces a pod only once it is gone.
			s.replaced = append(s.replaced, object)
		case kube.PodActive(object) && (!isTaken || replica.forgotten()):
			s.present = append(s.present, object)
		}
	}
	for _, replica := range taken {
		if !replica.forgotten() && int(replica.replicas) > len(s.present)+1 {
			s.replaced = append(s.replaced, replica.pod)
		}
	}
	return s
}

// worthWaitingFor reports whether none is ready, and one could be while this node is still out.
func (s siblings) worthWaitingFor() bool {
	serves := func(pod *corev1.Pod) bool { return kube.PodReady(pod) && s.state.Node(pod.Spec.NodeName).Ready }
	if slices.ContainsFunc(s.present, serves) {
		return false
	}
	mayStart := func(pod *corev1.Pod) bool {
		node := s.state.Node(pod.Spec.NodeName)
		return node.Name != s.nodeName && node.Ready || s.hasOtherNode(pod)
	}
	return slices.ContainsFunc(s.present, mayStart) || slices.ContainsFunc(s.replaced, s.hasOtherNode)
}

// hasOtherNode reports whether a pod or its replacement could run on another node, now or once that is back from its upgrade.
// It ignores whether there is room, which an autoscaler or preemption may make.
func (s siblings) hasOtherNode(pod *corev1.Pod) bool {
	open := func(node *index.Node) bool {
		holder := node.SlotHolder()
		return node.Name != s.nodeName && node.Object != nil && (node.Available() || holder != nil && lifecycle.InFlight(holder))
	}
	if name := pod.Spec.NodeName; name != "" {
		ownIsOpen := open(s.state.Node(name))
		if ownIsOpen || placement.Tie(s.state, pod) != "" {
			return ownIsOpen
		}
	}
	weightless := pod.DeepCopy()
	weightless.Spec.InitContainers, weightless.Spec.Resources, weightless.Spec.Overhead = nil, nil, nil
	for i := range weightless.Spec.Containers {
		weightless.Spec.Containers[i].Resources = corev1.ResourceRequirements{}
	}
	filter := placement.New(s.state).Filter(weightless)
	return slices.ContainsFunc(s.state.Nodes(), func(node *index.Node) bool { return open(node) && filter.Admits(node) })
}
