// Package webclient is the one HTTP client for the servers that a rollout names: those of gates, http actions, sinks and silences.
package webclient

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/kube"
)

// maxRetryAfter keeps a server from putting the next try off for ever.
const maxRetryAfter = 5 * time.Minute

// Secrets is where credentials are read: the jobs namespace.
type Secrets struct {
	Reader    client.Reader
	Namespace string
}

// Client follows no redirect: a login page that answers 200 is no success. It uses HTTP_PROXY, HTTPS_PROXY and NO_PROXY.
type Client struct {
	http   http.Client
	header http.Header
}

// NewClient reads the credentials anew, so that a rotated Secret counts at once. Either argument may be nil.
// An error that only a person can mend is a kube.ErrNoValue.
func (s Secrets) NewClient(ctx context.Context, token *api.SecretKey, settings *api.HTTPClient) (*Client, error) {
	c := &Client{header: http.Header{}}
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if token != nil {
		value, err := kube.SecretValue(ctx, s.Reader, s.Namespace, token, "token")
		if err != nil {
			return nil, err
		}
		c.header.Set("Authorization", "Bearer "+value)
	}
	if settings == nil {
		return c, nil
	}
	for name, value := range settings.Headers {
		c.header.Set(name, value)
	}
	if name := settings.BasicAuthSecret; name != "" {
		user, userErr := kube.SecretValue(ctx, s.Reader, s.Namespace, &api.SecretKey{Name: name}, "username")
		password, passwordErr := kube.SecretValue(ctx, s.Reader, s.Namespace, &api.SecretKey{Name: name}, "password")
		if err := errors.Join(userErr, passwordErr); err != nil {
			return nil, err
		}
		c.header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
	}
	if ref := settings.CASecretRef; ref != nil {
		pem, err := kube.SecretValue(ctx, s.Reader, s.Namespace, ref, "ca.crt")
		if err != nil {
			return nil, err
		}
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM([]byte(pem)) {
			return nil, fmt.Errorf("%w: Secret %s/%s holds no certificate as PEM", kube.ErrNoValue, s.Namespace, ref.Name)
		}
		// The client is not used for long, so it keeps no connection open.
		transport := http.DefaultTransport.(*http.Transport).Clone()
		transport.TLSClientConfig, transport.DisableKeepAlives = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, true
		c.http.Transport = transport
	}
	return c, nil
}

// Answer is a response whose body has been read, up to a limit.
type Answer struct {
	Code int
	Body []byte
	// Cut is set when the body was longer than the limit, or broke off.
	Cut bool
	// RetryAfter is how long the server asks to be left alone, or 0.
	RetryAfter time.Duration
}

// Status leaves out the server's own wording, which could be anything.
func (a Answer) Status() string { return fmt.Sprint(a.Code, " ", http.StatusText(a.Code)) }

// Do sends a request. Its error does not quote the URL, whose path may be a secret.
func (c *Client) Do(request *http.Request, bodyLimit int) (Answer, error) {
	for name, values := range c.header {
		request.Header[name] = values
	}
	response, err := c.http.Do(request)
	if quoting, quotes := errors.AsType[*url.Error](err); quotes {
		return Answer{}, quoting.Err
	}
	if err != nil {
		return Answer{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(bodyLimit)+1))
	return Answer{
		Code: response.StatusCode, Body: body[:min(len(body), bodyLimit)], Cut: err != nil || len(body) > bodyLimit,
		RetryAfter: retryAfter(response.Header.Get("Retry-After"), time.Now()),
	}, nil
}

// retryAfter reads either form of the header: seconds, or a date.
func retryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if at, err := http.ParseTime(header); err == nil {
		return min(max(at.Sub(now), 0), maxRetryAfter)
	}
	return 0
}

// Refusal is an answer that is no success.
type Refusal struct {
	Answer
	// Detail is the server's own explanation, if it is fit to be quoted.
	Detail string
}

func (r *Refusal) Error() string {
	if r.Detail == "" {
		return "it answered " + r.Status()
	}
	return "it answered " + r.Status() + ": " + r.Detail
}

// RetryAfter returns how long the server behind an error has asked to be left alone, or 0.
func RetryAfter(err error) time.Duration {
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		return refusal.RetryAfter
	}
	return 0
}
