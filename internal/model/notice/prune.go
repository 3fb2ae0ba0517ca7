package notice

import (
	"time"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
)

// patience is how long after its end a rollout is kept for a sink or an Alertmanager that does not answer.
const patience = 24 * time.Hour

// Outstanding reports whether a rollout that has ended should be kept for what it has yet to tell or to lift.
func Outstanding(rollout *api.NodeRollout, upgrades []*api.NodeUpgrade, now time.Time) bool {
	return now.Sub(lifecycle.Last(rollout).Time.Time) < patience && (rollout.Status.Silence.Active || len(OwedSinks(rollout, upgrades)) > 0)
}
