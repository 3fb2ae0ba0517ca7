package policy_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/noderoll/noderoll/internal/policy"
)

func TestReadDir(t *testing.T) {
	file := &fstest.MapFile{Data: []byte(node)}
	link := func(target string) *fstest.MapFile {
		return &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(target)}
	}
	for name, test := range map[string]struct {
		tree fstest.MapFS
		// want is nil for an error.
		want []string
	}{
		"tree": {
			fstest.MapFS{"a.rego": file, "a_test.rego": file, "README.md": file, "lib/b.rego": file, ".git/c.rego": file},
			[]string{"a.rego", "lib/b.rego"},
		},
		"ConfigMap": {
			fstest.MapFS{"..1/a.rego": file, "..1/lib/b.rego": file, "..data": link("..1"), "a.rego": link("..data/a.rego"), "lib": link("..data/lib")},
			[]string{"a.rego", "lib/b.rego"},
		},
		"only tests":  {tree: fstest.MapFS{"a_test.rego": file}},
		"broken link": {tree: fstest.MapFS{"a.rego": file, "b.rego": link("gone")}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.CopyFS(dir, test.tree); err != nil {
				t.Fatal(err)
			}
			var want []policy.Source
			for _, path := range test.want {
				want = append(want, policy.Source{Name: filepath.Join(dir, path), Text: node})
			}
			got, err := policy.ReadDir(dir)
			if diff := cmp.Diff(want, got); diff != "" || (err != nil) != (want == nil) {
				t.Errorf("error %v\n%s", err, diff)
			}
		})
	}
	if _, err := policy.ReadDir(filepath.Join(t.TempDir(), "missing")); err == nil {
		t.Error("a missing folder was read")
	}
}
