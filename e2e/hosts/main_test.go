//go:build hosts

package hosts_test

import (
	"flag"
	"os"
	"testing"

	"github.com/noderoll/noderoll/e2e/hosts"
)

// suite is one cluster and its story. Each scenario starts from the versions that the one before left.
type suite struct {
	cluster   hosts.Options
	scenarios []scenario
}

type scenario struct {
	name string
	play func(*harness)
}

var standard = suite{hosts.Options{ControlPlanes: 1, Workers: 2}, []scenario{
	{"WrongChecksumFailsInStaging", wrongChecksum},
	{"KubeadmUpgrade", kubeadmUpgrade},
	{"PatchAndRebootWhereRequired", patchAndReboot},
	{"UncordonedNodeIsDrainedAgainBeforeItsReboot", uncordonedBetweenSteps},
	{"GivenUpRebootNeverStarts", givenUpReboot},
	{"UpgraderRebootsItsOwnNode", upgraderRebootsItself},
	{"UnconfirmedUpgradeFailsUntilRetried", unconfirmedUpgrade},
	{"ImportedPlanRestartsTheKubelet", importedPlan},
	{"ChartRebootsEveryNode", chartRebootsEveryNode},
	// Last, because it costs the cluster a node.
	{"LostNodeKeepsItsSlot", lostNode},
}}

var extra = suite{hosts.Options{ControlPlanes: 3, Workers: 2, Apt: true}, []scenario{
	{"ThreeControlPlanesFromApt", aptUpgrade},
}}

var (
	chosen  = standard
	cluster *hosts.Cluster
)

func TestMain(m *testing.M) {
	wantExtra := flag.Bool("extra", false, "run the suite with three control planes installed from apt")
	flag.Parse()
	if *wantExtra {
		chosen = extra
	}
	os.Exit(hosts.Main(chosen.cluster, func(c *hosts.Cluster) int {
		cluster = c
		return m.Run()
	}))
}

func TestHosts(t *testing.T) {
	for _, s := range chosen.scenarios {
		if !t.Run(s.name, func(t *testing.T) { s.play(newHarness(t)) }) {
			t.Fatal("the later scenarios build on this one")
		}
	}
}
