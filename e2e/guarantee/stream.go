package guarantee

import (
	"context"
	"slices"
	"strconv"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// stream follows one kind. An informer would not do: it hides when it lists
// again, and so which writes it may have missed.
type stream struct {
	recorder *Recorder
	kind     schema.GroupVersionKind
	// newest is each object's last change, guarded by the recorder's lock.
	newest map[types.UID]Change
	// begun is set after the first list, under the same lock. Writes before that are a gap.
	begun bool

	// position is the revision to watch from, or 0 to list first.
	position uint64
	// blindFrom is how far the cluster had got when the last good watch ended.
	blindFrom uint64
}

// listing is empty, with revision 0, while the kind's CRD does not exist.
type listing struct {
	revision uint64
	objects  map[types.UID]client.Object
}

func newStream(recorder *Recorder, kind schema.GroupVersionKind) *stream {
	return &stream{recorder: recorder, kind: kind, newest: map[types.UID]Change{}}
}

func (s *stream) follow(ctx context.Context) {
	for again := true; again; again = pause(ctx) {
		if s.position == 0 {
			if listed, err := s.list(ctx); err == nil && listed.revision != 0 {
				s.resume(listed)
			}
		}
		if s.position != 0 {
			if err := s.watch(ctx); apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
				s.position = 0
			}
		}
	}
}

func (s *stream) emptyList() client.ObjectList {
	list, _ := s.recorder.client.Scheme().New(s.kind.GroupVersion().WithKind(s.kind.Kind + "List"))
	return list.(client.ObjectList)
}

func (s *stream) list(ctx context.Context) (listing, error) {
	list := s.emptyList()
	if err := s.recorder.client.List(ctx, list); err != nil {
		return listing{}, client.IgnoreNotFound(err)
	}
	listed := listing{revision: revision(list.GetResourceVersion()), objects: map[types.UID]client.Object{}}
	return listed, meta.EachListItem(list, func(item runtime.Object) error {
		object := item.(client.Object)
		listed.objects[object.GetUID()] = object
		return nil
	})
}

func (s *stream) watch(ctx context.Context) error {
	watcher, err := s.recorder.client.Watch(ctx, s.emptyList(), &client.ListOptions{
		Raw: &metav1.ListOptions{ResourceVersion: strconv.FormatUint(s.position, 10), AllowWatchBookmarks: true},
	})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if event.Type == watch.Error {
			return apierrors.FromObject(event.Object)
		}
		object := event.Object.(client.Object)
		s.position = revision(object.GetResourceVersion())
		s.blindFrom = max(s.blindFrom, s.position)
		if event.Type != watch.Bookmark {
			s.recorder.mu.Lock()
			s.note(Change{Revision: s.position, Object: object, Deleted: event.Type == watch.Deleted})
			s.recorder.mu.Unlock()
		}
	}
	s.recorder.mu.Lock()
	defer s.recorder.mu.Unlock()
	s.blindFrom = s.recorder.latest
	return nil
}

// resume records what changed while no watch was open, as a gap.
func (s *stream) resume(listed listing) {
	s.recorder.mu.Lock()
	defer s.recorder.mu.Unlock()
	missed := s.missing(listed)
	gap := Gap{From: s.blindFrom}
	for _, change := range missed {
		s.note(change)
		gap.From, gap.To = min(gap.From, change.Revision-1), max(gap.To, change.Revision)
	}
	if len(missed) > 0 && s.kind != leaseKind {
		s.recorder.history.Gaps = append(s.recorder.history.Gaps, gap)
	}
	s.position, s.blindFrom, s.begun = listed.revision, listed.revision, true
}

func (s *stream) covers(listed listing) bool {
	s.recorder.mu.Lock()
	defer s.recorder.mu.Unlock()
	return (s.begun || listed.revision == 0) && len(s.missing(listed)) == 0
}

// missing returns the changes that a list shows and the stream has not recorded.
func (s *stream) missing(listed listing) []Change {
	var changes []Change
	for uid, object := range listed.objects {
		if at := revision(object.GetResourceVersion()); at > s.newest[uid].Revision {
			changes = append(changes, Change{Revision: at, Object: object})
		}
	}
	for uid, known := range s.newest {
		if !known.Deleted && known.Revision <= listed.revision && listed.objects[uid] == nil {
			changes = append(changes, Change{Revision: listed.revision, Object: known.Object, Deleted: true})
		}
	}
	return changes
}

func (s *stream) note(change Change) {
	change.Seen = time.Now()
	if change.Object.GetManagedFields() != nil {
		change.Object.SetManagedFields(nil) // Half of the memory, and never judged.
	}
	s.newest[change.Object.GetUID()] = change
	if lease, ok := change.Object.(*coordinationv1.Lease); ok {
		if !change.Deleted && slices.Contains(leaseNames, lease.Name) {
			s.recorder.history.Renewals = append(s.recorder.history.Renewals, renewalOf(lease, change.Seen))
		}
		return
	}
	s.recorder.history.Changes = append(s.recorder.history.Changes, change)
	s.recorder.latest = max(s.recorder.latest, change.Revision)
}
