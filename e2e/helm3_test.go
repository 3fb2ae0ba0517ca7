//go:build programs

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
	"github.com/noderoll/noderoll/e2e/toolchain"
)

func TestProgramsHelm3InstallsACopyOfTheChartsFolder(t *testing.T) {
	h := NewHarnessWithoutCRDs(t, sim.Node("n"))
	dir, err := toolchain.Conda(t.Context(), "v3.19.0", "kubernetes-helm")
	h.Must(err)
	chart := filepath.Join(t.TempDir(), "chart")
	h.Must(os.CopyFS(chart, os.DirFS(chartDir)))
	helm3 := func(args ...string) (string, error) {
		return runHelm(t, filepath.Join(dir, "helm"), append(args, "--kubeconfig="+h.Kubeconfig)...)
	}

	flags := []string{"template", "noderoll", chart, someImage, "--set-json=" + outsideUsers, "--set=userID=1000650000,nats.tlsSecret=n,monitoring.prometheusRule=true"}
	by3, err := helm3(flags...)
	h.Must(err)
	by4, err := helm(t, flags...)
	h.Must(err)
	if strings.Join(strings.Fields(by3), " ") != strings.Join(strings.Fields(by4), " ") {
		t.Error("Helm 3 and Helm 4 render the chart differently")
	}
	if _, err := helm3("template", chart, someImage, "--set=services.planer.replicas=1"); err == nil {
		t.Error("Helm 3 takes a misspelt value")
	}
	// Nothing runs a container here, so hooks are only rendered.
	for _, args := range [][]string{
		{"install", "noderoll", chart, someImage, "--create-namespace"}, {"upgrade", "noderoll", chart, "--reuse-values", "--set=logLevel=debug"},
		{"uninstall", "noderoll"}, {"install", "noderoll", chart, someImage},
	} {
		_, err := helm3(append(args, "--no-hooks")...)
		h.Must(err)
	}
	h.Must(h.Client.List(h.Context(), &v1alpha1.NodeUpgradeList{}))
}
