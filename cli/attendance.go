package cli

import (
	"context"
	"time"

	"github.com/noderoll/noderoll/cli/internal/progress"
	"github.com/noderoll/noderoll/internal/runtime/service"
)

// absence finds the services that no process runs. It is a hint, so Leases that cannot be read count as held.
func (c *cluster) absence(ctx context.Context, namespace string) progress.Absence {
	ctx, cancel := context.WithTimeout(ctx, 6*time.Second)
	defer cancel()
	absent, err := service.Absent(ctx, c.Clientset.CoordinationV1().Leases(namespace))
	if err != nil {
		return progress.Absence{}
	}
	return progress.Absence{Namespace: namespace, Services: absent}
}
