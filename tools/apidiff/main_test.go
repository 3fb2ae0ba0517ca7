package main

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

// writeModule writes a module whose package pub imports the internal package at path as "in".
func writeModule(t *testing.T, path, declarations string) string {
	t.Helper()
	dir := t.TempDir()
	err := os.CopyFS(dir, fstest.MapFS{
		"go.mod":        {Data: []byte("module example.com/m\ngo 1.26\n")},
		path + "/in.go": {Data: []byte("package in\ntype Node struct{}\ntype Pod struct{}\n")},
		"pub/pub.go":    {Data: []byte("package pub\nimport in \"example.com/m/" + path + "\"\n" + declarations)},
	})
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestOnlyAListedMoveIsForgiven(t *testing.T) {
	const released = "func Use(*in.Node) {}\nfunc Other() {}\n"
	old := writeModule(t, "internal/old", released)
	for name, test := range map[string]struct{ path, declarations, want string }{
		"no change":             {"internal/new", released, ""},
		"a new function":        {"internal/new", released + "func More() {}\n", ""},
		"an unlisted move":      {"internal/elsewhere", released, "Use: changed"},
		"a removed function":    {"internal/new", "func Use(*in.Node) {}\n", "Other: removed"},
		"another internal type": {"internal/new", "func Use(*in.Pod) {}\nfunc Other() {}\n", "Use: changed"},
		"another parameter":     {"internal/new", "func Use(*in.Node, int) {}\nfunc Other() {}\n", "Use: changed"},
	} {
		t.Run(name, func(t *testing.T) {
			changes, err := incompatibleChanges(old, writeModule(t, test.path, test.declarations), map[string]string{"internal/old": "internal/new"})
			if err != nil {
				t.Fatal(err)
			}
			if got := strings.Join(changes, "\n"); !strings.Contains(got, test.want) || test.want == "" && got != "" {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestCodeThatDoesNotCompileIsAnError(t *testing.T) {
	if _, err := loadExported(writeModule(t, "internal/old", "func Use(in.Missing) {}\n")); err == nil {
		t.Error("it was loaded")
	}
}
