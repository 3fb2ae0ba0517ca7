package policy

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// These bound the reading of a folder, which may hold tests and fixtures beside the policy.
const (
	maxEntries   = 10_000
	maxTreeBytes = 32 << 20
)

// Source is one Rego file. Its Name appears in errors.
type Source struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// ReadDir reads the Rego in and below a folder, without tests. It follows links and
// skips names that start with a dot, so that a mounted ConfigMap is read exactly once.
func ReadDir(dir string) ([]Source, error) {
	sources, err := ReadTree(dir, func(name string) bool { return strings.HasSuffix(name, ".rego") && !IsTest(name) })
	if err != nil {
		return nil, fmt.Errorf("read policy: %w", err)
	}
	if len(sources) == 0 {
		return nil, fmt.Errorf("read policy: %s holds no .rego file, tests aside", dir)
	}
	return sources, nil
}

// IsTest reports whether a file's name marks it as tests, which are never part of a policy.
func IsTest(name string) bool { return strings.HasSuffix(name, "_test.rego") }

// ReadTree reads the files with a wanted name, wherever ReadDir would look.
func ReadTree(dir string, wanted func(name string) bool) ([]Source, error) {
	w := walk{root: dir, wanted: wanted}
	if err := w.folder(dir, nil); err != nil {
		return nil, err
	}
	return w.sources, nil
}

type walk struct {
	root           string
	wanted         func(name string) bool
	entries, bytes int
	sources        []Source
}

func (w *walk) folder(dir string, above []fs.FileInfo) error {
	self, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(above, func(outer fs.FileInfo) bool { return os.SameFile(outer, self) }) {
		return fmt.Errorf("%s leads back to a folder that holds it; remove the link", dir)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if w.entries += len(entries); w.entries > maxEntries {
		return fmt.Errorf("%s is past the limit of %d files and folders; give the policy a folder of its own", w.root, maxEntries)
	}
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		switch {
		case strings.HasPrefix(name, "."):
		case isDir(path):
			err = w.folder(path, append(above, self))
		case w.wanted(name):
			err = w.file(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) file(path string) error {
	// Opening a named pipe would wait for ever.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is no regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, int64(maxTreeBytes-w.bytes+1)))
	if err != nil {
		return err
	}
	if w.bytes += len(text); w.bytes > maxTreeBytes {
		return fmt.Errorf("%s takes the folder past the limit of %d MiB", path, maxTreeBytes>>20)
	}
	w.sources = append(w.sources, Source{Name: path, Text: string(text)})
	return nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
