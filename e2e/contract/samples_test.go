// Package contract holds today's code to the samples of earlier releases. README.md has the rule.
package contract

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"sigs.k8s.io/yaml"
)

type object = map[string]any

type sample struct {
	path string
	text []byte
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// each runs a subtest for every sample that matches. There must be one.
func each(t *testing.T, pattern string, test func(*testing.T, sample)) {
	t.Helper()
	paths, err := filepath.Glob("testdata/v1/" + pattern)
	must(t, err)
	if len(paths) == 0 {
		t.Errorf("no sample matches %s", pattern)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(t, err)
		t.Run(filepath.Base(path), func(t *testing.T) { test(t, sample{path, text}) })
	}
}

func parse(t *testing.T, text []byte) (parsed object) {
	t.Helper()
	must(t, yaml.Unmarshal(text, &parsed))
	return parsed
}

func encode(t *testing.T, value any) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	must(t, err)
	return text
}

// leaves returns each scalar and empty object as JSON, under a path that Rego can read.
func leaves(path string, value any) map[string]string {
	found := map[string]string{}
	switch value := value.(type) {
	case object:
		if len(value) == 0 {
			found[path] = "{}"
		}
		for key, child := range value {
			maps.Copy(found, leaves(fmt.Sprintf("%s[%q]", path, key), child))
		}
	case []any:
		for i, child := range value {
			maps.Copy(found, leaves(fmt.Sprintf("%s[%d]", path, i), child))
		}
	default:
		text, _ := json.Marshal(value) // it came from JSON
		found[path] = string(text)
	}
	return found
}

// kept requires all of the sample in the JSON of today's value, which may hold more.
func kept(t *testing.T, frozen, today any) {
	t.Helper()
	want, got := leaves("", frozen), leaves("", parse(t, encode(t, today)))
	for _, path := range slices.Sorted(maps.Keys(want)) {
		if got[path] != want[path] {
			t.Errorf("%s was %s, and is now %q", path, want[path], got[path])
		}
	}
}

// coverage notes the fields and enum values that samples have used. A type that a schema spells out
// in many places, such as an action or an event's envelope, counts once.
type coverage map[use]bool

// use is a field of the type with these property names, or one value of that field.
type use struct{ properties, field, value string }

type schemaNode struct {
	root, self object
	path       string
	use        use
}

func rootOf(name string, schema object) schemaNode {
	return schemaNode{root: schema, self: schema, path: name}
}

func (n schemaNode) at(step string, schema any) schemaNode {
	n.path += step
	n.self, _ = schema.(object)
	if ref, refers := n.self["$ref"].(string); refers {
		n.self = n.root["definitions"].(object)[filepath.Base(ref)].(object)
	}
	return n
}

func (n schemaNode) fields() map[string]schemaNode {
	properties, _ := n.self["properties"].(object)
	identity, fields := fmt.Sprint(slices.Sorted(maps.Keys(properties))), map[string]schemaNode{}
	for name, schema := range properties {
		field := n.at("."+name, schema)
		field.use = use{properties: identity, field: name}
		fields[name] = field
	}
	return fields
}

func (u use) of(value any) use { return use{u.properties, u.field, fmt.Sprint(value)} }

// add also fails on a field that the schema has dropped, which validation alone would let through.
func (c coverage) add(t *testing.T, n schemaNode, value any) {
	t.Helper()
	c[n.use] = true
	switch value := value.(type) {
	case object:
		fields := n.fields()
		for name, child := range value {
			if field, known := fields[name]; known {
				c.add(t, field, child)
			} else if len(fields) > 0 {
				t.Errorf("the schema has lost %s.%s", n.path, name)
			}
		}
	case []any:
		for _, child := range value {
			c.add(t, n.at("[]", n.self["items"]), child)
		}
	default:
		c[n.use.of(value)] = true
	}
}

// complete fails once for each field and enum value that no sample has used.
func (c coverage) complete(t *testing.T, n schemaNode) {
	t.Helper()
	require := func(u use, what string) {
		if !c[u] {
			t.Errorf("no sample covers %s; add one in a new file", what)
		}
		c[u] = true
	}
	require(n.use, n.path)
	values, _ := n.self["enum"].([]any)
	for _, value := range values {
		require(n.use.of(value), fmt.Sprintf("%s: %v", n.path, value))
	}
	if items := n.self["items"]; items != nil {
		c.complete(t, n.at("[]", items))
	}
	for _, field := range n.fields() {
		c.complete(t, field)
	}
}
