package timeline

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Handler serves the live page, and the latest snapshot to it.
func Handler(latest func() Snapshot) http.Handler {
	rules := policy("'self'")
	live := page(rules, "null")
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", rules+"; frame-ancestors 'none'")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		switch {
		case !local(request.Host):
			http.Error(w, "Open this page as localhost or 127.0.0.1.", http.StatusForbidden)
		case request.Method != http.MethodGet:
			header.Set("Allow", http.MethodGet)
			http.Error(w, "This page is read-only.", http.StatusMethodNotAllowed)
		case request.URL.Path == "/":
			header.Set("Content-Type", "text/html; charset=utf-8")
			_, _ = io.WriteString(w, live)
		case request.URL.Path == "/view":
			header.Set("Content-Type", "application/json")
			opened := request.URL.Query().Get("open")
			_ = json.NewEncoder(w).Encode(latest().view(func(key string) bool { return key == opened }))
		default:
			http.NotFound(w, request)
		}
	})
}

// local accepts only a loopback Host header, which stops DNS rebinding. Any port will do, since a tunnel may change it.
func local(host string) bool {
	name := strings.ToLower((&url.URL{Host: host}).Hostname())
	return slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, name)
}
