package drainer

import (
	"slices"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
)

// noteWorkloads records how many ready pods each workload has before this drain takes any, so that the planner can tell whether they come back.
// What an earlier drain recorded stands for as long as the workload has not recovered from that.
func (d *drain) noteWorkloads(upgrade *api.NodeUpgrade, node *snapshot) {
	evicted := &upgrade.Status.EvictedWorkloads
	d.index.View(func() {
		for _, pod := range node.pods {
			workload := d.index.WorkloadOf(pod.Pod)
			if workload.Ready() == 0 || pod.stays() || d.leaving(pod) {
				continue
			}
			now := api.EvictedWorkload{WorkloadReference: workload.WorkloadReference, ReadyBefore: workload.Ready(), Sequence: lifecycle.Sequence(upgrade)}
			i := slices.IndexFunc(*evicted, func(known api.EvictedWorkload) bool { return known.WorkloadReference == now.WorkloadReference })
			if i < 0 {
				*evicted = append(*evicted, now)
			} else if known := &(*evicted)[i]; known.Sequence < now.Sequence && known.ReadyBefore <= now.ReadyBefore {
				*known = now
			}
		}
	})
}

// forgetRecovered drops the workloads that are back. The planner would too, but at the cost of a write for each node.
func (d *drainer) forgetRecovered(upgrade *api.NodeUpgrade) {
	d.index.View(func() {
		upgrade.Status.EvictedWorkloads = slices.DeleteFunc(upgrade.Status.EvictedWorkloads, func(evicted api.EvictedWorkload) bool {
			return d.index.Workload(evicted.WorkloadReference).Ready() >= evicted.ReadyBefore
		})
	})
}
