package api

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/brine-fleet/brine/internal/engine/config"
)

const (
	maxHeaderBytes = 32 << 10
	idleTimeout    = 2 * time.Minute
	stopGrace      = 5 * time.Second
)

// Listen opens the configured port, with TLS unless that is disabled.
func Listen(cfg *config.API, log *slog.Logger) (net.Listener, error) {
	keys := &certificate{cfg: cfg, log: log}
	if !cfg.DisableSSL {
		if err := keys.load(); err != nil {
			return nil, err
		}
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(cfg.Host, strconv.Itoa(cfg.Port)))
	if err != nil {
		return nil, err
	}
	if listener = netutil.LimitListener(listener, cfg.MaxConnections); cfg.DisableSSL {
		return listener, nil
	}
	return tls.NewListener(listener, &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: keys.current}), nil
}

// Serve answers requests until ctx ends. Then it stops waiting for jobs, and lets replies say so.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: s, BaseContext: func(net.Listener) context.Context { return ctx },
		MaxHeaderBytes: maxHeaderBytes, ReadTimeout: s.cfg.ClientTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelDebug), // Mostly strangers' failed handshakes.
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // Only stalled clients are left.
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// A certificate follows its files, so that renewing it needs no restart.
type certificate struct {
	cfg *config.API
	log *slog.Logger

	mu    sync.Mutex
	stamp config.Stamp
	pair  *tls.Certificate
}

func (c *certificate) load() error {
	paths := []string{c.cfg.SSLKey, c.cfg.SSLCrt}
	if c.cfg.SSLChain != "" {
		paths = append(paths, c.cfg.SSLChain)
	}
	c.stamp = config.StampOf(paths...)
	var all []byte // Each side of X509KeyPair skips the blocks that are the other's.
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("cannot read the certificate or its key: %w", err)
		}
		all = append(append(all, text...), '\n')
	}
	pair, err := tls.X509KeyPair(all, all)
	if err != nil {
		return fmt.Errorf("%s and %s are not a certificate and its key: %w", c.cfg.SSLCrt, c.cfg.SSLKey, err)
	}
	c.pair = &pair
	return nil
}

func (c *certificate) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stamp.Changed() {
		if err := c.load(); err != nil {
			c.log.Warn("keeping the earlier certificate", "error", err)
		}
	}
	return c.pair, nil
}
