package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
)

// ErrNoToken says that the Secret or its key does not exist.
var ErrNoToken = errors.New("no token")

// BearerToken reads a token from a Secret.
func BearerToken(ctx context.Context, reader client.Reader, namespace string, ref *api.SecretKey) (string, error) {
	var secret corev1.Secret
	if err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, &secret); err != nil && !apierrors.IsNotFound(err) {
		return "", err
	}
	key := cmp.Or(ref.Key, "token")
	token := strings.TrimSpace(string(secret.Data[key]))
	if token == "" {
		return "", fmt.Errorf("%w: create Secret %s/%s with the key %q", ErrNoToken, namespace, ref.Name, key)
	}
	return token, nil
}
