//go:build hosts

package hosts_test

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/noderoll/noderoll/api/v1alpha1"
)

//go:embed testdata/web-without-budget.yaml
var webWithoutBudget string

func serviceWithoutABudget(h *harness) {
	// Earlier scenarios left a web workload, whose budget would have the workers go one at a time.
	h.kubectl("", "delete", "deployment/web", "poddisruptionbudget/web", "--ignore-not-found")
	webNodes := func() []string {
		return strings.Fields(h.kubectl("", "get", "pods", "--selector=app=web", "-o", "jsonpath={.items[*].spec.nodeName}"))
	}
	h.until("the old web pods are gone", func() bool { return len(webNodes()) == 0 })
	// Cleanups run last first, so the probes have ended by then.
	h.Cleanup(func() { h.kubectl("", "delete", "deployment/web") })
	h.guard(webWithoutBudget)
	if nodes := webNodes(); slices.ContainsFunc(nodes, func(name string) bool { return cluster.Node(name).ControlPlane }) {
		h.Fatalf("the replicas are on %v, so the rollout would not reach both", nodes)
	}

	h.startRun(rollout("unbudgeted", `
  nodeSelector: {matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}]}
  strategy: {maxUnavailable: 2, recoveryTimeout: 1m}
  upgrade:
    steps: [{name: nothing, host: {script: "true"}}]`)).exits(0, "2 completed")

	waited := func(node string) bool {
		return slices.ContainsFunc(h.upgrade(node).Status.Drain.LastReplicas, func(last v1alpha1.LastReplica) bool { return strings.HasPrefix(last.Pod, "default/web-") })
	}
	expect(h, "a replica waited for the other", waited("w1") || waited("w2"), true)
}
