package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

const clean = `apiVersion: noderoll.io/v1alpha1
kind: NodeRollout
metadata:
  name: up
spec:
  nodeSelector: {matchLabels: {pool: "1.30", worker: ""}}
  target: {kubernetesVersion: v1.34.3}
  paused: true
  strategy: {maxUnavailable: 3, maxFailed: 1}
  upgrade:
    steps:
      - name: one
        timeout: "0"
        exec: {command: [sleep, "010", "true", "~", a/b]}
      - name: two
        timeout: "0"
        exec: {command: [sleep, "010", "true", "~", a/b]}
`

func edit(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func utf16(order unicode.Endianness, mark unicode.BOMPolicy) string {
	return must(unicode.UTF16(order, mark).NewEncoder().String(edit("\n", "\r\n")))
}

var asJSON = string(must(json.MarshalIndent(json.RawMessage(must(yaml.YAMLToJSON([]byte(clean)))), "\t", "\t")))

var sameAsClean = map[string]string{
	"BOM and CRLF":      "\ufeff" + edit("\n", "\r\n"),
	"UTF-16":            utf16(unicode.LittleEndian, unicode.UseBOM),
	"UTF-16 big-endian": utf16(unicode.BigEndian, unicode.UseBOM),
	"UTF-16 unmarked":   utf16(unicode.LittleEndian, unicode.IgnoreBOM),
	"JSON":              "\t" + strings.ReplaceAll(asJSON, "/", `\/`),
	"List":              `{"kind": "List", "items": [` + asJSON + `]}`,
	"documents":         "---\n# note\n---\nkind: ConfigMap\n---\n" + clean + "---\n",
	"quoted":            edit(": 3", `: "3"`, ": 1}", `: "1"}`, "paused: true", `paused: "true"`),
	"unquoted":          edit(`""`, "", `"`, ""),
	"no v":              edit("v1.34.3", "1.34.3"),
	"nulls":             edit("  upgrade:", "  hooks:\n  drain: {timeout: null}\n  upgrade:"),
	"merge key":         strings.Replace(strings.Split(clean, "      - name: two")[0], "- name: one", "- &a\n        name: one", 1) + "      - {<<: *a, name: two}\n",
	"anchor holder":     "x-limit: &n 3\n" + edit(": 3", ": *n"),
	"kubectl get": edit("  name: up", "  name: up\n  uid: x\n  resourceVersion: '7'\n  finalizers: [a/b]\n  annotations: {noderoll.io/aborted: me, noderoll.io/paused: me}") +
		"status: {phase: Aborted, later: 1}\n",
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := must(Parse("f", []byte(clean), nil))
	for name, text := range sameAsClean {
		t.Run(name, func(t *testing.T) {
			got, err := Parse("f", []byte(text), nil)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want.Rollout, got.Rollout); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func aliasBomb() string {
	text := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	return text
}

const selector = `  nodeSelector: {matchLabels: {pool: "1.30", worker: ""}}` + "\n"

// Each case lists the start of every line of the report.
var refused = map[string][]string{
	edit("strategy", "stratgy"):          {`f:9: spec.stratgy: unknown field; did you mean "strategy"?`},
	edit("nodeSelector", "nodeselector"): {`f:6: spec.nodeselector: unknown field; did you mean "nodeSelector"?`},
	edit("paused: true", "maxFailed: 1"): {`f:8: spec.maxFailed: unknown field; did you mean "strategy.maxFailed"?`},
	edit("exec", "exce"):                 {"f:14: spec.upgrade.steps[0].exce: unknown", "f:17: spec.upgrade.steps[1].exce: unknown"},
	edit(": 1}", ": many}", "paused: true", "paused: [1]", "v1.34.3", "latest"): {
		"f:7: spec.target.kubernetesVersion: must be a full version",
		"f:8: spec.paused: must be true or false, but is a list",
		`f:9: spec.strategy.maxFailed: must be a whole number`,
	},
	edit(": 1}", ": -1}"):                               {"f:9: spec.strategy.maxFailed: must be greater than or equal to 0"},
	edit(": 3", ": 0"):                                  {"f:9: spec.strategy.maxUnavailable: must be a whole number from 1"},
	edit("paused: true", "drain: {timeout: -5m}"):       {"f:8: spec.drain.timeout: must be a duration that is not negative"},
	edit("paused: true", "drain: {timeout: 30}"):        {"f:8: spec.drain.timeout: 30 has no unit; write 30s"},
	edit("v1.34.3", "1.30"):                             {"f:7: spec.target.kubernetesVersion: unquoted, 1.30 is a number"},
	edit("name: two", "name: one"):                      {"f:15: spec.upgrade.steps[1]: repeats an earlier entry"},
	edit("name: two", "retries: 1"):                     {"f:15: spec.upgrade.steps[1].name: is missing"},
	clean + "      - reboot\n":                          {"f:18: spec.upgrade.steps[2]: must be a map"},
	clean + "      - {name: c, http: {url: x}}\n":       {"f:18: spec.upgrade.steps[2].http.url: must be a full http"},
	clean + "      - {name: c}\n":                       {"f:18: spec.upgrade.steps[2]: set exactly one"},
	clean + "  paused: false\n":                         {"f:18: spec.paused: is set twice, first on line 8"},
	edit(selector, ""):                                  {"f:5: spec.nodeSelector: is missing; select nodes with matchLabels, or write `nodeSelector: {}` for every node"},
	edit(selector, "  nodeSelector: {matchLabels: }\n"): {"f:6: spec.nodeSelector: names no label"},
	edit("  name: up\n", ""):                            {"f:1: metadata.name: is missing"},
	edit("name: up", "name: Up"):                        {"f:4: metadata.name: a lowercase"},
	edit("v1alpha1", "v1"):                              {"f:1: apiVersion: must be noderoll.io/v1alpha1"},
	edit("NodeRollout", "Plan"):                         {`f:2: kind: is "Plan"`},
	clean + "---\n" + clean:                             {"f:19: a second NodeRollout, after the one on line 1"},
	"# nothing\n":                                       {"f: is empty"},
	"a:\n\tb: 1\n":                                      {"f:2: is not valid YAML"},
	"caf\xe9: 1":                                        {"f: is not UTF-8"},
	"&a [*a]":                                           {"f:1: is nested deeper"},
	aliasBomb():                                         {"f:1: is past the limit"},
}

func TestProblemsNameThePlace(t *testing.T) {
	for text, want := range refused {
		t.Run(want[0], func(t *testing.T) {
			_, err := Parse("f", []byte(text), nil)
			problems, _ := errors.AsType[Problems](err)
			if len(problems) != len(want) {
				t.Fatalf("got\n%v\nwant %q", err, want)
			}
			for i, problem := range problems {
				if !strings.HasPrefix(problem.Error(), want[i]) {
					t.Errorf("got %q, want %q", problem.Error(), want[i])
				}
			}
		})
	}
}

func TestLoad(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rollout.yaml")
	if _, err := Load(path, nil, nil); err == nil || !strings.Contains(err.Error(), "cannot be read") {
		t.Errorf("a missing file: %v", err)
	}
	if err := os.WriteFile(path, []byte(sameAsClean["documents"]), 0o600); err != nil {
		t.Fatal(err)
	}
	file := must(Load(path, nil, nil))
	if file.Dir != filepath.Dir(path) || len(file.Ignored) != 1 || !strings.Contains(file.Ignored[0].Error(), ":4: ignoring ConfigMap") {
		t.Errorf("got folder %s, ignored %v", file.Dir, file.Ignored)
	}
	if _, err := Load("-", strings.NewReader(clean+strings.Repeat("#", maxBytes)), nil); err == nil || !strings.HasPrefix(err.Error(), "<stdin>: is larger") {
		t.Errorf("a large file: %v", err)
	}
}

// FuzzParse requires a report or a rollout, and that a rollout reads back as itself.
func FuzzParse(f *testing.F) {
	for _, text := range sameAsClean {
		f.Add([]byte(text))
	}
	for text := range refused {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		file, err := Parse("f", content, nil)
		if err != nil {
			if problems, _ := errors.AsType[Problems](err); len(problems) == 0 {
				t.Fatalf("an error that names no problem: %v", err)
			}
			return
		}
		written := must(json.Marshal(file.Rollout))
		again, err := Parse("f", written, nil)
		if err != nil {
			t.Fatalf("%s does not read back: %v", written, err)
		}
		if diff := cmp.Diff(string(written), string(must(json.Marshal(again.Rollout)))); diff != "" {
			t.Error(diff)
		}
	})
}
