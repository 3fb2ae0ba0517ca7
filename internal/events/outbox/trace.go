package outbox

import (
	"context"

	"go.opentelemetry.io/otel/propagation"
)

// TraceParent returns the current span's context as an event's traceparent attribute holds it.
func TraceParent(ctx context.Context) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier["traceparent"]
}
