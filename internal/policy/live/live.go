// Package live keeps policy current with the ConfigMaps that hold it. When an edit
// does not compile, the last set that did stays in force, also across a restart.
package live

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/policy"
	"github.com/noderoll/noderoll/internal/text/savedtext"
)

var invalid = promauto.NewGauge(prometheus.GaugeOpts{
	Name: "noderoll_policy_invalid", Help: "1 while the policy in the ConfigMaps does not compile.",
})

const (
	lastGoodName = "noderoll-last-good-policy"
	lastGoodKey  = "sources.json.gz"
)

// ConfigMaps says where the policy is kept, and where the objects that it watches are.
type ConfigMaps struct {
	API       kube.Client
	Cache     cache.Informers
	Namespace string
}

// Rules is the policy in force.
type Rules struct {
	from ConfigMaps
	log  *slog.Logger
	// base holds the files given with --policy.
	base    []policy.Source
	objects *watcher

	mu         sync.Mutex
	configMaps map[string][]policy.Source
	edited     bool
	set        *policy.Set
	broken     error
	// good holds the ConfigMaps' part of set, and stored what the cluster has as the last good one.
	good, stored []policy.Source
}

// Follow compiles the policy, and calls changed whenever a ConfigMap with policy does, or an object that it watches.
// Those are watched until ctx ends.
func Follow(ctx context.Context, from ConfigMaps, log *slog.Logger, base []policy.Source, changed func()) (*Rules, error) {
	r := &Rules{from: from, log: log, base: base, configMaps: map[string][]policy.Source{}, edited: true}
	var err error
	if r.stored, err = readLastGood(ctx, from.API, from.Namespace); err != nil {
		return nil, err
	}
	if r.set, err = policy.Compile(slices.Concat(base, r.stored)); err == nil {
		r.good = r.stored
	} else if r.set, err = policy.Compile(base); err != nil {
		return nil, err
	}
	r.objects = newWatcher(ctx, apiServer{from.API.Clientset.Discovery().RESTClient()}, log, changed)
	return r, kube.Watch(ctx, from.Cache, &corev1.ConfigMap{}, func(configMap *corev1.ConfigMap, gone bool) {
		if r.put(configMap, gone) {
			changed()
		}
	})
}

func (r *Rules) put(configMap *corev1.ConfigMap, gone bool) (edited bool) {
	var sources []policy.Source
	if !gone {
		sources = sourcesIn(configMap)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.Equal(sources, r.configMaps[configMap.Name]) {
		return false
	}
	if r.configMaps[configMap.Name] = sources; len(sources) == 0 {
		delete(r.configMaps, configMap.Name)
	}
	r.edited = true
	return true
}

// sourcesIn takes every key but tests as Rego, so that a misnamed rule is an error and never ignored.
func sourcesIn(configMap *corev1.ConfigMap) []policy.Source {
	if _, labelled := configMap.Labels[api.LabelPolicy]; !labelled {
		return nil
	}
	var sources []policy.Source
	for _, key := range slices.Sorted(maps.Keys(configMap.Data)) {
		sources = append(sources, policy.Source{Name: configMap.Name + "/" + key, Text: configMap.Data[key]})
	}
	// kubectl puts a file here when it is not UTF-8.
	for _, key := range slices.Sorted(maps.Keys(configMap.BinaryData)) {
		text := configMap.BinaryData[key]
		// The last good set is stored as JSON, which cannot hold UTF-16. What is no text at all fails to compile.
		if plain, err := savedtext.Plain(text); err == nil {
			text = plain
		}
		sources = append(sources, policy.Source{Name: configMap.Name + "/" + key, Text: string(text)})
	}
	return slices.DeleteFunc(sources, func(source policy.Source) bool { return policy.IsTest(source.Name) })
}

// Current returns the last set that compiled, over the watched objects as they now are. If a later edit does not
// compile, it also says why. It returns the same set for as long as neither the rules nor the objects change.
func (r *Rules) Current() (*policy.Set, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	set, err := r.compile()
	return r.objects.bind(set), err
}

// Synced returns the set of Current, after giving a kind that is newly watched a few seconds to be read.
func (r *Rules) Synced(ctx context.Context) *policy.Set {
	set, _ := r.Current()
	if len(set.Unreadable()) > 0 {
		r.objects.awaitFirstRead(ctx)
		set, _ = r.Current()
	}
	return set
}

// compile takes up an edit, if there is one. The caller holds mu.
func (r *Rules) compile() (*policy.Set, error) {
	if !r.edited {
		return r.set, r.broken
	}
	r.edited, r.broken = false, nil
	invalid.Set(0)
	sources := slices.Concat(slices.Collect(maps.Values(r.configMaps))...)
	slices.SortFunc(sources, func(a, b policy.Source) int { return cmp.Compare(a.Name, b.Name) })
	if slices.Equal(sources, r.good) {
		return r.set, nil
	}
	set, err := policy.Compile(slices.Concat(r.base, sources))
	if err != nil {
		r.broken = err
		invalid.Set(1)
		r.log.Error("the policy does not compile; no new node starts", "error", err)
		return r.set, err
	}
	r.set, r.good = set, sources
	r.log.Info("loaded policy", "files", len(sources))
	return set, nil
}

// Store saves the set in force, if it is not saved yet. The planner calls it before it starts a node under that set.
func (r *Rules) Store(ctx context.Context) error {
	r.mu.Lock()
	good, current := r.good, r.broken != nil || slices.Equal(r.good, r.stored)
	r.mu.Unlock()
	if current {
		return nil
	}
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	if err := cmp.Or(json.NewEncoder(zipper).Encode(good), zipper.Close()); err != nil {
		return err
	}
	saved := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.from.Namespace, Name: lastGoodName},
		BinaryData: map[string][]byte{lastGoodKey: packed.Bytes()},
	}
	err := r.from.API.Update(ctx, saved)
	if apierrors.IsNotFound(err) {
		err = r.from.API.Create(ctx, saved)
	}
	if err != nil {
		return fmt.Errorf("store the last good policy: %w", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stored = good
	return nil
}

func readLastGood(ctx context.Context, reader client.Reader, namespace string) ([]policy.Source, error) {
	var saved corev1.ConfigMap
	if err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: lastGoodName}, &saved); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	var sources []policy.Source
	unzipped, err := gzip.NewReader(bytes.NewReader(saved.BinaryData[lastGoodKey]))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(unzipped, 16<<20)).Decode(&sources)
	}
	if err != nil {
		return nil, fmt.Errorf("ConfigMap %s/%s is damaged (%w); delete it", namespace, lastGoodName, err)
	}
	return sources, nil
}

// Read returns the Rego that a namespace's ConfigMaps hold now.
func Read(ctx context.Context, reader client.Reader, namespace string) ([]policy.Source, error) {
	var configMaps corev1.ConfigMapList
	if err := reader.List(ctx, &configMaps, client.InNamespace(namespace), client.HasLabels{api.LabelPolicy}); err != nil {
		return nil, fmt.Errorf("read the policy in %s: %w", namespace, err)
	}
	var sources []policy.Source
	for i := range configMaps.Items {
		sources = append(sources, sourcesIn(&configMaps.Items[i])...)
	}
	return sources, nil
}
