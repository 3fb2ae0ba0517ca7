package preset

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestFiltersInTheScripts(t *testing.T) {
	t.Parallel()
	const picky = `picky() { while read -r word; do case $word in --old*) echo "unknown flag: ${word%%=*}" && return ;; stray) echo "stray word" && return ;; esac; done; }; `
	h := newHost(t, nil)
	for _, test := range []struct{ name, command, input, want string }{
		{"flag with =", "flag_value config", "--config=/a=b\n--config-dir=/c\n", "/a=b\n"},
		{"flag given twice", "flag_value config", "--config=/a\n--config\n/b c\n", "/b c\n"},
		{"flag that is absent", "flag_value config", "--kubeconfig=/a\n--config-dir\n/b\n", ""},
		{"complaint from klog", "complaint", `E0102 03:04:05.678 99 run.go:72] "command failed" err="bad \"key\""` + "\nUsage:\n", "bad \"key\"\n"},
		{"complaint on the next line", "complaint", "E0102 03:04:05.678 99 run.go:72] \"command failed\" err=<\n\tbad value\n >\n", "bad value\n"},
		{"complaint in a panic", "complaint", "panic: unrecognized feature gate: Old\n\ngoroutine 1 [running]:\nmain.main()\n", "unrecognized feature gate: Old\n"},
		{"complaint in no known form", "complaint", "first\n  last\n\n", "last\n"},
		{"no refusal", picky + "refusals picky", "--fine\n", ""},
		{
			"each refused flag, and not its value", picky + "refusals picky", "--old-a=1\n--fine\n--old-b\nstray\n--old-c\n--fine\n",
			"unknown flag: --old-a\nunknown flag: --old-b\nunknown flag: --old-c\n",
		},
		{"refusal that names no flag", picky + "refusals picky", "stray\n--old\n", "stray word\n"},
		{"refused settings", "refused_settings", "unknown flag: --old-a\nunrecognized feature gate: Old\nflag provided but not defined: -v2\nother\n", "old-a\nOld\nv2\n"},
	} {
		if diff := cmp.Diff(outcome{0, test.want}, h.call(rehearsalScript, test.command, test.input), cmp.AllowUnexported(outcome{})); diff != "" {
			t.Errorf("%s (-want +got):\n%s", test.name, diff)
		}
	}
}

func TestSettingsAreFlattened(t *testing.T) {
	t.Parallel()
	h := newHost(t, disk{workDir + "bin/kubectl": "#!/bin/sh\ncat\n"})
	for document, want := range map[string][]string{
		`{"clusterDNS": ["10.0.0.10", "10.0.0.11"], "authentication": {"anonymous": {"enabled": false}, "webhook": {"cacheTTL": "0s"}}, "maxPods": 250,
		"logging": {"verbosity": 0, "options": {}, "format": ""}, "tlsCipherSuites": [], "x": null, "containerRuntimeEndpoint": "unix:///a", "evictionHard": {"memory.available": "5%"}}`: {
			"authentication.anonymous.enabled=false", "clusterDNS=10.0.0.10", "clusterDNS=10.0.0.11", "evictionHard.memory.available=5%", "maxPods=250",
		},
		`{"spec": {"containers": [{"command": ["etcd", "--initial-cluster=a", "--quota=1,2"], "image": "registry:5000/etcd:3.5.21-0"}], "hostNetwork": true}}`: {
			"--quota=1,2", "etcd", "spec.containers.image=registry:5000/etcd", "spec.hostNetwork=true",
		},
	} {
		var parsed any
		h.check(json.Unmarshal([]byte(document), &parsed))
		h.write(disk{"file": string(must(json.MarshalIndent(parsed, "", "    "))) + "\n"})
		got := strings.Fields(h.call(rehearsalScript, "settings file", "").output)
		if diff := cmp.Diff(want, slices.Sorted(slices.Values(got))); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestRequireRoomAddsUpEachDisk(t *testing.T) {
	t.Parallel()
	const df = `df() { echo heading; case $2 in var*) echo "/dev/a 0 0 102400 0% /var" ;; *) echo "/dev/b 0 0 9000000000 0% /" ;; esac; }; `
	h := newHost(t, disk{"var/a/": "", "usr/": ""})
	room := func(needs string) string {
		return h.call(rehearsalScript, df+"check=install; require_room", needs).output
	}
	if got := room("51200 var/a\n51200 var/not/yet\n5000000000 usr\n"); got != "" {
		t.Errorf("what just fits was refused: %s", got)
	}
	got := room("61440 var/a\n61440 var/not/yet\n5000000000 usr\n")
	if !regexp.MustCompile(`^FAIL\tinstall\t.*/var .*\b100 MiB.*\b12[01] MiB.*\n$`).MatchString(got) {
		t.Errorf("want one failure with /var, its 100 MiB and the 120 MiB that are needed, got %q", got)
	}
}

func TestRemovedAddonsStayAway(t *testing.T) {
	t.Parallel()
	const (
		proxy, dns         = "daemonset.apps/kube-proxy\n", "deployment.apps/coredns\n"
		skipProxy, skipDNS = "--skip-phases=addon/kube-proxy\n", "--skip-phases=addon/coredns\n"
		ignoreDNS          = "--ignore-preflight-errors=CoreDNSUnsupportedPlugins,CoreDNSMigration\n"
		ignorePull         = "--ignore-preflight-errors=ImagePull\n"
	)
	h := newHost(t, disk{"upgrade.yaml": "apply:\n  skipPhases: [addon]\n"})
	for _, test := range []struct{ name, version, addons, args, want string }{
		{"both are there", newVersion, proxy + dns, "", ""},
		{"no kube-proxy", newVersion, dns, "", skipProxy + ignorePull},
		{"neither", newVersion, "", "", skipProxy + skipDNS + ignoreDNS + ignorePull},
		{"every preflight error is ignored already", newVersion, proxy, "--ignore-preflight-errors=all", skipDNS},
		{"the user's file skips phases", newVersion, dns, "--config upgrade.yaml", ignorePull},
		{"kubeadm has no such phase", "v1.31.4", dns, "", ignorePull},
	} {
		h.env["NODEROLL_TO_VERSION"], h.env["NODEROLL_PRESET_APPLY_ARGS"] = test.version, quoted(strings.Fields(test.args))
		if got := h.call(switchScript, "addons=$(cat); addon_args apply", test.addons); got != (outcome{0, test.want}) {
			t.Errorf("%s: got %+v, want %q", test.name, got, test.want)
		}
	}
}

func TestEtcdSnapshot(t *testing.T) {
	t.Parallel()
	data := strings.Repeat("\x00\xffetcd\n", 10000)
	sum := sha256.Sum256([]byte(data))
	whole := data + string(sum[:])
	const saved = "var/lib/noderoll/etcd/before-" + newVersion
	for name, sent := range map[string]string{"whole": whole, "cut off": whole[:65536], "damaged": "x" + whole[1:], "empty": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// etcd sends 32 KiB at a time, so there is padding in the middle of the stream.
			var stream strings.Builder
			for chunk := range slices.Chunk([]byte(sent), 32768) {
				fmt.Fprintf(&stream, `{"result":{"remaining_bytes":"1","blob":%q,"version":"3.6.0"}}`+"\n", base64.StdEncoding.EncodeToString(chunk))
			}
			h := newHost(t, disk{
				"etc/kubernetes/manifests/kube-apiserver.yaml": "    - --etcd-servers=https://etcd.invalid:2379\n",
				"served/status": "{}", "served/snapshot": stream.String(),
				"var/lib/noderoll/etcd/before-v1.9.0/": "", "var/lib/noderoll/etcd/before-v1.33.4/": "",
			})
			got := h.call(switchScript, "snapshot_etcd", "")
			var kept []string
			for _, entry := range must(os.ReadDir(h.root + "/var/lib/noderoll/etcd")) {
				kept = append(kept, strings.TrimPrefix(entry.Name(), "before-"))
			}
			if sent != whole {
				if got.code == 0 || !slices.Equal(kept, []string{"v1.33.4", "v1.9.0"}) {
					t.Errorf("want a failure that leaves only the earlier snapshots, got %+v and %v", got, kept)
				}
				return
			}
			if got.code != 0 || h.read(saved+"/snapshot.db") != whole || !slices.Equal(kept, []string{"v1.33.4", newVersion}) {
				t.Fatalf("want the snapshot as it was sent, and the one before it, got %+v and %v", got, kept)
			}
			if mode := must(os.Stat(h.root + "/" + saved)).Mode().Perm(); mode&0o077 != 0 {
				t.Errorf("others can read the snapshot: its folder has the mode %s", mode)
			}
		})
	}
}

func TestShellcheckReadsTheScriptsAsTheyAreJoined(t *testing.T) {
	var checked [][]string
	for _, match := range regexp.MustCompile(`\$\(preset ([^)]+)\)`).FindAllStringSubmatch(string(must(os.ReadFile("../../../tools/check-scripts"))), -1) {
		checked = append(checked, strings.Fields(match[1]))
	}
	joined := [][]string{stageScript, rehearsalScript, switchScript, rollbackScript}
	if diff := cmp.Diff(joined, checked); diff != "" {
		t.Errorf("(-preset.go +tools/check-scripts):\n%s", diff)
	}
	for _, file := range must(scripts.ReadDir("scripts")) {
		if !slices.Contains(slices.Concat(joined...), strings.TrimSuffix(file.Name(), ".sh")) {
			t.Errorf("%s is part of no script", file.Name())
		}
	}
}
