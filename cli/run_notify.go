package cli

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/notice"
	"github.com/noderoll/noderoll/internal/model/summary"
	"github.com/noderoll/noderoll/internal/text/prose"
	"github.com/noderoll/noderoll/internal/wake"
)

// notifyLimit is how long a run that is done stays for a sink or an Alertmanager that does not answer.
const notifyLimit = 45 * time.Second

// awaitNotices keeps this process's services running until the sinks have been told and the silences lifted, since no one does that after it.
func (r *run) awaitNotices(ctx context.Context, applied *api.NodeRollout) {
	if r.services.Load() == nil || len(applied.Spec.Notify) == 0 && applied.Spec.Silence == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, notifyLimit)
	defer cancel()
	defer time.AfterFunc(5*time.Second, func() {
		r.screen.printLine("Waiting for sinks and silences, for at most " + prose.Duration(notifyLimit) + ".")
	}).Stop()
	var owed []string
	rollout := applied
	for ctx.Err() == nil {
		live := &api.NodeRollout{}
		upgrades, err := r.cluster.upgradesOf(ctx, applied)
		if err == nil {
			err = r.cluster.Get(ctx, client.ObjectKeyFromObject(applied), live)
		}
		if notFoundOrNoCRD(err) {
			return
		}
		if err == nil {
			if rollout, owed = live, notice.OwedSinks(live, upgrades); len(owed) == 0 && !live.Status.Silence.Active {
				return
			}
		}
		_ = wake.Sleep(ctx, nil, 500*time.Millisecond)
	}
	for _, warning := range summary.DeliveryWarnings(rollout) {
		r.screen.printLine("Warning: " + warning)
	}
	if len(owed) > 0 {
		r.screen.printLine("Warning: " + prose.List(owed) + " has not been told everything. The same command tries again.")
	}
	if rollout.Status.Silence.Active {
		r.screen.printLine("Warning: silences may be left, and expire within 15 minutes.")
	}
}
