package files

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/engine/config"
)

// A Server is the Source that a configuration describes: its backends, in order.
type Server struct {
	Layers
	backends []backend // one for each layer
}

type backend struct {
	name string
	repo *Repo // nil for roots
}

// NewServer reads nothing yet. Without Run, each git remote is fetched once, when it is first needed.
func NewServer(cfg *config.Common, log *slog.Logger) (*Server, error) {
	s := &Server{}
	for i, name := range cfg.FileBackends {
		switch {
		case slices.Contains(cfg.FileBackends[:i], name):
		case name == "roots":
			s.add(NewRoots(cfg.FileRoots, cfg.FileRules), backend{name: name})
		default:
			for _, remote := range cfg.GitFS {
				repo, err := NewRepo(cfg, name, remote.GitRemote, log)
				if err != nil {
					return nil, fmt.Errorf("gitfs_remotes: %w", err)
				}
				s.add(&gitFS{repo: repo, settings: remote, rules: &cfg.FileRules}, backend{name, repo})
			}
		}
	}
	return s, nil
}

func (s *Server) add(layer Source, b backend) {
	s.Layers, s.backends = append(s.Layers, layer), append(s.backends, b)
}

// Only returns the server with just the named backends, or without those named with a leading dash.
func (s *Server) Only(names []string) (*Server, error) {
	var wanted, unwanted []string
	for _, given := range names {
		name, without := strings.CutPrefix(strings.TrimSpace(given), "-")
		switch name = config.FileBackend(name); {
		case name == "":
			return nil, fmt.Errorf("backend: got %q, want roots or gitfs", given)
		case without:
			unwanted = append(unwanted, name)
		default:
			wanted = append(wanted, name)
		}
	}
	some := &Server{}
	for i, b := range s.backends {
		if (wanted == nil || slices.Contains(wanted, b.name)) && !slices.Contains(unwanted, b.name) {
			some.add(s.Layers[i], b)
		}
	}
	return some, nil
}

// Backends returns the names of the backends that have something to serve, in order.
func (s *Server) Backends() (names []string) {
	for _, b := range s.backends {
		names = append(names, b.name)
	}
	return slices.Compact(names)
}

// Run keeps the git remotes up to date until ctx ends.
func (s *Server) Run(ctx context.Context) {
	_ = s.eachRepo(func(r *Repo) error { r.Run(ctx); return nil })
}

// Update fetches the git remotes now: those with the given names or URLs, or else all.
func (s *Server) Update(ctx context.Context, remotes ...string) error {
	named := func(r *Repo, name string) bool { return r != nil && (name == r.remote.Name || name == r.remote.URL) }
	for i, name := range remotes {
		if !slices.ContainsFunc(s.backends, func(b backend) bool { return named(b.repo, name) }) {
			return fmt.Errorf("remote %d of those given is neither the name nor the URL of a git remote", i+1)
		}
	}
	return s.eachRepo(func(r *Repo) error {
		if len(remotes) > 0 && !slices.ContainsFunc(remotes, func(name string) bool { return named(r, name) }) {
			return nil
		}
		return r.Fetch(ctx)
	})
}

// ClearCache replaces the copy of each git remote by a new one. One whose remote is away is kept.
func (s *Server) ClearCache(ctx context.Context) error {
	return s.eachRepo(func(r *Repo) error {
		return r.inTurn(ctx, nil, func() error { return r.fetch(ctx, true) })
	})
}

func (s *Server) eachRepo(do func(*Repo) error) error {
	failures := make([]error, len(s.backends))
	var all sync.WaitGroup
	for i, b := range s.backends {
		if b.repo != nil {
			all.Go(func() { failures[i] = do(b.repo) })
		}
	}
	all.Wait()
	return errors.Join(failures...)
}
