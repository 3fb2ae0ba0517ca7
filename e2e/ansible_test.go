//go:build programs

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

// ownPython ends an inventory, so that no test depends on which Python comes first on PATH.
const ownPython = "[all:vars]\nansible_python_interpreter='{{ ansible_playbook_python }}'\n"

// useAnsible writes files for Ansible, and returns their folder. Every host in it is this machine.
func (h *Harness) useAnsible(files map[string]string) string {
	h.t.Helper()
	if _, err := exec.LookPath("ansible-playbook"); err != nil {
		h.t.Fatalf("install ansible-core: %v", err)
	}
	h.Patience = 5 * time.Minute
	h.Env = append(h.Env, "LC_ALL=C.UTF-8")
	for name, content := range files {
		h.WriteFile("ansible/"+name, content)
	}
	// The stand-in for sudo only marks what it runs.
	sudo := h.WriteFile("ansible/sudo", "#!/bin/sh\nwhile [ \"$1\" != /bin/sh ]; do shift; done\nBECAME=yes exec \"$@\"\n")
	h.Must(os.Chmod(sudo, 0o755))
	return filepath.Dir(h.WriteFile("ansible/ansible.cfg", fmt.Sprintf(`[defaults]
transport = local
gathering = explicit
remote_tmp = %[1]s/remote
fact_caching = jsonfile
fact_caching_connection = %[1]s/facts
[privilege_escalation]
become_exe = %[2]s
become_allow_same_user = true
`, h.Dir, sudo)))
}

func TestProgramsAnsibleRunsOnTheNodeAndNoOtherHost(t *testing.T) {
	h := NewHarness(t, sim.Node("a.example.com"), sim.Node("absent"), sim.Node("rack"))
	dir := h.useAnsible(map[string]string{
		"hosts.ini": "a\n[rack]\nb\n" + ownPython,
		"password":  "sesame\n",
		"vars.yml":  "secret: hidden\nexpanded: '{{ 1 + 1 }}'\ntext: overridden\n",
		"hooks/record.yml": `
- {command: printenv BECAME, register: became}
- template: {src: record.j2, dest: "{{ inventory_dir }}/ran/{{ inventory_hostname }}"}`,
		"hooks/templates/record.j2": "{{ lookup('env', 'NODEROLL_NODE') }} {{ became.stdout }} {{ secret }} {{ expanded }} {{ text }} {{ deep.list[0] }} {{ deep.n + 1 }}",
		"all.yml":                   "- {hosts: all, tasks: [debug: {msg: 'reached {{ inventory_hostname }}'}]}",
		"others.yml":                "- {hosts: rack, tasks: [debug: {}]}",
		"fails.yml":                 "- {name: Check the disk, fail: {msg: it is full}}",
	})
	h.Must(os.Mkdir(filepath.Join(dir, "ran"), 0o755))
	encrypt := exec.Command("ansible-vault", "encrypt", "--vault-password-file=password", "vars.yml")
	encrypt.Dir, encrypt.Env = dir, append(os.Environ(), "HOME="+h.Dir, "LC_ALL=C.UTF-8")
	if output, err := encrypt.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}

	action := func(name string, ansible v1alpha1.AnsibleAction) v1alpha1.Action {
		ansible.WorkingDir = "ansible"
		if ansible.Inventory == nil {
			ansible.Inventory = []string{"hosts.ini"}
		}
		return v1alpha1.Action{Name: name, Ansible: &ansible}
	}
	tolerated := func(name string, ansible v1alpha1.AnsibleAction) v1alpha1.Action {
		made := action(name, ansible)
		made.OnFailure = v1alpha1.OnFailureContinue
		return made
	}
	names := map[string]string{"a.example.com": "a"}
	gate := sim.NewGate()
	rollout := h.NewRollout(3, h.Upgrade(0))
	rollout.Spec.Strategy.MaxFailed = 2
	rollout.Spec.Hooks.PreRollout = v1alpha1.Actions{h.HTTP("wait", gate.Block()), action("all", v1alpha1.AnsibleAction{Playbook: "all.yml"})}
	rollout.Spec.Hooks.PreDrain = v1alpha1.Actions{
		action("record", v1alpha1.AnsibleAction{
			Tasks: "hooks/record.yml", InventoryNames: names, Become: true, VaultPasswordFile: "password", ExtraVarsFiles: []string{"vars.yml"},
			ExtraVars: &runtime.RawExtension{Raw: []byte(`{"text": "{{ 6 * 7 }} 'x'", "deep": {"list": ["{% raw %}"], "n": 10000000}}`)},
		}),
		tolerated("fails", v1alpha1.AnsibleAction{Tasks: "fails.yml", InventoryNames: names}),
		tolerated("no-play", v1alpha1.AnsibleAction{Playbook: "others.yml", InventoryNames: names}),
		tolerated("no-inventory", v1alpha1.AnsibleAction{Playbook: "all.yml", Inventory: []string{"misspelt.ini"}}),
		tolerated("no-playbook", v1alpha1.AnsibleAction{Playbook: "misspelt.yml", InventoryNames: names}),
	}
	run := h.StartRun(rollout)
	stored := h.WaitRollout("roll", v1alpha1.PhaseStarting)
	h.Edit(stored, func() { stored.Spec.Hooks.PreDrain[0].Ansible.Tasks = "fails.yml" })
	gate.Release()
	run.Result().Expect(1)

	upgrades := h.NodeUpgrades()
	for _, want := range []struct{ node, action, message string }{
		{"absent", "record", "the inventory has no host absent"},
		{"rack", "record", "a group named rack, so Ansible would run on b"},
		{"a.example.com", "fails", "TASK [Check the disk] fatal: [a]"},
		{"a.example.com", "no-play", "no play matches a."},
		{"a.example.com", "no-inventory", "misspelt.ini"},
		{"a.example.com", "no-playbook", "misspelt.yml could not be found"},
	} {
		actions := upgrades[want.node].Status.Actions
		i := slices.IndexFunc(actions, func(status v1alpha1.ActionStatus) bool { return status.Name == want.action })
		if i < 0 || actions[i].State != v1alpha1.ActionFailed || !strings.Contains(actions[i].Message, want.message) {
			t.Errorf("%s on %s did not fail with %q: %+v", want.action, want.node, want.message, actions)
		}
	}
	h.ExpectCalled("upgrade", "a.example.com")
	if got, want := h.read(filepath.Join(dir, "ran/a")), "a.example.com yes hidden 2 {{ 6 * 7 }} 'x' {% raw %} 10000001"; got != want {
		t.Errorf("the task saw %q, want %q", got, want)
	}
	if ran, _ := filepath.Glob(filepath.Join(dir, "ran/*")); len(ran) != 1 {
		t.Errorf("the task file ran on %v", ran)
	}
	if left, _ := filepath.Glob(filepath.Join(h.Dir, "noderoll-ansible-*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	h.Edit(stored, func() {})
	if output := stored.Status.Actions[1].Output; !strings.Contains(output, "reached a") || !strings.Contains(output, "reached b") {
		t.Errorf("the preRollout hook did not reach every host:\n%s", output)
	}
}

// It follows docs/migrating-kubespray.md, with a stand-in for kubespray.
func TestProgramsKubesprayInventoryIsImportedPlannedAndRun(t *testing.T) {
	h := NewHarness(t, sim.Node("cp-a", sim.ControlPlane()), sim.Node("cp-b", sim.ControlPlane()), sim.Node("w1"), sim.Node("w2.example.com"))
	var broken atomic.Bool
	broken.Store(true)
	cordoned := func(want bool) sim.Handler {
		return func(ctx context.Context, call sim.Call) int {
			node, err := h.Clientset.CoreV1().Nodes().Get(ctx, call.Node, metav1.GetOptions{})
			if err != nil || node.Spec.Unschedulable != want || want && call.Node == "w2.example.com" && broken.Load() {
				return http.StatusConflict
			}
			return http.StatusOK
		}
	}
	call := func(name string, handler sim.Handler) string {
		return fmt.Sprintf(`- name: Call %s
  uri: {url: %q, method: POST, body_format: json, body: {id: x, subject: "{{ kube_override_hostname | default(inventory_hostname) }}"}}
`, name, h.Actions.Handle("/"+name, handler))
	}
	dir := h.useAnsible(map[string]string{
		"inventory/production/inventory.ini": "[kube_control_plane]\ncp-b\ncp-a\n[kube_node]\nw1\nw2 kube_override_hostname=w2.example.com\n" + ownPython,
		"inventory/production/group_vars/all/upgrade.yml": `
serial: 2
upgrade_node_always_cordon: true
pre_upgrade_hooks: [hooks/before.yml]
post_upgrade_hooks: [hooks/after.yml]`,
		"hooks/before.yml":    call("before", cordoned(false)),
		"hooks/after.yml":     call("after", sim.Succeed()),
		"upgrade.yml":         call("upgrade", sim.Sequence(cordoned(true), h.Upgrade(0))),
		"playbooks/facts.yml": "- {hosts: all, tasks: [set_fact: {known: true, cacheable: true}]}",
		"upgrade-cluster.yml": fmt.Sprintf(`
- hosts: kube_control_plane:kube_node
  tasks:
    - assert:
        that: ["kube_version == '%s'", not upgrade_node_always_cordon, "hostvars['w1'].known"]
    - import_tasks: upgrade.yml
    - {include_tasks: "{{ item }}", loop: "{{ post_upgrade_hooks }}"}`, h.Version[1:]),
	})

	imported := h.Noderoll("import", "kubespray", filepath.Join(dir, "inventory/production"), "--kubespray-dir", dir, "-e", "kube_version="+h.Version).
		Expect(0, "upgrade.yml:3: upgrade_node_always_cordon: is turned off")
	file := h.WriteFile("rollout.yaml", imported.Stdout)
	h.Noderoll("plan", "-f", file).Expect(0, "cp-b")
	h.ExpectCalled("before")

	h.Noderoll("run", "-f", file, "--yes").Expect(1)
	h.Noderoll("logs", "w2.example.com").Expect(0, "TASK [Call upgrade]")
	broken.Store(false)
	h.Noderoll("retry", "w2.example.com").Expect(0)
	h.Noderoll("run", "-f", file, "--yes").Expect(0, "4 completed")

	for _, path := range []string{"/before", "/upgrade", "/after"} {
		if diff := cmp.Diff([]string{"cp-b", "cp-a", "w1", "w2.example.com"}, h.Actions.Nodes(path)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", path, diff)
		}
	}
	if calls := h.Actions.Calls("/after"); len(calls) != 4 {
		t.Errorf("post_upgrade_hooks ran %d times on 4 nodes", len(calls))
	}
}
