package policy

import (
	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/text/prose"
)

// Blockers turns findings into copies of the given blocker, each with its finding's message.
func Blockers(findings []Finding, like api.Blocker) []api.Blocker {
	var blockers []api.Blocker
	for _, finding := range findings {
		blocker := like
		blocker.Message = prose.Sentence(finding.Message)
		if finding.Rule == "" {
			blocker.Message = "Policy says: " + blocker.Message
			if subject := like.Pod + like.Budget; subject != "" {
				blocker.Message = "Policy says of " + subject + ": " + prose.Sentence(finding.Message)
			}
		}
		blockers = append(blockers, blocker)
	}
	return blockers
}
