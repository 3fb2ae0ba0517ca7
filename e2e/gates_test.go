//go:build programs

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
	"github.com/noderoll/noderoll/e2e/toolchain"
)

func TestProgramsPrometheusGatesHoldNewNodes(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 2))
	path, err := toolchain.Program(t.Context(), "prometheus", "prometheus", "2.34.0")
	h.Must(err)
	var failing atomic.Int32
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprintf(w, "failing{shop=\"eu\"} %d\n", failing.Load())
	}))
	t.Cleanup(app.Close)
	port := h.reservePort()
	config := h.WriteFile("prometheus.yml", fmt.Sprintf("scrape_configs: [{job_name: app, scrape_interval: 200ms, static_configs: [{targets: [%q]}]}]", app.Listener.Addr()))
	prometheus := &Server{Name: "prometheus", h: h, address: port.Address(), readyPath: "/-/ready", command: func() *exec.Cmd {
		return exec.Command(path, "--config.file="+config, "--storage.tsdb.path="+filepath.Join(h.Dir, "prometheus"), "--web.listen-address="+port.Address())
	}}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: port.Address()})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "Bearer sesame" {
			http.Error(w, "no token", http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, request)
	}))
	t.Cleanup(front.Close)

	h.StartServices()
	h.Create(sim.Objects{&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: JobsNamespace, Name: "metrics"}, StringData: map[string]string{"token": "sesame"}}})
	gate := sim.NewGate()
	rollout := h.NewRollout(1, sim.Sequence(gate.Block(), h.Upgrade(0)))
	rollout.Spec.Strategy.Gates = []v1alpha1.Gate{{Name: "errors", Prometheus: v1alpha1.PrometheusQuery{
		URL: front.URL, Query: "failing > 0 or absent(failing)", SecretRef: &v1alpha1.SecretKey{Name: "metrics"},
	}}}
	run := h.StartRun(rollout)
	h.WaitHeld("n-0", "GateError", "Gate errors cannot be checked")
	h.ExpectCalled("upgrade")

	prometheus.Start()
	h.WaitCall("upgrade", "n-0")
	failing.Store(1)
	h.WaitHeld("n-1", "GateClosed", `shop="eu"`)
	gate.Release()
	h.WaitPhase("n-0", v1alpha1.PhaseCompleted)
	h.ExpectCalled("upgrade", "n-0")
	failing.Store(0)
	run.Result().Expect(0, "2 completed")
}
