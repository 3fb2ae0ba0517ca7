package undo

import (
	"context"
	"errors"
	"slices"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/kube"
)

// oneNamespace may list Jobs only in the namespace that it names, and finds one there.
type oneNamespace struct {
	client.Reader
	name string
}

func (r oneNamespace) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	if (&client.ListOptions{}).ApplyOptions(options).Namespace != r.name {
		return apierrors.NewForbidden(batchv1.Resource("jobs"), "", errors.New("no"))
	}
	list.(*batchv1.JobList).Items = []batchv1.Job{{ObjectMeta: metav1.ObjectMeta{Namespace: r.name, Name: "listed"}}}
	return nil
}

func TestJobsGoesByTheRecordsWhereItMayNotList(t *testing.T) {
	upgrade := &api.NodeUpgrade{}
	upgrade.Status.Actions = []api.ActionStatus{
		{State: api.ActionSucceeded, Job: &api.JobReference{Namespace: "open", Name: "listed"}},
		{State: api.ActionSucceeded, Job: &api.JobReference{Namespace: "closed", Name: "done"}},
		{State: api.ActionRunning, Job: &api.JobReference{Namespace: "closed", Name: "running"}},
		{State: api.ActionRunning},
	}
	jobs, unlisted, err := Jobs(t.Context(), oneNamespace{name: "open"}, []*api.NodeUpgrade{upgrade}, "default")
	var keys []string
	for _, job := range jobs {
		keys = append(keys, kube.Key(job))
	}
	if err != nil || !slices.Equal(keys, []string{"closed/running", "open/listed"}) || !slices.Equal(unlisted, []string{"closed", "default"}) {
		t.Errorf("got Jobs %v, unlisted namespaces %v and error %v", keys, unlisted, err)
	}
}
