package main

import (
	"io"
	"log"
	"net/http/httptest"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/noderoll/noderoll/e2e/release"
)

func TestThePushedImageIsFoundByItsPlatform(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	*repository, *version = server.Listener.Addr().String()+"/noderoll", "1.2.3"
	if err := push(t.Context(), []release.Platform{{OS: "linux", Arch: runtime.GOARCH}}); err != nil {
		t.Fatal(err)
	}
	tag, err := name.NewTag(*repository + ":1.2.3")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH})); err != nil {
		t.Fatal(err)
	}
}

func TestTheArchivesHoldAWorkingCLIAndTheCRDs(t *testing.T) {
	dir := t.TempDir()
	if _, err := release.Dist(t.Context(), "1.2.3", dir, []release.Platform{{OS: runtime.GOOS, Arch: runtime.GOARCH}}); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("sh", "-ec", "sha256sum -c SHA256SUMS; tar xzf noderoll_1.2.3_*.tar.gz; ./noderoll --help; tar tzf noderoll-1.2.3.tgz")
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "noderoll.io_noderollouts.yaml") {
		t.Errorf("%v\n%s", err, out)
	}
	if out, err := exec.Command(dir+"/noderoll", "version").Output(); err != nil || !strings.HasPrefix(string(out), "noderoll 1.2.3 (") {
		t.Errorf("the CLI of release 1.2.3 reports %q: %v", out, err)
	}
}
