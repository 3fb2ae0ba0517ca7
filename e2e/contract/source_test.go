package contract

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

const module = "github.com/noderoll/noderoll/"

// source is the type-checked code of the shipped programs. Tests ask it about values, never
// about the names of files, functions or constants, so that moving code does not fail them.
type source struct {
	types.Info
	files []*ast.File
	// packages holds noderoll's own, by import path.
	packages  map[string]*types.Package
	libraries types.Importer
	flow
}

var loadSource = sync.OnceValues(func() (*source, error) {
	list := exec.CommandContext(context.Background(), "go", "list", "-export", "-deps", "-json=ImportPath,Dir,GoFiles,Export", module+"cmd/...")
	list.Dir, list.Stderr = "../..", os.Stderr
	listing, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	positions, exports := token.NewFileSet(), map[string]string{}
	s := &source{
		Info:      types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}},
		packages:  map[string]*types.Package{},
		libraries: importer.ForCompiler(positions, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) }),
	}
	// go list prints each package after those that it imports.
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		var listed struct {
			ImportPath, Dir, Export string
			GoFiles                 []string
		}
		if err := decoder.Decode(&listed); err != nil {
			return nil, err
		}
		exports[listed.ImportPath] = listed.Export
		if !strings.HasPrefix(listed.ImportPath, module) {
			continue
		}
		var files []*ast.File
		for _, name := range listed.GoFiles {
			file, err := parser.ParseFile(positions, filepath.Join(listed.Dir, name), nil, parser.SkipObjectResolution)
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
		if s.packages[listed.ImportPath], err = (&types.Config{Importer: s}).Check(listed.ImportPath, positions, files, &s.Info); err != nil {
			return nil, err
		}
		s.files = append(s.files, files...)
	}
	s.traceFlow()
	return s, nil
})

func readSource(t *testing.T) *source {
	t.Helper()
	s, err := loadSource()
	must(t, err)
	return s
}

// Import implements types.Importer.
func (s *source) Import(path string) (*types.Package, error) {
	if own := s.packages[path]; own != nil {
		return own, nil
	}
	return s.libraries.Import(path)
}

// lookup returns an exported name of a package, or a field or method of it.
func (s *source) lookup(t *testing.T, path, name string, members ...string) types.Object {
	t.Helper()
	pkg, err := s.Import(path)
	must(t, err)
	found := pkg.Scope().Lookup(name)
	for _, member := range members {
		if found != nil {
			found, _, _ = types.LookupFieldOrMethod(found.Type(), true, pkg, member)
		}
	}
	if found == nil {
		t.Fatalf("%s has no %s %v", path, name, members)
	}
	return found
}

func parameter(function types.Object, index int) types.Object {
	return function.Type().(*types.Signature).Params().At(index)
}
