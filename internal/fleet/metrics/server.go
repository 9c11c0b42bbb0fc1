package metrics

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sync/singleflight"
)

const (
	maxConnections = 128 // further ones wait, so that they cannot take the descriptors that minions need
	clientTimeout  = 10 * time.Second
)

// A Source is the daemon that a Server tells of.
type Source interface {
	// Live returns a fault that only a restart mends.
	Live() error
	// Ready returns why the daemon takes no work now.
	Ready() error
	Measure(*Page)
}

// A Server answers /metrics, /healthz and /readyz.
type Server struct {
	listener net.Listener
	http     *http.Server
	serving  sync.WaitGroup
	started  time.Time

	answers singleflight.Group // however many ask, each question is put to the source once at a time
	mu      sync.RWMutex       // held for reading while it is
	source  Source
}

// Listen starts a server with no source, which is live but not ready. So a daemon that takes long
// to open its store is not taken for dead.
func Listen(address string, log *slog.Logger) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	s := &Server{listener: listener, started: time.Now()}
	routes := http.NewServeMux()
	for path, ask := range map[string]func(Source) (string, error){"/metrics": s.scrape, "/healthz": live, "/readyz": ready} {
		routes.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { s.answer(w, path, ask) })
	}
	s.http = &http.Server{
		Handler: routes, ReadTimeout: clientTimeout, WriteTimeout: clientTimeout, MaxHeaderBytes: 8 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	s.serving.Go(func() {
		if err := s.http.Serve(netutil.LimitListener(listener, maxConnections)); !errors.Is(err, http.ErrServerClosed) {
			log.Error("metrics are no longer served", "error", err)
		}
	})
	log.Info("serving metrics", "address", listener.Addr().String())
	return s, nil
}

// Address returns where the server listens.
func (s *Server) Address() string { return s.listener.Addr().String() }

// Watch tells of a source until ctx ends, and returns when the source is no longer in use.
func (s *Server) Watch(ctx context.Context, source Source) {
	s.setSource(source)
	<-ctx.Done()
	s.setSource(nil)
}

func (s *Server) setSource(source Source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.source = source
}

// Close ends every connection.
func (s *Server) Close() {
	_ = s.http.Close()
	s.serving.Wait()
}

func (s *Server) answer(w http.ResponseWriter, path string, ask func(Source) (string, error)) {
	text, err, _ := s.answers.Do(path, func() (any, error) {
		s.mu.RLock()
		defer s.mu.RUnlock()
		return ask(s.source)
	})
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = io.WriteString(w, text.(string))
}

func (s *Server) scrape(source Source) (string, error) {
	var page Page
	if page.addProcess(s.started); source != nil {
		source.Measure(&page)
	}
	return page.String(), nil
}

func live(source Source) (string, error) { //nolint:unparam // It is a page, like the others.
	if source == nil {
		return "ok\n", nil
	}
	return "ok\n", source.Live()
}

func ready(source Source) (string, error) {
	if source == nil {
		return "", errors.New("starting or stopping")
	}
	return "ok\n", source.Ready()
}
