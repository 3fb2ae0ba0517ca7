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

// watchLeases prints the causes of a stall that no record can show: the API server is unreachable, or no process holds the Leases.
func (r *run) watchLeases(ctx context.Context) {
	const abandonedAfter = 20 * time.Second
	leases := r.cluster.Clientset.CoordinationV1().Leases(r.namespace)
	var previous, printed, version string
	renewed := time.Now()
	for wake.Sleep(ctx, nil, 2*time.Second) == nil {
		request, cancel := context.WithTimeout(ctx, 5*time.Second)
		lease, err := leases.Get(request, service.Name(lifecycle.Planner), metav1.GetOptions{})
		cancel()
		if err == nil && lease.ResourceVersion != version {
			version, renewed = lease.ResourceVersion, time.Now()
		}

		var problem, cause string
		switch {
		case client.IgnoreNotFound(err) != nil:
			problem, cause, renewed = "Waiting for the API server", ": "+err.Error(), time.Now()
		case r.services == nil && time.Since(renewed) > abandonedAfter:
			problem = "Nobody renews the Leases, so no node moves. To take over, press Ctrl-C and run the same command"
		case r.services != nil && r.services.Working() == 0:
			problem = "Waiting for the Leases in " + r.namespace
			if err == nil && ptr.Deref(lease.Spec.HolderIdentity, "") != "" {
				cause = fmt.Sprintf(", held by %s", *lease.Spec.HolderIdentity)
			}
		}
		// A problem is printed only once two checks in a row have seen it, so that a blip stays quiet.
		if problem == previous && problem != printed && ctx.Err() == nil {
			if printed = problem; problem == "" {
				r.screen.printLine("The services are at work.")
			} else {
				r.screen.printLine(problem + cause + ".")
			}
		}
		previous = problem
	}
}
