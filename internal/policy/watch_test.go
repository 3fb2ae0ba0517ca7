package policy_test

import (
	"encoding/json"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/noderoll/noderoll/internal/cluster/input"
	"github.com/noderoll/noderoll/internal/policy"
)

const (
	watchStores = config + `watch contains {"apiVersion": "example.com/v1", "kind": "Store"}`
	stores      = `data.cluster["example.com"].Store`
)

var store = policy.Kind{Group: "example.com", Version: "v1", Name: "Store"}

func withStores(set *policy.Set, items string) *policy.Set {
	return set.WithCluster(map[policy.Kind]policy.Objects{store: {Items: ast.MustParseTerm(items).Value.(*ast.Array)}})
}

func TestWatchIsRefused(t *testing.T) {
	watch := func(apiVersion, kind string) string {
		return `watch contains {"apiVersion": "` + apiVersion + `", "kind": "` + kind + "\"}\n"
	}
	for want, rego := range map[string][]string{
		"1.rego:3: a policy cannot watch Secrets":      {config + watch("v1", "ConfigMap") + watch("v1", "Secret")},
		"1.rego:2: a policy cannot watch Secrets":      {config + `watch contains {"apiVersion": "v1", "kind": concat("", ["sec", "ret"])}`},
		"cannot watch Secrets":                         {config + watch("core/v1", "Secret")},
		`write "v1"`:                                   {config + watch("core/v1", "Pod")},
		"lacks a group or a version":                   {config + watch("apps", "Deployment")},
		`"../v1","kind":"Pod"}, which is not just`:     {config + watch("../v1", "Pod")},
		`"namespace":"a"}, which is not just`:          {config + `watch contains {"apiVersion": "v1", "kind": "Pod", "namespace": "a"}`},
		"watch must be a set":                          {config + `watch := [{"apiVersion": "v1", "kind": "Pod"}]`},
		"in two versions":                              {config + watch("a.io/v1", "A") + watch("a.io/v2", "A")},
		"past the limit of 16":                         {config + `watch contains {"apiVersion": "v1", "kind": sprintf("K%d", [n])} if some n in numbers.range(1, 17)`},
		"watch cannot depend on input":                 {watchStores + " if input.node.ready"},
		"cannot depend on input or data.cluster":       {watchStores + " if " + stores},
		"disabled cannot depend on data.cluster":       {watchStores + "\ndisabled contains \"static\" if " + stores},
		`2.rego:2: data.cluster["example.com"].Stores`: {watchStores, node + `deny contains "x" if some _ in ` + stores + "s"},
		"data.cluster.core.Secret is not watched":      {watchStores, node + "import data.cluster\ndeny contains \"x\" if cluster.core.Secret[_]"},
		"2.rego:1: package cluster.names would hide":   {watchStores, "package cluster.names\nprod := 1"},
	} {
		if _, err := policy.Compile(sources(rego...)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error that says %q, got %v", want, err)
		}
	}
}

func TestRulesReadTheCluster(t *testing.T) {
	for name, test := range map[string]struct {
		rego []string
		want []string
	}{
		"each object":      {[]string{watchStores, node + "deny contains s.name if some s in " + stores}, []string{"a", "b"}},
		"by index":         {[]string{watchStores, node + "deny contains " + stores + "[1].name"}, []string{"b"}},
		"a missing field":  {[]string{watchStores, node + "deny contains " + stores + "[_].nothing"}, nil},
		"every kind":       {[]string{watchStores, node + "deny contains kind if data.cluster[_][kind]"}, []string{"Store"}},
		"with other data":  {[]string{watchStores, node + "n := count(" + stores + ")\ndeny contains sprintf(\"%d %d\", [n, m]) if m := n with " + stores + " as []"}, []string{"2 0"}},
		"no watch":         {[]string{node + "deny contains \"undefined\" if not data.cluster"}, []string{"undefined"}},
		"a library":        {[]string{"package cluster\nname := \"prod\"", node + "deny contains data.cluster.name"}, []string{"prod"}},
		"a helper's name":  {[]string{config + "watch := [\"static\"]\ndisabled contains name if some name in watch"}, nil},
		"a set of objects": {[]string{watchStores, node + "names contains s.name if some s in " + stores + "\ndeny contains \"a\" if names.a\ndeny contains n if some n in names"}, []string{"a", "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			set := withStores(compile(t, test.rego...), `[{"name": "a"}, {"name": "b"}]`)
			// The second answer uses what the first has shared.
			for range 2 {
				if diff := cmp.Diff(test.want, brief("", set.Node(t.Context(), worker()))); diff != "" {
					t.Error(diff)
				}
			}
		})
	}
}

func TestSharedValuesFollowTheObjectsAndNeverTheInput(t *testing.T) {
	rules := compile(t, watchStores, node+`
hosts := {s.host | some s in `+stores+`}
name(_) := input.node.name
here := {host | some host in hosts; host == name(0)}
deny contains host if some host in here`)
	var asking sync.WaitGroup
	for _, host := range []string{"worker-1", "worker-2"} {
		set := withStores(rules, `[{"host": "`+host+`"}]`)
		for _, name := range []string{"worker-1", "worker-2", "worker-1", "worker-2"} {
			asking.Go(func() {
				query := worker()
				query.Node.Name = name
				if got := set.Node(t.Context(), query); (len(got) > 0) != (name == host) {
					t.Errorf("with a store on %s, %s got %v", host, name, got)
				}
			})
		}
	}
	asking.Wait()
}

func TestAConflictOverObjectsDeniesEveryTime(t *testing.T) {
	set := withStores(compile(t, watchStores, node+"name := s.name if some s in "+stores+"\ndeny contains \"x\" if name == \"c\""), `[{"name": "a"}, {"name": "b"}]`)
	for range 2 {
		if diff := cmp.Diff([]string{policy.RuleError}, brief("", set.Node(t.Context(), worker()))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAKindThatIsNotKnownDenies(t *testing.T) {
	quiet, reading := compile(t, watchStores), compile(t, watchStores, pod+"wait contains \"x\" if count("+stores+") > 0")
	web := input.PodQuery{Pod: input.Pod{Name: "web", Phase: "Running", OwnerKind: "ReplicaSet"}}
	for want, objects := range map[string]map[policy.Kind]policy.Objects{
		"Policy watches Store (example.com/v1), which has yet to be read.": nil,
		"which is too large.": {store: {Problem: "is too large."}},
	} {
		if got := quiet.WithCluster(objects).Node(t.Context(), worker()); len(got) != 1 || !strings.Contains(got[0].Message, want) {
			t.Errorf("want a denial that says %q, got %v", want, got)
		}
		if got := quiet.WithCluster(objects).Pod(t.Context(), web).Block; len(got) > 0 {
			t.Errorf("no pod rule reads the cluster, yet the pod is blocked: %v", got)
		}
		if got := reading.WithCluster(objects).Pod(t.Context(), web).Block; len(got) != 1 || !strings.Contains(got[0].Message, want) {
			t.Errorf("want a block that says %q, got %v", want, got)
		}
	}
}

func TestAKindThatIsNotInstalledIsEmptyAndNamed(t *testing.T) {
	set := compile(t, watchStores, node+`deny contains "none" if `+stores+" == []").WithCluster(map[policy.Kind]policy.Objects{store: {NotInstalled: true}})
	if diff := cmp.Diff([]string{"none"}, brief("", set.Node(t.Context(), worker()))); diff != "" {
		t.Error(diff)
	}
	if notes := set.Notes(); len(notes) != 1 || !strings.Contains(notes[0], "Store (example.com/v1), which is not installed") {
		t.Errorf("the notes are %q", notes)
	}
}

func TestAFixtureCarriesTheObjects(t *testing.T) {
	rules := compile(t, watchStores, node+"deny contains s.name if some s in "+stores)
	var text []byte
	withStores(rules, `[{"name": "a"}]`).Recording(func(fixture policy.Fixture) {
		document, _ := fixture.Input()
		text, _ = json.Marshal(document)
	}).Node(t.Context(), worker())
	for content, want := range map[string][]policy.Reason{
		string(text):          {{Gives: "deny", Place: "2.rego:2", Value: "a"}},
		"node: {ready: true}": {},
	} {
		fixture, err := policy.ParseFixture([]byte(content))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, rules.Explain(t.Context(), fixture).Reasons); diff != "" {
			t.Error(diff)
		}
	}
	if _, err := policy.ParseFixture([]byte("{node: {}, cluster: {Store: []}}")); err == nil || !strings.Contains(err.Error(), "GROUP") {
		t.Errorf("a cluster without groups gave %v", err)
	}
}
