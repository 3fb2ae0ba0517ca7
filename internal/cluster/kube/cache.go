package kube

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Cache is the informer cache that the services of one process share.
type Cache struct {
	cache.Cache
	indexes sync.Map
}

// IndexField makes a field usable in a selector on the cache. Several services may ask for the same field.
func IndexField[T client.Object](ctx context.Context, c *Cache, kind T, field string, values func(T) []string) error {
	add, _ := c.indexes.LoadOrStore(fmt.Sprintf("%T %s", kind, field), sync.OnceValue(func() error {
		return c.IndexField(ctx, kind, field, func(object client.Object) []string { return values(object.(T)) })
	}))
	return add.(func() error)()
}

// Watch calls changed for every object of a kind, and again whenever one changes or is gone.
// The objects are the cache's own, and must not be modified. It returns once all that exist were told.
func Watch[T client.Object](ctx context.Context, informers cache.Informers, kind T, changed func(object T, gone bool)) error {
	informer, err := informers.GetInformer(ctx, kind)
	if err != nil {
		return err
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { changed(object.(T), false) },
		UpdateFunc: func(before, after any) {
			// After a gap in the watch, a namesake arrives as an update.
			if before.(T).GetUID() != after.(T).GetUID() {
				changed(before.(T), true)
			}
			changed(after.(T), false)
		},
		DeleteFunc: func(object any) {
			if tombstone, missed := object.(toolscache.DeletedFinalStateUnknown); missed {
				object = tombstone.Obj
			}
			if last, known := object.(T); known {
				changed(last, true)
			}
		},
	})
	if err != nil {
		return err
	}
	select {
	case <-registration.HasSyncedChecker().Done():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Newer reports whether a is a later version than b of the same object.
func Newer(a, b client.Object) bool {
	order, err := resourceversion.CompareResourceVersion(a.GetResourceVersion(), b.GetResourceVersion())
	return err != nil || order > 0
}
