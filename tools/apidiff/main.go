// Command apidiff fails if code that compiled against one tree's exported packages may not compile against another's.
//
//	apidiff OLD-DIR NEW-DIR
package main

import (
	"errors"
	"fmt"
	"go/types"
	"os"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "apidiff:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 2 {
		return errors.New("usage: apidiff OLD-DIR NEW-DIR")
	}
	changes, err := incompatibleChanges(args[0], args[1], moves)
	if err != nil || len(changes) == 0 {
		return err
	}
	return fmt.Errorf("these changes break code that was written against the release:\n  %s\n"+
		"Keep the old names and signatures. If an internal package has only moved, add it to tools/apidiff/moves.go",
		strings.Join(changes, "\n  "))
}

func incompatibleChanges(oldDir, newDir string, moves map[string]string) ([]string, error) {
	before, err := loadExported(oldDir)
	if err != nil {
		return nil, err
	}
	after, err := loadExported(newDir)
	if err != nil {
		return nil, err
	}
	applyMoves(before, moves)

	var changes []string
	for _, change := range apidiff.ModuleChanges(before, after).Changes {
		if !change.Compatible {
			changes = append(changes, strings.ReplaceAll(change.Message, before.Path+"/", ""))
		}
	}
	return changes, nil
}

// loadExported returns the packages of the module in dir that another module can import.
func loadExported(dir string) (*apidiff.Module, error) {
	loaded, err := packages.Load(&packages.Config{
		Dir: dir, Env: append(os.Environ(), "GOWORK=off"),
		Mode: packages.NeedName | packages.NeedFiles | packages.NeedTypes | packages.NeedModule,
	}, "./...")
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", dir, err)
	}
	module := &apidiff.Module{}
	for _, pkg := range loaded {
		if len(pkg.Errors) > 0 {
			return nil, fmt.Errorf("load %s: %w", dir, pkg.Errors[0])
		}
		// A folder of nothing but tests has no Go files.
		if pkg.Name != "main" && len(pkg.GoFiles) > 0 && !isInternal(pkg.PkgPath) {
			module.Path, module.Packages = pkg.Module.Path, append(module.Packages, pkg.Types)
		}
	}
	if len(module.Packages) == 0 {
		return nil, fmt.Errorf("%s has no exported package", dir)
	}
	return module, nil
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

// applyMoves gives each moved internal package its new path, because apidiff knows
// another package's type only by that path and the type's name.
func applyMoves(module *apidiff.Module, moves map[string]string) {
	seen := map[*types.Package]bool{}
	var visit func(imports []*types.Package)
	visit = func(imports []*types.Package) {
		for _, pkg := range imports {
			if seen[pkg] {
				continue
			}
			seen[pkg] = true
			visit(pkg.Imports())
			to, moved := moves[strings.TrimPrefix(pkg.Path(), module.Path+"/")]
			if moved && isInternal(pkg.Path()) {
				// Overwritten, since go/types cannot set a path and every type points at this value.
				*pkg = *types.NewPackage(module.Path+"/"+to, pkg.Name())
			}
		}
	}
	visit(module.Packages)
}
