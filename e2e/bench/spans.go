package bench

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/fleet"
	"github.com/noderoll/noderoll/e2e/guarantee"
)

// Span is a node's time out of service, in seconds from the start.
type Span struct {
	Cordoned   float64 `json:"cordoned"`
	Drained    float64 `json:"drained"`
	Uncordoned float64 `json:"uncordoned"`
}

// read takes from the API server's history what can be measured alike for every method.
func (r *Result) read(history guarantee.History, f *fleet.Fleet, began time.Time) {
	open := map[string]int{}
	for _, change := range history.Changes {
		at := change.Seen.Sub(began).Seconds()
		switch object := change.Object.(type) {
		case *corev1.Pod:
			if change.Deleted {
				r.Moves++
			}
		case *v1alpha1.NodeUpgrade:
			r.Writes++
		case *corev1.Node:
			if i, cordoned := open[object.Name]; cordoned && !object.Spec.Unschedulable {
				node := f.Nodes[slices.IndexFunc(f.Nodes, func(node fleet.Node) bool { return node.Name == object.Name })]
				r.Spans[i].Drained, r.Spans[i].Uncordoned = max(r.Spans[i].Cordoned, at-float64(node.Upgrade)), at
				delete(open, object.Name)
			} else if !cordoned && object.Spec.Unschedulable {
				open[object.Name], r.Spans = len(r.Spans), append(r.Spans, Span{Cordoned: at, Drained: r.Seconds, Uncordoned: r.Seconds})
			}
			r.MostCordoned = max(r.MostCordoned, len(open))
		}
	}
}

// Pace returns the median time from one node's cordon to the next's.
func (r *Result) Pace() float64 {
	var gaps []float64
	for i := 1; i < len(r.Spans); i++ {
		gaps = append(gaps, r.Spans[i].Cordoned-r.Spans[i-1].Cordoned)
	}
	slices.Sort(gaps)
	return gaps[len(gaps)/2]
}
