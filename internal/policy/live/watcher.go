package live

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/noderoll/noderoll/internal/policy"
	"github.com/noderoll/noderoll/internal/wake"
)

const (
	// wakeInterval keeps busy objects from taking all of a service's time. A decision that is made anyway sees every change.
	wakeInterval = 250 * time.Millisecond
	// retryInterval is also how soon a kind is found once it is installed, or once it may be read.
	retryInterval = 2 * time.Second
	// tooLargeInterval is longer, because finding out means reading up to the limit again.
	tooLargeInterval = time.Minute
	firstReadTimeout = 5 * time.Second
)

// errInterrupted ends a watch that had worked. Whether the kind can still be read is for the next list to tell.
var errInterrupted = errors.New("the watch was interrupted")

// watcher follows the kinds that the policy in force watches.
type watcher struct {
	// ctx lasts as long as the service's term.
	ctx     context.Context
	api     apiServer
	log     *slog.Logger
	changed wake.Signal

	// mu guards what follows, and the state of each kind.
	mu    sync.Mutex
	kinds map[policy.Kind]*watchedKind
	// bound is rules over the objects. It is nil after a change.
	rules, bound *policy.Set
}

type watchedKind struct {
	stop context.CancelFunc
	// firstRead ends with the first result, or at firstReadTimeout.
	firstRead    <-chan struct{}
	endFirstRead context.CancelFunc

	// collection is nil while the objects are not known.
	collection *collection
	// known is what policy gets. It is nil before the first result, and when collection has changed since.
	known *policy.Objects
}

func newWatcher(ctx context.Context, api apiServer, log *slog.Logger, changed func()) *watcher {
	w := &watcher{ctx: ctx, api: api, log: log, changed: wake.NewSignal(), kinds: map[policy.Kind]*watchedKind{}}
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-w.changed:
				changed()
				_ = wake.Sleep(ctx, nil, wakeInterval)
			}
		}
	}()
	return w
}

// bind returns the rules over the objects as they now are, and from now on watches just the kinds that they name.
func (w *watcher) bind(rules *policy.Set) *policy.Set {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.rules == rules && w.bound != nil {
		return w.bound
	}
	for kind, watched := range w.kinds {
		if !slices.Contains(rules.Watched(), kind) {
			watched.stop()
			delete(w.kinds, kind)
		}
	}
	known := map[policy.Kind]policy.Objects{}
	for _, kind := range rules.Watched() {
		if w.kinds[kind] == nil {
			w.kinds[kind] = w.start(kind)
		}
		watched := w.kinds[kind]
		if watched.known == nil && watched.collection != nil {
			watched.known = new(watched.collection.snapshot())
		}
		if watched.known != nil {
			known[kind] = *watched.known
		}
	}
	w.rules, w.bound = rules, rules.WithCluster(known)
	return w.bound
}

func (w *watcher) start(kind policy.Kind) *watchedKind {
	ctx, stop := context.WithCancel(w.ctx)
	firstRead, endFirstRead := context.WithTimeout(ctx, firstReadTimeout)
	watched := &watchedKind{stop: stop, firstRead: firstRead.Done(), endFirstRead: endFirstRead}
	go w.follow(ctx, kind, watched)
	return watched
}

func (w *watcher) awaitFirstRead(ctx context.Context) {
	w.mu.Lock()
	kinds := slices.Collect(maps.Values(w.kinds))
	w.mu.Unlock()
	for _, watched := range kinds {
		select {
		case <-watched.firstRead:
		case <-ctx.Done():
		}
	}
}

// update changes a kind's state under the lock, and wakes the service.
func (w *watcher) update(watched *watchedKind, change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	watched.known, w.bound = nil, nil
	change()
	watched.endFirstRead()
	w.changed.Raise()
}

func (w *watcher) follow(ctx context.Context, kind policy.Kind, watched *watchedKind) {
	var last policy.Objects
	for {
		began := time.Now()
		published, err := w.listAndWatch(ctx, kind, watched)
		if ctx.Err() != nil {
			return
		}
		if published {
			last = policy.Objects{}
		}
		if result := failed(err); !errors.Is(err, errInterrupted) && result != last {
			last = result
			w.update(watched, func() { watched.collection, watched.known = nil, &result })
			if result.NotInstalled {
				w.log.Warn("policy watches a kind that is not installed, so its rules see no such objects", "kind", kind.String())
			} else {
				w.log.Warn("policy watches a kind that cannot be read; no new node starts", "kind", kind.String(), "problem", result.Problem)
			}
		}
		pause := retryInterval - time.Since(began)
		if errors.Is(err, errTooLarge) {
			pause = tooLargeInterval
		}
		if pause > 0 {
			_ = wake.Sleep(ctx, nil, pause)
		}
	}
}

// listAndWatch always ends in an error. It publishes a list only once the watch is open,
// or a kind that may be listed but not watched would be known and unknown by turns.
func (w *watcher) listAndWatch(ctx context.Context, kind policy.Kind, watched *watchedKind) (published bool, err error) {
	c, err := w.api.list(ctx, kind)
	if err != nil {
		return false, err
	}
	stream, err := w.api.watch(ctx, c)
	if err != nil {
		return false, err
	}
	w.update(watched, func() { watched.collection = c })
	for {
		opened := time.Now()
		if err := w.consume(stream, c, watched); err != nil {
			return true, err
		}
		// A watch that ends at once must not be opened again in a tight loop.
		if time.Since(opened) < retryInterval {
			return true, errInterrupted
		}
		if stream, err = w.api.watch(ctx, c); err != nil {
			return true, errInterrupted
		}
	}
}

// consume applies changes until the API server ends the stream.
func (w *watcher) consume(stream io.ReadCloser, c *collection, watched *watchedKind) error {
	defer stream.Close()
	for decoder := json.NewDecoder(stream); ; {
		var event struct {
			Type   watch.EventType `json:"type"`
			Object json.RawMessage `json:"object"`
		}
		if err := decoder.Decode(&event); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return errInterrupted
		}
		if event.Type == watch.Error {
			return watchError(event.Object)
		}
		changed, err := convert(c.kind, event.Object)
		if err != nil {
			return err
		}
		c.resourceVersion = changed.resourceVersion
		if event.Type != watch.Bookmark {
			w.update(watched, func() { err = c.put(changed, event.Type == watch.Deleted) })
		}
		if err != nil {
			return err
		}
	}
}

func watchError(text []byte) error {
	var status metav1.Status
	if err := json.Unmarshal(text, &status); err != nil {
		return err
	}
	err := apierrors.FromObject(&status)
	if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
		return errInterrupted
	}
	return err
}
