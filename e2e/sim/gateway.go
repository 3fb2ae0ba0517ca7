package sim

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Faults of a Gateway, beside any HTTP status.
const (
	Healthy = 0
	// Away drops every connection.
	Away = -1
)

// Gateway stands between a client and the API server, so that only that client meets a fault.
type Gateway struct {
	server *httptest.Server
	fault  atomic.Int32
	// Requests counts what was passed on, and Refused what was not.
	Requests, Refused atomic.Int64
	// Around, if set before the first request, wraps each one that is passed on.
	Around func(request *http.Request, pass func())
}

// NewGateway passes requests on with the client's own credentials.
func (c *Cluster) NewGateway() (*Gateway, error) {
	target, err := url.Parse(c.Config.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(c.Config))
	if err != nil {
		return nil, err
	}
	proxy := &httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) { request.SetURL(target) }, Transport: transport,
		FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
	}
	g := &Gateway{}
	g.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if fault := int(g.fault.Load()); fault != Healthy {
			g.Refused.Add(1)
			refuse(w, fault)
			return
		}
		g.Requests.Add(1)
		if pass := func() { proxy.ServeHTTP(w, request) }; g.Around != nil {
			g.Around(request, pass)
		} else {
			pass()
		}
	}))
	g.server.EnableHTTP2 = true
	g.server.Config.ErrorLog = proxy.ErrorLog
	g.server.StartTLS()
	return g, nil
}

func refuse(w http.ResponseWriter, fault int) {
	if fault == Away {
		panic(http.ErrAbortHandler)
	}
	if fault == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	status := apierrors.NewGenericServerResponse(fault, "", schema.GroupResource{}, "", "a planted fault", 0, false).Status()
	status.Kind, status.APIVersion = "Status", "v1"
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(fault)
	_ = json.NewEncoder(w).Encode(status)
}

// Set makes the gateway Healthy, Away, or answer every request with an HTTP status.
func (g *Gateway) Set(fault int32) {
	g.fault.Store(fault)
	if fault == Away {
		g.server.CloseClientConnections()
	}
}

// Reroute writes a copy of a kubeconfig that goes through the gateway, and returns its path.
func (g *Gateway) Reroute(kubeconfig string) (string, error) {
	config, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return "", err
	}
	for _, cluster := range config.Clusters {
		cluster.Server, cluster.CertificateAuthorityData, cluster.InsecureSkipTLSVerify = g.server.URL, nil, true
	}
	path := fmt.Sprintf("%s.via-%s", kubeconfig, g.server.Listener.Addr())
	return path, clientcmd.WriteToFile(*config, path)
}

// Close ends every connection.
func (g *Gateway) Close() {
	g.Set(Away)
	g.server.Close()
}
