//go:build programs

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

// ownPython ends an inventory, so that no test depends on which Python comes first on PATH.
const ownPython = "[all:vars]\nansible_python_interpreter='{{ ansible_playbook_python }}'\n"

// timingsCallback ends the output with lines that say nothing of a failure, as profile_tasks does.
const timingsCallback = `from ansible.plugins.callback import CallbackBase
class CallbackModule(CallbackBase):
    CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME, CALLBACK_NEEDS_ENABLED = 2.0, "aggregate", "timings", True
    def v2_playbook_on_stats(self, stats):
        self._display.display("some task -------- 0.01s\n" * 12)
`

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
	h.WriteFile("ansible/plugins/timings.py", timingsCallback)
	return filepath.Dir(h.WriteFile("ansible/ansible.cfg", fmt.Sprintf(`[defaults]
roles_path = roles
callback_plugins = plugins
callbacks_enabled = timings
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
		"fails.yml": `
- {name: Ignored, fail: {}, ignore_errors: true}
- {block: [{name: Rescued, fail: {}}], rescue: [debug: {}]}
- {name: Check the disk, fail: {msg: "{{ item }} is full"}, loop: [/home, /var], when: item == '/var'}`,
		"hidden.yml": "- {name: Log in, shell: 'echo {{ secret }}-token >&2; exit 1', no_log: true}",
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
		tolerated("hidden", v1alpha1.AnsibleAction{Tasks: "hidden.yml", InventoryNames: names, VaultPasswordFile: "password", ExtraVarsFiles: []string{"vars.yml"}}),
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
		{"a.example.com", "fails", `task "Check the disk" failed on a: /var is full`},
		{"a.example.com", "hidden", `task "Log in" failed on a. Its result is hidden by no_log`},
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
	if logs := h.Noderoll("logs", "a.example.com", "--full").Expect(0, "TASK [Rescued]", "some task ----", "ERROR"); strings.Contains(logs.Stdout, "hidden-token") {
		t.Error("the result of a no_log task is in the logs")
	}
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
