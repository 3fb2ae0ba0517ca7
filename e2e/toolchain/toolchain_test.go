package toolchain

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

const fakeProgram = "#!/bin/sh\necho Kubernetes v1.34.3\n"

// releaseServer publishes fakeProgram's checksum for v1.34.3, and serves body.
func releaseServer(t *testing.T, body string) string {
	mux := http.NewServeMux()
	for _, program := range kubernetesPrograms {
		path := "/v1.34.3/bin/linux/" + runtime.GOARCH + "/" + program
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
		mux.HandleFunc(path+".sha256", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, "%x\n", sha256.Sum256([]byte(fakeProgram)))
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func TestReleaseGivesAUsableFolder(t *testing.T) {
	dir := t.TempDir()
	if err := fromRelease(t.Context(), releaseServer(t, fakeProgram), "v1.34.3", dir); err != nil {
		t.Fatal(err)
	}
	t.Setenv(EnvKubernetesDir, dir)
	if got, err := Kubernetes(t.Context(), "v1.34.3"); err != nil || got != dir {
		t.Errorf("Kubernetes(v1.34.3) = %q, %v; want %q", got, err, dir)
	}
	if _, err := Kubernetes(t.Context(), "v1.33.4"); err == nil {
		t.Error("a folder that holds another version was accepted")
	}
}

func TestReleaseRefusesACorruptDownload(t *testing.T) {
	err := fromRelease(t.Context(), releaseServer(t, "corrupt"), "v1.34.3", t.TempDir())
	if !errors.Is(err, errChecksum) {
		t.Errorf("got %v, want a checksum mismatch", err)
	}
}

func TestReleaseReportsAnUnknownVersion(t *testing.T) {
	if err := fromRelease(t.Context(), releaseServer(t, fakeProgram), "v1.99.0", t.TempDir()); err == nil {
		t.Error("a version that was never released was accepted")
	}
}

func TestCacheIsFilledOnceAndNeverByHalves(t *testing.T) {
	t.Setenv(EnvCache, t.TempDir())
	interrupted := errors.New("interrupted")
	if _, err := cached("tool", func(string) error { return interrupted }); !errors.Is(err, interrupted) {
		t.Fatalf("got %v, want the fill's error", err)
	}

	var fills atomic.Int32
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			dir, err := cached("tool", func(dir string) error {
				fills.Add(1)
				return os.WriteFile(filepath.Join(dir, "tool"), nil, 0o644)
			})
			if err != nil || !exists(filepath.Join(dir, "tool")) {
				t.Errorf("the tool is missing from %s: %v", dir, err)
			}
		})
	}
	callers.Wait()
	if fills.Load() != 1 {
		t.Errorf("filled %d times, want once", fills.Load())
	}
}
