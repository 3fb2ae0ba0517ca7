//go:build hosts

package hosts_test

import (
	"context"
	_ "embed"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

//go:embed testdata/web.yaml
var webManifest string

// guardWeb runs a web workload under a budget, and fails the scenario if at any probe no replica answers.
func (h *harness) guardWeb() {
	h.Helper()
	h.guard(webManifest)
}

// guard is guardWeb for any manifest with a Deployment named web.
func (h *harness) guard(manifest string) {
	h.Helper()
	h.kubectl(fill(manifest), "apply", "-f", "-")
	h.kubectl("", "rollout", "status", "deployment/web")

	// The addresses are followed apart from the probes, which so go on while the API server is away.
	var addresses atomic.Pointer[[]string]
	h.must(findReplicas(h.ctx, &addresses))
	ctx, stop := context.WithCancel(h.ctx)
	var running sync.WaitGroup
	var probes, blindLooks int
	running.Go(func() {
		repeat(ctx, func() {
			if findReplicas(ctx, &addresses) != nil && ctx.Err() == nil {
				blindLooks++
			}
		})
	})
	running.Go(func() {
		repeat(ctx, func() {
			probes++
			if replicas := *addresses.Load(); !anyAnswers(replicas) {
				h.Errorf("at %s no web replica answered, of %v", time.Now().Format(time.TimeOnly), replicas)
			}
		})
	})
	h.Cleanup(func() {
		stop()
		running.Wait()
		h.Logf("The web workload was probed %d times. Meanwhile the API server failed %d requests.", probes, blindLooks)
	})
}

func repeat(ctx context.Context, work func()) {
	for tick := time.Tick(200 * time.Millisecond); ctx.Err() == nil; <-tick {
		work()
	}
}

func findReplicas(ctx context.Context, addresses *atomic.Pointer[[]string]) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var pods corev1.PodList
	if err := cluster.Client.List(ctx, &pods, client.InNamespace("default"), client.MatchingLabels{"app": "web"}); err != nil {
		return err
	}
	var found []string
	for _, pod := range pods.Items {
		if pod.Status.PodIP != "" {
			found = append(found, pod.Status.PodIP)
		}
	}
	addresses.Store(&found)
	return nil
}

var prober = &http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

func anyAnswers(addresses []string) bool {
	answers := make(chan bool, len(addresses))
	for _, address := range addresses {
		go func() {
			response, err := prober.Get("http://" + address + ":8080/")
			if err == nil {
				response.Body.Close()
			}
			answers <- err == nil && response.StatusCode == http.StatusOK
		}()
	}
	for range addresses {
		if <-answers {
			return true
		}
	}
	return false
}
