package cli

import (
	"context"
	"time"

	"github.com/noderoll/noderoll/internal/model/summary"
	"github.com/noderoll/noderoll/internal/runtime/service"
)

// absence finds the services that no process runs. It is a hint, so Leases that cannot be read count as held.
func (c *cluster) absence(ctx context.Context, namespace string) summary.Absence {
	ctx, cancel := context.WithTimeout(ctx, 6*time.Second)
	defer cancel()
	absent, err := service.Absent(ctx, c.Clientset.CoordinationV1().Leases(namespace))
	if err != nil {
		return summary.Absence{}
	}
	return summary.Absence{Namespace: namespace, Services: absent}
}
