// Package kube holds what every part of noderoll needs to talk to Kubernetes and to read its objects.
package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/wake"
)

// userAgent is also the field manager that the API server records for noderoll's writes.
const userAgent = "noderoll"

// Scheme knows every kind that noderoll touches.
var Scheme = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(
		api.AddToScheme, admissionv1.AddToScheme, apiextensionsv1.AddToScheme, appsv1.AddToScheme,
		authenticationv1.AddToScheme, authorizationv1.AddToScheme, autoscalingv1.AddToScheme, autoscalingv2.AddToScheme,
		batchv1.AddToScheme, coordinationv1.AddToScheme, corev1.AddToScheme, discoveryv1.AddToScheme,
		policyv1.AddToScheme, storagev1.AddToScheme,
	)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
}()

// Load finds a cluster as kubectl does, or else as a pod does. It also returns the context's name.
func Load(kubeconfig, contextName string) (*rest.Config, string, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: contextName})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("no cluster is configured: pass --kubeconfig, or set KUBECONFIG")
	}
	if err != nil {
		return nil, "", fmt.Errorf("kubeconfig: %w", err)
	}
	if raw, err := loader.RawConfig(); err == nil && contextName == "" {
		contextName = raw.CurrentContext
	}
	// The API server's own fairness sets the pace; a limit here would make one node wait for another's requests.
	config.QPS = -1
	config.UserAgent = userAgent
	config.WarningHandler = rest.NoWarnings{}
	return config, contextName, nil
}

// Client reads from and writes to the API server itself, never a cache.
type Client struct {
	client.Client
	// Clientset serves what the other cannot: logs, and evictions without hidden retries.
	Clientset kubernetes.Interface
	// untimed is for watches, which must outlast the timeout of a request.
	untimed kubernetes.Interface
}

// WatchPods watches until ctx ends.
func (c Client) WatchPods(ctx context.Context, namespace string, options metav1.ListOptions) (watch.Interface, error) {
	return c.untimed.CoreV1().Pods(namespace).Watch(ctx, options)
}

// NewClient returns a Client whose requests give up after a while. It makes no request yet.
func NewClient(config *rest.Config) (Client, error) {
	untimed, err := kubernetes.NewForConfig(config)
	if err != nil {
		return Client{}, err
	}
	config = rest.CopyConfig(config)
	config.Timeout = 45 * time.Second
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return Client{}, err
	}
	typed, err := client.New(config, client.Options{Scheme: Scheme, HTTPClient: httpClient})
	if err != nil {
		return Client{}, err
	}
	clientset, err := kubernetes.NewForConfigAndClient(config, httpClient)
	return Client{Client: typed, Clientset: clientset, untimed: untimed}, err
}

// Transient reports whether the same request may work later. That includes 401 and 403,
// which an API server answers for a moment after it starts.
func Transient(err error) bool {
	return err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) &&
		!apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err) && !apierrors.IsRequestEntityTooLargeError(err)
}

// Persist repeats a request until it has a final answer or ctx ends.
func Persist(ctx context.Context, onError func(error), request func() error) error {
	for failures := 0; ; failures++ {
		err := request()
		if !Transient(err) || ctx.Err() != nil {
			return err
		}
		onError(err)
		if err := wake.Sleep(ctx, nil, wake.Backoff(failures, 3*time.Second)); err != nil {
			return err
		}
	}
}
