package schedule

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/text/prose"
)

// Recovery is what has become of the workloads that a rollout's drains have evicted.
type Recovery struct {
	// Short holds each workload that has fewer ready pods than before, longest first.
	Short []api.UnrecoveredWorkload
	// Recovered holds, for each record, the entries that it need not keep.
	Recovered map[*api.NodeUpgrade][]api.EvictedWorkload
	// Overdue keeps nodes from starting, and Awaited keeps the rollout from finishing. Both need strategy.recoveryTimeout.
	Overdue, Awaited *api.Blocker
}

type evictedKey struct {
	upgrade types.UID
	api.EvictedWorkload
}

// countEvicted sorts the workloads that one record lists into those that are back and those that are not.
func (d *decider) countEvicted(rollout *activeRollout, node *index.Node, upgrade *api.NodeUpgrade) {
	recovery := &rollout.Recovery
	for _, evicted := range upgrade.Status.EvictedWorkloads {
		if evicted.Sequence < 0 || evicted.Sequence >= lifecycle.Sequence(upgrade) {
			// That drain is still under way.
			continue
		}
		key, drained := evictedKey{upgrade.UID, evicted}, upgrade.Status.History[evicted.Sequence].Time.Time
		ready, expected := d.Fleet.Workload(evicted.WorkloadReference).Ready(), evicted.ReadyBefore
		if scale := d.Fleet.Scale(evicted.WorkloadReference); scale.ReadAt.After(drained) {
			expected = min(expected, scale.Replicas)
		}
		switch {
		// The planner may not write the record of a node in flight. Until it may, it remembers, so that a later dip is not laid at this drain's door.
		case d.recovered[key] || ready >= expected && !missesEviction(node, upgrade, evicted):
			d.Memo.recovered[key] = true
			if recovery.Recovered == nil {
				recovery.Recovered = map[*api.NodeUpgrade][]api.EvictedWorkload{}
			}
			recovery.Recovered[upgrade] = append(recovery.Recovered[upgrade], evicted)
		case ready < expected:
			recovery.Short = append(recovery.Short, api.UnrecoveredWorkload{
				WorkloadReference: evicted.WorkloadReference, Ready: ready, Expected: expected, Node: node.Name, Since: metav1.NewTime(drained),
			})
		}
	}
}

// missesEviction reports whether the cache still shows a ready pod of the workload on a node that was drained and is not back yet.
func missesEviction(node *index.Node, upgrade *api.NodeUpgrade, evicted api.EvictedWorkload) bool {
	return upgrade.Status.Phase == api.PhaseUpgrading && slices.ContainsFunc(node.Pods, func(pod *index.Pod) bool {
		return pod.Workload != nil && pod.Workload.WorkloadReference == evicted.WorkloadReference && kube.PodReady(pod.Object)
	})
}

// judgeRecovery holds the workloads that countEvicted found short against strategy.recoveryTimeout.
func (d *decider) judgeRecovery(rollout *activeRollout) {
	recovery := &rollout.Recovery
	slices.SortStableFunc(recovery.Short, func(a, b api.UnrecoveredWorkload) int { return cmp.Compare(a.Since.UnixMicro(), b.Since.UnixMicro()) })
	listed := map[api.WorkloadReference]bool{}
	recovery.Short = slices.DeleteFunc(recovery.Short, func(short api.UnrecoveredWorkload) bool {
		repeated := listed[short.WorkloadReference]
		listed[short.WorkloadReference] = true
		return repeated
	})
	timeout := rollout.Rollout.Spec.Strategy.RecoveryTimeout.Or(0)
	if timeout == 0 || len(recovery.Short) == 0 {
		return
	}

	overdue := slices.IndexFunc(recovery.Short, func(short api.UnrecoveredWorkload) bool { return d.Now.Sub(short.Since.Time) < timeout })
	if overdue < 0 {
		overdue = len(recovery.Short)
	} else {
		d.recheckIn(recovery.Short[overdue].Since.Add(timeout).Sub(d.Now))
	}
	if overdue == 0 {
		recovery.Awaited = &blocked("AwaitingRecovery", "The rollout finishes when as many pods are ready as before the eviction of %s. It is Stalled from %s.",
			workloadNames(recovery.Short), recovery.Short[0].Since.Add(timeout).UTC().Format(time.RFC3339))[0]
		return
	}
	// It has no counts, or every waiting record would need a write whenever a pod becomes ready.
	recovery.Overdue = &blocked(lifecycle.ReasonNotRecovered,
		"More than %s after their eviction, fewer pods than before are ready of %s. The rollout goes on when they are back, or the workload is scaled down or deleted. "+
			"To go on without them: `kubectl patch noderollout %s --type=merge -p '{\"spec\":{\"strategy\":{\"recoveryTimeout\":null}}}'`.",
		prose.Duration(timeout), workloadNames(recovery.Short[:overdue]), rollout.Rollout.Name)[0]
	recovery.Awaited = recovery.Overdue
}

func workloadNames(workloads []api.UnrecoveredWorkload) string {
	names := make([]string, len(workloads))
	for i, workload := range workloads {
		names[i] = workload.String()
	}
	return prose.List(names)
}
