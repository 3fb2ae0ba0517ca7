package hosts

import (
	"context"
	"io"
	"log"
	"net/http"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// Registry speaks plain HTTP. The nodes pull from it under this name, and in place of registry.k8s.io and docker.io.
const Registry = Bridge + ":5000"

func newRegistry() http.Handler {
	return registry.New(registry.Logger(log.New(io.Discard, "", 0)))
}

// Push stores an image as Registry/reference, for a reference such as "noderoll:test".
func (c *Cluster) Push(ctx context.Context, reference string, image v1.Image) error {
	tag, err := name.NewTag(Registry+"/"+reference, name.Insecure)
	if err != nil {
		return err
	}
	return remote.Write(tag, image, remote.WithContext(ctx))
}
