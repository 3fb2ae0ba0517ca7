package hosts

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Busybox is a stock image that every node can pull. It holds busybox and nothing else.
const Busybox = "busybox:1.37"

// pause also answers -v, which is how kubeadm checks that a cluster can run a Job.
const pause = "#!/bin/sh\n[ \"$1\" = -v ] || exec sleep inf\n"

// contents is the one layer of an image. Each map is keyed by a path in the image.
type contents struct {
	copies, scripts, links map[string]string
	entrypoint             []string
}

// pushStockImages builds every image that kubeadm asks for, at every version.
func (c *Cluster) pushStockImages(ctx context.Context) error {
	p := c.plan.Parts
	program := func(path string) contents {
		// The programs from conda-forge use no library, but are position-independent and so need the loader.
		return contents{copies: map[string]string{
			"bin/" + filepath.Base(path): path,
			"lib64/ld-linux-x86-64.so.2": filepath.Join(p.Root, "usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2"),
		}}
	}
	busybox := contents{copies: map[string]string{"bin/busybox": filepath.Join(p.Root, "bin/busybox")}, links: map[string]string{}}
	applets, err := command(ctx, "", busybox.copies["bin/busybox"], "--list")
	if err != nil {
		return err
	}
	for applet := range strings.FieldsSeq(applets) {
		if applet != "busybox" {
			busybox.links["bin/"+applet] = "busybox"
		}
	}
	sandbox := busybox
	sandbox.scripts, sandbox.entrypoint = map[string]string{"pause": pause}, []string{"/pause"}

	images := map[string]contents{
		"library/" + Busybox:      busybox,
		"pause:3.10 pause:3.10.1": sandbox,
		"etcd:3.5.15-0 etcd:3.5.16-0 etcd:3.5.21-0 etcd:3.6.5-0": program(p.Etcd),
		"coredns:test": program(filepath.Join(p.CoreDNS, "coredns")),
	}
	for version, dir := range p.Kubernetes {
		for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
			images[name+":"+version] = program(filepath.Join(dir, name))
		}
	}
	for references, contents := range images {
		image, err := contents.image()
		if err != nil {
			return err
		}
		for reference := range strings.FieldsSeq(references) {
			if err := c.Push(ctx, reference, image); err != nil {
				return err
			}
		}
	}
	return nil
}

// image leaves its layer uncompressed, since cores are scarcer here than memory.
func (c contents) image() (v1.Image, error) {
	layer, err := c.archive()
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		Architecture: "amd64", OS: "linux", RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Env: []string{"PATH=/bin"}, Entrypoint: c.entrypoint},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, static.NewLayer(layer, types.OCIUncompressedLayer))
}

func (c contents) archive() ([]byte, error) {
	var layer bytes.Buffer
	var problems []error
	archive := tar.NewWriter(&layer)
	add := func(header tar.Header, content []byte) {
		header.Mode, header.Size = 0o755, int64(len(content))
		problems = append(problems, archive.WriteHeader(&header))
		_, err := archive.Write(content)
		problems = append(problems, err)
	}
	for path, source := range c.copies {
		content, err := os.ReadFile(source)
		problems = append(problems, err)
		add(tar.Header{Name: path}, content)
	}
	for path, script := range c.scripts {
		add(tar.Header{Name: path}, []byte(script))
	}
	for path, target := range c.links {
		add(tar.Header{Name: path, Typeflag: tar.TypeSymlink, Linkname: target}, nil)
	}
	problems = append(problems, archive.Close())
	return layer.Bytes(), errors.Join(problems...)
}
