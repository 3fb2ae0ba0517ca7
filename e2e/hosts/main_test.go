//go:build hosts

package hosts_test

import (
	"flag"
	"log"
	"os"
	"slices"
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

var whole = suite{hosts.Options{ControlPlanes: 1, Workers: 2}, []scenario{
	{"WrongChecksumFailsInStaging", wrongChecksum},
	{"CheckPassesHealthyHosts", checkHealthyHosts},
	{"KubeadmUpgrade", kubeadmUpgrade},
	{"WorkerSavesItself", workerSavesItself},
	{"PatchAndRebootWhereRequired", patchAndReboot},
	{"UncordonedNodeIsDrainedAgainBeforeItsReboot", uncordonedBetweenSteps},
	{"GivenUpRebootNeverStarts", givenUpReboot},
	{"UpgraderRebootsItsOwnNode", upgraderRebootsItself},
	{"UnconfirmedUpgradeFailsUntilRetried", unconfirmedUpgrade},
	{"ImportedPlanRestartsTheKubelet", importedPlan},
	{"DrainByHand", drainByHand},
	{"ChartRebootsEveryNode", chartRebootsEveryNode},
	{"ServiceWithoutABudgetStaysUp", serviceWithoutABudget},
	// Last, because it costs the cluster a node.
	{"LostNodeKeepsItsSlot", lostNode},
}}

// standard is what CI has time for. It leaves out scenarios that a simulated test has too.
var standard = whole.without("UncordonedNodeIsDrainedAgainBeforeItsReboot", "GivenUpRebootNeverStarts", "UpgraderRebootsItsOwnNode",
	"UnconfirmedUpgradeFailsUntilRetried", "LostNodeKeepsItsSlot")

func (s suite) without(names ...string) suite {
	s.scenarios = slices.DeleteFunc(slices.Clone(s.scenarios), func(one scenario) bool { return slices.Contains(names, one.name) })
	return s
}

var packages = suite{hosts.Options{ControlPlanes: 3, Workers: 2, Apt: true, Dnf: true}, []scenario{
	{"CheckPassesHealthyHosts", checkHealthyHosts},
	{"CheckNamesALockAndASickEtcdMember", lockAndEtcdMember},
	{"ThreeControlPlanesFromApt", aptUpgrade},
	{"WorkersGoBackToTheirPackagesAndThenUpgrade", packagesGoBack},
	{"NeedrestartSparesTheScript", needrestartSparesTheScript},
}}

var faults = suite{hosts.Options{ControlPlanes: 1, Workers: 2}, []scenario{
	{"CheckNamesChangesByHand", changesByHand},
	{"CheckNamesDisksAndCredentials", disksAndCredentials},
	{"SecretsLeaveNoTrace", secretsLeaveNoTrace},
	{"ActionsSayWhyTheyWait", actionsSayWhyTheyWait},
	{"ControlPlaneOfARealSite", realSite},
	{"GivenUpSwitchChangesNothing", givenUpSwitch},
	{"FailedInstallLeavesTheOldPair", failedInstall},
	{"PowerCuts", powerCuts},
	{"APIOutageIsNoReasonToGoBack", apiOutage},
	{"ChartWithExternalNATS", chartWithExternalNATS},
	{"NodeReturnsButRunsNoPods", returnsWithoutPods},
	// Last, because it takes the cluster back in time.
	{"SnapshotRestores", snapshotRestores},
}}

var longPath = suite{hosts.Options{ControlPlanes: 1, Workers: 3, Versions: hosts.LongPath}, []scenario{
	{"CheckSeesTheEndOfThePath", checkWholePath},
	{"ThreeVersionsInOneRequest", threeVersions},
}}

var (
	chosen  suite
	cluster *hosts.Cluster
)

func TestMain(m *testing.M) {
	name := flag.String("suite", "standard", "standard, whole, packages, faults or path")
	flag.Parse()
	chosen = map[string]suite{"standard": standard, "whole": whole, "packages": packages, "faults": faults, "path": longPath}[*name]
	if chosen.scenarios == nil {
		log.Fatalf("there is no suite %q", *name)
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
