package gate

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	prometheus "github.com/prometheus/client_golang/api"
	queries "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/text/prose"
)

const (
	queryTimeout = 8 * time.Second
	// answerLimit is in bytes. A longer answer has results, and so holds either way.
	answerLimit = 4 << 20
)

// transport sends the token, and bounds the answer.
type transport struct{ token string }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.token != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+t.token)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, answerLimit)
	}
	return response, err
}

// query returns a description of the query's result, which is "" when there is none.
// It leaves out the sample values: they change with each poll, and every waiting record would be rewritten to show them.
func (k *Keeper) query(ctx context.Context, key queryKey) (result string, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var via transport
	if key.secret.Name != "" {
		via.token, err = kube.BearerToken(ctx, k.secrets, k.namespace, &key.secret)
		if err != nil {
			return "", err
		}
	}
	server, err := prometheus.NewClient(prometheus.Config{Address: key.url, Client: &http.Client{
		Transport:     via,
		CheckRedirect: func(*http.Request, []*http.Request) error { return errors.New("redirects are not followed") },
	}})
	if err != nil {
		return "", err
	}
	value, warnings, _, err := queries.NewAPI(server).Query(ctx, key.query, time.Time{})
	if err != nil {
		return "", err
	}
	vector, isVector := value.(model.Vector)
	switch {
	case !isVector:
		return "", errors.New("the query must give an instant vector, such as up == 0")
	case len(vector) == 0 && len(warnings) > 0:
		// This is how a querier says that some of its stores did not answer.
		return "", fmt.Errorf("the answer may be partial: %s", warnings[0])
	case len(vector) == 0:
		return "", nil
	}
	slices.SortFunc(vector, func(a, b *model.Sample) int { return strings.Compare(a.Metric.String(), b.Metric.String()) })
	return prose.Head(prose.Line(vector[0].Metric.String()), 300), nil
}
