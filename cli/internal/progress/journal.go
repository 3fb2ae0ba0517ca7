package progress

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/text/prose"
)

// Journal tells each transition, and each new reason to wait, once. It is the view for a pipe.
type Journal map[types.UID]told

type told struct {
	entries int
	reason  string
}

// Skip passes over the history that an earlier run has told.
func (j Journal) Skip(record lifecycle.Record) {
	j[record.GetUID()] = told{entries: len(record.GetProgress().History)}
}

// News returns the lines for what has happened to a record since it was last shown here.
func (j Journal) News(record lifecycle.Record, now time.Time) []string {
	progress, known := record.GetProgress(), j[record.GetUID()]
	if len(progress.History) < known.entries {
		return nil
	}
	subject := "rollout " + record.GetName()
	if upgrade, isNode := record.(*api.NodeUpgrade); isNode {
		subject = upgrade.Spec.NodeName
	}
	var lines []string
	add := func(at time.Time, what, reason, message string) {
		text := fmt.Sprintf("%s %s %s", at.In(now.Location()).Format(time.TimeOnly), subject, what)
		for _, part := range []string{reason, message} {
			if strings.TrimSpace(part) != "" {
				text += ": " + part
			}
		}
		lines = append(lines, prose.Line(text))
	}
	for _, entry := range progress.History[known.entries:] {
		add(entry.Time.Time, fmt.Sprintf("%s (%s)", entry.Phase, entry.Event), entry.Reason, entry.Message)
		known.reason = entry.Reason
	}
	if progress.Reason != known.reason && !routine(progress.Reason) && !lifecycle.Ended(record) {
		add(now, "is waiting", progress.Reason, progress.Message)
	}
	j[record.GetUID()] = told{entries: len(progress.History), reason: progress.Reason}
	return lines
}
