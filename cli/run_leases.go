package cli

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/runtime/service"
	"github.com/noderoll/noderoll/internal/wake"
)

// watchLeases says why nothing moves when the cause is in no record: the API server is away, or nobody works.
func (r *run) watchLeases(ctx context.Context) {
	const abandonedAfter = 20 * time.Second
	leases := r.cluster.Clientset.CoordinationV1().Leases(r.namespace)
	var previous, told, version string
	renewed := time.Now()
	for wake.Sleep(ctx, nil, 2*time.Second) == nil {
		asking, cancel := context.WithTimeout(ctx, 5*time.Second)
		lease, err := leases.Get(asking, service.Name(lifecycle.Planner), metav1.GetOptions{})
		cancel()
		if err == nil && lease.ResourceVersion != version {
			version, renewed = lease.ResourceVersion, time.Now()
		}

		var trouble, cause string
		switch {
		case client.IgnoreNotFound(err) != nil:
			trouble, cause, renewed = "Waiting for the API server", ": "+err.Error(), time.Now()
		case r.services == nil && time.Since(renewed) > abandonedAfter:
			trouble = "Nobody renews the Leases, so no node moves. To take over, press Ctrl-C and run the same command"
		case r.services != nil && r.services.Working() == 0:
			trouble = "Waiting for the Leases in " + r.namespace
			if err == nil && ptr.Deref(lease.Spec.HolderIdentity, "") != "" {
				cause = fmt.Sprintf(", held by %s", *lease.Spec.HolderIdentity)
			}
		}
		// Only what is seen twice in a row is worth a line.
		if trouble == previous && trouble != told && ctx.Err() == nil {
			if told = trouble; trouble == "" {
				r.screen.tell("The services are at work.")
			} else {
				r.screen.tell(trouble + cause + ".")
			}
		}
		previous = trouble
	}
}
