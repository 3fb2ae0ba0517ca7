//go:build upgrade

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/e2e/toolchain"
)

func TestUpgradeOfTheChartInMidRollout(t *testing.T) {
	s := newMidRollout(t)
	source, err := toolchain.BaselineSource(t.Context())
	s.Must(err)
	s.helmRelease("install", filepath.Join(source, "deploy", "helm"), "--create-namespace", "--set=image.tag=old",
		"--set=nats.replicas=1", `--set-json=nodeSelector={"kubernetes.io/hostname": "`+spareNode+`"}`, someImage)
	s.useOldRelease()
	old := s.startInstalledChart()
	s.Must(s.Client.Create(s.Context(), s.rollout))
	s.awaitMidFlight()
	for _, server := range old {
		server.Kill()
	}

	before := len(s.Changes())
	s.helmRelease("upgrade", chartDir, "--reset-then-reuse-values", "--set=image.tag=new")
	// No service runs now, so these are Helm's changes, which the guarantees must expect to last.
	for _, change := range s.Changes()[before:] {
		if change.Object.GetNamespace() == SystemNamespace {
			s.Guarantees.Declare(change.Object)
		}
	}
	s.useCheckout()
	s.startInstalledChart()
	s.finish()
	s.expectEachStepOnce()
	s.expectOldCLIReadsTheRecords()
}

// helmRelease installs or upgrades the release. Nothing runs a container here, so hooks are left out.
func (h *Harness) helmRelease(verb, chart string, flags ...string) {
	h.t.Helper()
	_, err := helm(h.t, append([]string{verb, "noderoll", chart, "--kubeconfig=" + h.Kubeconfig, "--no-hooks"}, flags...)...)
	h.Must(err)
}

// startInstalledChart runs, as processes, what the release's pods would run on real nodes. It returns NATS last.
func (h *Harness) startInstalledChart() []*Server {
	h.t.Helper()
	nats, natsURL := h.startInstalledNATS()
	var servers []*Server
	for _, name := range serviceNames {
		servers = append(servers, h.startInstalledService(name, natsURL))
	}
	for _, server := range servers {
		server.WaitReady()
	}
	return append(servers, nats)
}

// startInstalledNATS has the release's accounts. Each start finds the streams that the last one stored.
func (h *Harness) startInstalledNATS() (server *Server, url string) {
	h.t.Helper()
	path, err := toolchain.Tool(h.t.Context(), "nats-server")
	h.Must(err)
	var config corev1.ConfigMap
	h.Must(h.Client.Get(h.Context(), client.ObjectKey{Namespace: SystemNamespace, Name: "noderoll-nats"}, &config))
	accounts := h.WriteFile("accounts.conf", config.Data["accounts.conf"])
	clients, monitor := h.reservePort(), h.reservePort()
	server = &Server{Name: "nats-server", h: h, address: monitor.Address(), readyPath: "/healthz", command: func() *exec.Cmd {
		cmd := exec.Command(path, "--config="+accounts,
			"--addr=127.0.0.1", "--port="+clients.Number(), "--http_port="+monitor.Number(), "--jetstream", "--store_dir="+h.Dir)
		for _, name := range serviceNames {
			cmd.Env = append(cmd.Env, "PASSWORD_NODEROLL_"+strings.ToUpper(name)+"="+NATSPassword("noderoll-"+name))
		}
		return cmd
	}}
	server.Start()
	return server, "nats://" + clients.Address()
}

// startInstalledService has the arguments of the service's Deployment, with loopback addresses in place of the pod's.
func (h *Harness) startInstalledService(name, natsURL string) *Server {
	h.t.Helper()
	var deployment appsv1.Deployment
	h.Must(h.Client.Get(h.Context(), client.ObjectKey{Namespace: SystemNamespace, Name: "noderoll-" + name}, &deployment))
	pod := deployment.Spec.Template.Spec
	// These are what StartService runs, and as whom.
	if command := strings.Join(pod.Containers[0].Command, " "); command != deployment.Name || pod.ServiceAccountName != deployment.Name {
		h.t.Fatalf("%s runs %q as %s", deployment.Name, command, pod.ServiceAccountName)
	}
	// The authorizer hears of a new role a moment after it is stored.
	h.Until(name+" has its rights", func() bool {
		return h.allows(h.Context(), pod.ServiceAccountName, authorizationv1.ResourceAttributes{Verb: "list", Group: "noderoll.io", Resource: "nodeupgrades"})
	})
	var args []string
	for _, arg := range pod.Containers[0].Args {
		switch flag, _, _ := strings.Cut(arg, "="); flag {
		case "--nats-url", "--health-address":
			// StartService sets them.
		case "--events-address":
			args = append(args, flag+"="+h.reservePort().Address())
		default:
			args = append(args, arg)
		}
	}
	return h.StartService(name, natsURL, args...)
}
