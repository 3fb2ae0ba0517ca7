package e2e

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderoll/noderoll/e2e/sim"
)

// Sink is a server that keeps what is posted to it.
type Sink struct {
	*httptest.Server
	h *Harness

	mu sync.Mutex
	// answer may refuse a request by returning a status. It gets the number of refusals so far.
	answer  func(request *http.Request, body string, refused int) int
	refused int
	taken   []string
}

// NewSink starts one. With tls, its CA is in the Secret "sink-ca".
func (h *Harness) NewSink(tls bool, answer func(request *http.Request, body string, refused int) int) *Sink {
	s := &Sink{h: h, answer: answer}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	h.t.Cleanup(s.Close)
	if !tls {
		s.Start()
		return s
	}
	s.StartTLS()
	h.JobsSecret("sink-ca", map[string]string{"ca.crt": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))})
	return s
}

func (s *Sink) serve(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.answer != nil {
		if status := s.answer(request, string(body), s.refused); status != 0 {
			s.refused++
			w.Header().Set("Retry-After", "1")
			http.Error(w, "no such hook: "+request.URL.String(), status)
			return
		}
	}
	s.taken = append(s.taken, string(body))
}

// Count returns how many of the bodies that were taken hold all the texts.
func (s *Sink) Count(texts ...string) (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, body := range s.taken {
		if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(body, text) }) {
			count++
		}
	}
	return count
}

func (s *Sink) Wait(texts ...string) {
	s.h.t.Helper()
	s.h.Until("a sink has taken "+strings.Join(texts, " + "), func() bool { return s.Count(texts...) > 0 })
}

// JobsSecret creates a Secret in the jobs namespace, which must exist.
func (h *Harness) JobsSecret(name string, data map[string]string) {
	h.Create(sim.Objects{&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: JobsNamespace, Name: name}, StringData: data}})
}
