package notify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/webclient"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/text/prose"
	"github.com/noderoll/noderoll/internal/wake"
	"github.com/noderoll/noderoll/services/planner/internal/alertmanager"
)

const (
	// silenceLength is how long a silence outlives noderoll. It must also outlast an API server's upgrade, in which nothing renews it.
	silenceLength = 15 * time.Minute
	renewEvery    = time.Minute
	silenceAuthor = "noderoll"
)

// silencer keeps one rollout's silences. It remembers none of them: each round finds them again by their comment.
type silencer struct {
	subject
	// settings are those under which silences were last made.
	settings *api.Silence
	// made holds the silences that the last round left in place. It is nil if that round failed.
	made    map[alertmanager.Matcher]string
	madeAt  time.Time
	failure error
	// No request is made before notBefore.
	failures  int
	notBefore time.Time
}

func (s *silencer) run(ctx context.Context) {
	for ctx.Err() == nil {
		rollout, upgrades := s.read()
		if s.settings == nil && (rollout == nil || rollout.Spec.Silence == nil) {
			return
		}
		if s.settings == nil {
			s.settings = rollout.Spec.Silence
			if lifecycle.Ended(rollout) && !rollout.Status.Silence.Active {
				s.made = map[alertmanager.Matcher]string{}
			}
		}
		// A deleted rollout's nodes may still be in flight.
		wanted, replaced := wantedSilences(s.settings, upgrades), rollout != nil && !equality.Semantic.DeepEqual(rollout.Spec.Silence, s.settings)
		if replaced {
			clear(wanted)
		}
		due := s.made == nil || !maps.Equal(wanted, s.made) || len(wanted) > 0 && time.Since(s.madeAt) > renewEvery
		if due && (replaced || time.Now().After(s.notBefore)) {
			s.round(ctx, wanted)
		}
		s.setStatus(ctx, rollout, s.show)
		// What could not be lifted under the old settings expires by itself.
		if replaced || rollout == nil && len(wanted) == 0 {
			s.made, s.failure = map[alertmanager.Matcher]string{}, nil
			s.setStatus(ctx, rollout, s.show)
			return
		}
		wait := lookEvery / 2
		if rollout != nil && lifecycle.Ended(rollout) && len(wanted) == 0 {
			// Ended rollouts pile up, and a node of theirs goes out of service again only on request.
			wait = 4 * lookEvery
		}
		_ = wake.Sleep(ctx, nil, wait)
	}
}

func (s *silencer) show(status *api.NodeRolloutStatus) {
	status.Silence = api.SilenceStatus{Active: s.made == nil || len(s.made) > 0}
	if s.failure != nil {
		status.Silence.Error = prose.Sentence(prose.Head(prose.Line(s.failure.Error()), 400))
	}
}

// wantedSilences returns a node's name for each matcher. A node that soaks is back in service, and its alerts are what a gate must see.
func wantedSilences(settings *api.Silence, upgrades []*api.NodeUpgrade) map[alertmanager.Matcher]string {
	labels, wanted := settings.NodeLabels, map[alertmanager.Matcher]string{}
	if len(labels) == 0 {
		labels = []string{"node"}
	}
	for _, upgrade := range upgrades {
		if phase := upgrade.Status.Phase; !lifecycle.InFlight(upgrade) || phase == api.PhaseSettling || phase == api.PhaseReleasing {
			continue
		}
		for _, label := range labels {
			// Alertmanager anchors the expression at both ends.
			wanted[alertmanager.Matcher{Name: label, Value: regexp.QuoteMeta(upgrade.Spec.NodeName) + "(:[0-9]+)?", IsRegex: true}] = upgrade.Spec.NodeName
		}
	}
	return wanted
}

func (s *silencer) round(ctx context.Context, wanted map[alertmanager.Matcher]string) {
	s.made, s.failure = nil, s.reconcile(ctx, maps.Clone(wanted))
	if s.failure == nil {
		s.made, s.madeAt, s.failures = wanted, time.Now(), 0
	} else if ctx.Err() == nil {
		s.failures++
		s.notBefore = time.Now().Add(max(webclient.RetryAfter(s.failure), wake.Backoff(2+s.failures, 30*time.Second)))
		s.Log.Warn("could not bring the silences up to date; trying again", "rollout", s.name, "error", s.failure)
	}
}

// reconcile lifts first, since a failed node that stays quiet is the greater harm.
func (s *silencer) reconcile(ctx context.Context, missing map[alertmanager.Matcher]string) error {
	ctx, cancel := context.WithTimeout(ctx, 3*requestTimeout)
	defer cancel()
	server, err := alertmanager.NewClient(ctx, s.Secrets, &s.settings.Alertmanager)
	if err != nil {
		return err
	}
	existing, err := server.Silences(ctx)
	if err != nil {
		return err
	}
	// Several clusters may share an Alertmanager, and have rollouts of the same name.
	signature, ends := fmt.Sprintf(" in rollout %s (%s).", s.name, s.uid), time.Now().Add(silenceLength)
	var put []alertmanager.Silence
	for _, silence := range existing {
		if silence.CreatedBy != silenceAuthor || !strings.HasSuffix(silence.Comment, signature) || silence.Status.State == "expired" || len(silence.Matchers) != 1 {
			continue
		}
		if _, wanted := missing[silence.Matchers[0]]; !wanted {
			err = errors.Join(err, server.Expire(ctx, silence.ID))
		} else if ends.Sub(silence.EndsAt) > renewEvery {
			silence.EndsAt = ends
			put = append(put, silence)
		}
		delete(missing, silence.Matchers[0])
	}
	for matcher, node := range missing {
		// An earlier start is moved up to Alertmanager's own now, so that a clock that is ahead here delays nothing.
		put = append(put, alertmanager.Silence{
			Matchers: []alertmanager.Matcher{matcher}, StartsAt: time.Now().Add(-time.Hour), EndsAt: ends,
			CreatedBy: silenceAuthor, Comment: "Node " + node + " is out of service" + signature,
		})
	}
	for _, silence := range put {
		if err := server.Put(ctx, silence); err != nil {
			return err
		}
	}
	return err
}
