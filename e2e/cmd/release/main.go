// Command release is `make image` and `make dist`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/noderoll/noderoll/e2e/release"
)

var (
	version    = flag.String("version", "0.0.0-dev", "the image's tag, the chart's version, and what the programs report")
	targets    = flag.String("platforms", "", "such as linux/amd64,linux/arm64")
	repository = flag.String("push", "", "repository to push the image to, with the credentials of `docker login`")
	out        = flag.String("out", "dist", "folder to write to")
)

func main() {
	flag.Parse()
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	platforms, err := release.ParsePlatforms(*targets)
	if err != nil {
		return err
	}
	switch {
	case flag.Arg(0) == "dist":
		paths, err := release.Dist(ctx, *version, *out, platforms)
		if err == nil {
			fmt.Println(strings.Join(paths, "\n"))
		}
		return err
	case flag.Arg(0) != "image":
		return errors.New("the last argument is image or dist")
	case *repository == "":
		return save(ctx, platforms)
	}
	return push(ctx, platforms)
}

func save(ctx context.Context, platforms []release.Platform) error {
	index, err := release.Index(ctx, *version, platforms)
	if err != nil {
		return err
	}
	dir := filepath.Join(*out, "image")
	if _, err := layout.Write(dir, index); err != nil {
		return err
	}
	fmt.Printf("Wrote an OCI layout to %s. To push it, add IMAGE=REPOSITORY.\n", dir)
	return nil
}

func push(ctx context.Context, platforms []release.Platform) error {
	tag, err := name.NewTag(*repository+":"+*version, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("IMAGE is a repository with its registry and no tag, such as registry.example.com/noderoll: %w", err)
	}
	index, err := release.Index(ctx, *version, platforms)
	if err != nil {
		return err
	}
	if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return err
	}
	digest, err := index.Digest()
	if err == nil {
		fmt.Printf("Pushed %s@%s\n", tag, digest)
	}
	return err
}
