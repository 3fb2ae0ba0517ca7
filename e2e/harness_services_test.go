package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/noderoll/noderoll/e2e/process"
	"github.com/noderoll/noderoll/e2e/sim"
	"github.com/noderoll/noderoll/e2e/toolchain"
)

const (
	SystemNamespace = "noderoll-system"
	JobsNamespace   = "noderoll-jobs"
)

// Services is noderoll as five separate processes.
type Services struct {
	NATSURL                                      string
	NATS, Planner, Hookrunner, Drainer, Upgrader *Server
}

// Server is a process that can be stopped and started again at the same address.
// It is killed when the test ends.
type Server struct {
	*process.Process
	Name string

	h         *Harness
	address   string
	readyPath string
	command   func() *exec.Cmd
}

// StartServices installs noderoll and waits until all of it is ready. Every
// service gets the flags.
func (h *Harness) StartServices(flags ...string) *Services {
	h.t.Helper()
	h.Install()
	s := &Services{}
	s.NATS, s.NATSURL = h.StartNATS()
	s.Planner = h.StartService("planner", s.NATSURL, flags...)
	s.Hookrunner = h.StartService("hookrunner", s.NATSURL, flags...)
	s.Drainer = h.StartService("drainer", s.NATSURL, flags...)
	s.Upgrader = h.StartService("upgrader", s.NATSURL, flags...)
	for _, service := range s.All() {
		service.WaitReady()
	}
	return s
}

// All returns the four services.
func (s *Services) All() []*Server {
	return []*Server{s.Planner, s.Hookrunner, s.Drainer, s.Upgrader}
}

// Install creates the CRDs and namespaces, which the services never do.
func (h *Harness) Install() {
	h.t.Helper()
	h.Must(h.Add(h.Context(), sim.Namespace(SystemNamespace), sim.Namespace(JobsNamespace)))
	h.Must(h.InstallCRDs(h.Context()))
}

// StartNATS starts a ready JetStream server, which stores in h.Dir/jetstream.
func (h *Harness) StartNATS() (server *Server, url string) {
	h.t.Helper()
	path, err := toolchain.Tool(h.t.Context(), "nats-server")
	h.Must(err)
	clients, monitor := h.reservePort(), h.reservePort()
	server = &Server{Name: "nats-server", h: h, address: monitor.Address(), readyPath: "/healthz", command: func() *exec.Cmd {
		return exec.Command(path, "--addr=127.0.0.1", "--port="+clients.Number(), "--http_port="+monitor.Number(), "--jetstream", "--store_dir="+h.Dir)
	}}
	server.Start()
	return server, "nats://" + clients.Address()
}

// StartService starts one replica, such as a standby, and does not wait for it.
func (h *Harness) StartService(name, natsURL string, flags ...string) *Server {
	h.t.Helper()
	health := h.reservePort()
	args := append([]string{"--kubeconfig=" + h.Kubeconfig, "--nats-url=" + natsURL, "--health-address=" + health.Address()}, flags...)
	server := &Server{Name: name, h: h, address: health.Address(), readyPath: "/readyz", command: func() *exec.Cmd {
		return h.command("noderoll-"+name, args...)
	}}
	server.launch()
	return server
}

func (h *Harness) reservePort() *process.Port {
	h.t.Helper()
	port, err := process.ReservePort()
	h.Must(err)
	h.t.Cleanup(port.Release)
	return port
}

func (s *Server) launch() {
	s.h.t.Helper()
	started, err := process.StartLogged(s.command(), s.logFile())
	s.h.Must(err)
	s.h.t.Cleanup(started.Kill)
	s.Process = started
}

// Start follows Kill or Stop, and waits until the server is ready.
func (s *Server) Start() {
	s.h.t.Helper()
	s.launch()
	s.WaitReady()
}

// Stop sends SIGTERM and returns the exit code.
func (s *Server) Stop() int {
	s.h.t.Helper()
	s.Signal(syscall.SIGTERM)
	code, err := s.Wait(s.h.Context())
	if err != nil {
		s.h.t.Fatalf("%s still runs %s after SIGTERM", s.Name, s.h.Patience)
	}
	return code
}

func (s *Server) WaitReady() {
	s.h.t.Helper()
	s.h.Eventually(s.Name+" is ready", func() error {
		s.h.Must(s.Err())
		_, err := s.Get(s.readyPath)
		return err
	})
}

// Get fetches a path from the health address. Any status but 200 is an error.
func (s *Server) Get(path string) (string, error) {
	response, err := (&http.Client{Timeout: 10 * time.Second}).Get("http://" + s.address + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", path, response.Status, body)
	}
	return string(body), err
}

// Metric sums the samples of one metric whose labels contain every text, such as
// `via="Event"`. found tells a metric that is zero from one that is misspelt.
func (s *Server) Metric(name string, labels ...string) (sum float64, found bool) {
	s.h.t.Helper()
	page, err := s.Get("/metrics")
	s.h.Must(err)
	for line := range strings.Lines(page) {
		matches := strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ")
		for _, label := range labels {
			matches = matches && strings.Contains(line, label)
		}
		if matches {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
			s.h.Must(err)
			sum, found = sum+value, true
		}
	}
	return sum, found
}

// Log returns the output of every start so far.
func (s *Server) Log() string { return s.h.read(s.logFile()) }

func (s *Server) logFile() string { return filepath.Join(s.h.logs, s.Name+"@"+s.address) }

// WaitLeading waits until every service holds its Lease and works.
func (s *Services) WaitLeading() {
	for _, service := range s.All() {
		service.h.Until(service.Name+" leads", func() bool {
			leads, _ := service.Metric("noderoll_leader")
			return leads == 1
		})
	}
}
