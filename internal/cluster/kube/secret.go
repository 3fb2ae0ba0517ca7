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

// ErrNoValue says that the Secret or its key does not exist.
var ErrNoValue = errors.New("a Secret is missing")

// SecretValue reads one value of a Secret, without the space around it.
func SecretValue(ctx context.Context, reader client.Reader, namespace string, ref *api.SecretKey, defaultKey string) (string, error) {
	var secret corev1.Secret
	if err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, &secret); err != nil && !apierrors.IsNotFound(err) {
		return "", err
	}
	key := cmp.Or(ref.Key, defaultKey)
	value := strings.TrimSpace(string(secret.Data[key]))
	if value == "" {
		return "", fmt.Errorf("%w: create Secret %s/%s with the key %q", ErrNoValue, namespace, ref.Name, key)
	}
	return value, nil
}
