package hookrunner

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/action"
	"github.com/noderoll/noderoll/internal/cluster/health"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/internal/runtime/worker"
	"github.com/noderoll/noderoll/internal/text/prose"
	"github.com/noderoll/noderoll/internal/wake"
	"github.com/noderoll/noderoll/schemas"
)

// maxInterruptions ends the soak of a node that never stays unhealthy for long, but never healthy either.
const maxInterruptions = 5

// soak completes a node once it has been healthy for the whole of strategy.soak. Trouble starts that time again.
func soak(ctx context.Context, cluster client.Reader, task worker.NodeTask) (lifecycle.Move, error) {
	length := task.Record().Spec.Soak.Or(0)
	timeout := task.Record().Spec.Procedure.Upgrade.ConfirmTimeout.Or(procedure.DefaultConfirmTimeout)
	interval := min(max(length/20, 250*time.Millisecond), 5*time.Second)
	var readySince *metav1.Time
	// The clock of the timeout starts anew with the next Lease, so that time without an API server does not count.
	for wellAt := time.Now(); ; {
		node, troubles, err := health.Troubles(ctx, cluster, task.Record())
		switch {
		case err != nil && action.EndsPhase(ctx, err):
			return lifecycle.Move{}, err
		case err != nil:
			// Not to know is no blip, but the node cannot complete on it.
			troubles = []api.Blocker{{Reason: lifecycle.ReasonError, Message: "The soak goes on when this error has ended: " + err.Error()}}
		default:
			// The time of the last transition shows a blip that fell between two looks.
			blipped := readySince != nil && !readySince.Equal(readyTransition(node))
			readySince = readyTransition(node)
			err = task.Update(ctx, func(upgrade *api.NodeUpgrade) error {
				upgrade.Status.Soak = nextSoak(task.Record().Status.Soak, len(troubles) == 0, blipped, time.Now())
				return nil
			})
			if err != nil {
				return lifecycle.Move{}, err
			}
		}
		if len(troubles) == 0 {
			wellAt = time.Now()
		}

		until, wait := soakStart(task.Record()).Add(length), interval
		reason, summary := lifecycle.Summarize(troubles)
		switch status := task.Record().Status.Soak; {
		case status != nil && status.Interruptions > maxInterruptions:
			return lifecycle.Fail(task.Record(), "Flapping", fmt.Sprintf("It became unhealthy %d times in its soak. %s", status.Interruptions, summary)), nil
		case len(troubles) == 0 && !time.Now().Before(until):
			return lifecycle.Move{Event: schemas.NodeCompleted}, nil
		case len(troubles) == 0:
			wait = min(wait, time.Until(until))
			reason, summary = "Soaking", "It is back in service, and keeps its slot until "+until.UTC().Format(time.RFC3339)+"."
		case timeout > 0 && time.Since(wellAt) >= timeout:
			return lifecycle.Fail(task.Record(), reason, fmt.Sprintf("It was not healthy for %s of its soak. %s", prose.Duration(timeout), summary)), nil
		}
		err = task.Update(ctx, func(upgrade *api.NodeUpgrade) error {
			upgrade.Status.Blockers = lifecycle.Bound(troubles)
			lifecycle.Say(upgrade, reason, summary)
			return nil
		})
		if err == nil {
			err = wake.Sleep(ctx, task.Stop(), wait)
		}
		switch {
		case err != nil:
			return lifecycle.Move{}, err
		case !wake.Closed(task.Stop()):
		case len(troubles) > 0:
			return lifecycle.Move{}, lifecycle.ErrStopped
		default:
			// Only a forced release stops a node this late. It has passed every check, so it completes.
			return lifecycle.Move{Event: schemas.NodeCompleted}, nil
		}
	}
}

// nextSoak returns the status after one look at the node.
func nextSoak(status *api.SoakStatus, healthy, blipped bool, now time.Time) *api.SoakStatus {
	wasHealthy := status == nil || status.RestartedAt != nil
	if wasHealthy == healthy && (!healthy || !blipped) {
		return status
	}
	next := &api.SoakStatus{}
	if status != nil {
		next.Interruptions = status.Interruptions
	}
	if wasHealthy {
		next.Interruptions++
	}
	if healthy {
		next.RestartedAt = new(metav1.NewMicroTime(now))
	}
	return next
}

// soakStart is taken from the record, so that a restart of the service does not begin the soak anew.
func soakStart(upgrade *api.NodeUpgrade) time.Time {
	if status := upgrade.Status.Soak; status != nil && status.RestartedAt != nil {
		return status.RestartedAt.Time
	}
	since := lifecycle.Last(upgrade).Time.Time
	for _, status := range upgrade.Status.Actions {
		if status.FinishedAt != nil && status.FinishedAt.After(since) {
			since = status.FinishedAt.Time
		}
	}
	return since
}

func readyTransition(node *corev1.Node) *metav1.Time {
	if i := slices.IndexFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool { return condition.Type == corev1.NodeReady }); i >= 0 {
		return &node.Status.Conditions[i].LastTransitionTime
	}
	return nil
}
