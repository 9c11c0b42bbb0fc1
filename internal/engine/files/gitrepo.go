package files

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fetch"
)

const (
	branchPrefix, tagPrefix = "refs/heads/", "refs/tags/"

	retryPause = 2 * time.Second // before a reader tries a remote that has just failed
	staleWait  = 3 * time.Second // for a first fetch, while an earlier process's copy could serve
)

// A Repo is the local copy of one git remote. It is safe for concurrent use.
// The first read fetches it. After that, it serves the last good fetch.
type Repo struct {
	remote   config.GitRemote
	endpoint transport.Endpoint
	http     fetch.Options
	dir      string
	log      *slog.Logger

	turn     chan struct{} // held while fetching; it guards the next two
	failure  error
	failedAt time.Time

	current atomic.Pointer[snapshot] // nil before the first read or fetch
	folders memo[plumbing.Hash, gitFolder]
	blobs   memo[plumbing.Hash, []byte]
	infos   memo[plumbing.Hash, Info]
}

// A snapshot is the result of one fetch.
type snapshot struct {
	refs refs

	mu    sync.Mutex // go-git's store is not safe for concurrent use
	store *filesystem.Storage
}

// NewRepo prepares a remote, to be kept under cachedir/role. It touches neither disk nor network.
func NewRepo(cfg *config.Common, role string, remote config.GitRemote, log *slog.Logger) (*Repo, error) {
	r := &Repo{remote: remote, log: log, turn: make(chan struct{}, 1)}
	r.dir = filepath.Join(cfg.CacheDir, role, fmt.Sprintf("%x", sha256.Sum256([]byte(remote.URL+"\n"+remote.Name)))[:32])
	endpoint, err := transport.NewEndpoint(remote.URL)
	if err != nil || !slices.Contains([]string{"file", "git", "http", "https", "ssh"}, endpoint.Protocol) {
		return nil, fmt.Errorf("%s: want a file, https, http, ssh or git URL", r)
	}
	r.endpoint = *endpoint
	r.http, err = fetch.OptionsFrom(cfg.Opts)
	return r, err
}

// String names the remote, without credentials.
func (r *Repo) String() string {
	return "git remote " + cmp.Or(r.remote.Name, fetch.Redact(r.remote.URL))
}

// describe keeps only the text of an error: a missing key or pack must not pass for a missing file.
func (r *Repo) describe(what string, err error) error {
	text, _, _ := strings.Cut(fetch.Cause(err).Error(), "\n") // The rest is a server's error page.
	return fmt.Errorf("cannot %s %s: %s", what, r, strings.TrimRight(text, ": "))
}

func (r *Repo) newStore() *filesystem.Storage {
	return filesystem.NewStorageWithOptions(osfs.New(r.dir), cache.NewObjectLRU(8*cache.MiByte),
		filesystem.Options{LargeObjectThreshold: maxRemembered})
}

// Run fetches now and then at the remote's interval, until ctx ends.
func (r *Repo) Run(ctx context.Context) {
	for {
		_ = r.Fetch(ctx) // It is logged.
		select {
		case <-ctx.Done():
			return
		case <-time.After(r.remote.Interval):
		}
	}
}

// Fetch brings the copy up to date. If it fails, the last good content goes on being served.
func (r *Repo) Fetch(ctx context.Context) error {
	return r.inTurn(ctx, nil, func() error { return r.fetch(ctx, false) })
}

// inTurn calls do when no other fetch is running, or does nothing if impatient fires first.
func (r *Repo) inTurn(ctx context.Context, impatient <-chan time.Time, do func() error) error {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
		return do()
	case <-impatient:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *Repo) fetch(ctx context.Context, afresh bool) error {
	fetched, err := r.downloadWithin(ctx, afresh)
	if err == nil {
		r.failure = nil
		r.current.Store(&snapshot{refs: fetched, store: r.newStore()})
		return nil
	}
	if err = r.describe("fetch", err); ctx.Err() == nil {
		if r.failure == nil || r.failure.Error() != err.Error() {
			r.log.Error(err.Error())
		}
		r.failure, r.failedAt = err, time.Now()
	}
	return err
}

// replace fetches for a reader that cannot use old, unless another has done so, or has just failed to.
func (r *Repo) replace(ctx context.Context, old *snapshot, impatient <-chan time.Time) error {
	return r.inTurn(ctx, impatient, func() error {
		switch {
		case r.current.Load() != old:
			return nil
		case r.failure != nil && time.Since(r.failedAt) < retryPause:
			return r.failure
		}
		return r.fetch(ctx, old != nil)
	})
}

func (r *Repo) snapshot(ctx context.Context) (*snapshot, error) {
	if s := r.current.Load(); s != nil {
		return s, nil
	}
	var impatient <-chan time.Time
	saved := r.savedRefs()
	if saved != nil {
		impatient = time.After(staleWait)
	}
	if err := r.replace(ctx, nil, impatient); err != nil && (saved == nil || ctx.Err() != nil) {
		return nil, err
	}
	r.current.CompareAndSwap(nil, &snapshot{refs: saved, store: r.newStore()})
	return r.current.Load(), nil
}

// withStore calls read on the objects. If that fails, they have been deleted or damaged, so it
// fetches them again.
func (r *Repo) withStore(ctx context.Context, read func(*filesystem.Storage) error) error {
	for attempt := 1; ; attempt++ {
		s := r.current.Load()
		s.mu.Lock()
		err := read(s.store)
		s.mu.Unlock()
		if err == nil {
			return nil
		} else if attempt == 3 {
			return r.describe("read", err)
		}
		if err := r.replace(ctx, s, nil); err != nil {
			return err
		}
	}
}

// Refs returns the names of the branches and of the tags, sorted.
func (r *Repo) Refs(ctx context.Context) (branches, tags []string, err error) {
	s, err := r.snapshot(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, full := range slices.Sorted(maps.Keys(s.refs)) {
		if name, ok := strings.CutPrefix(full, branchPrefix); ok {
			branches = append(branches, name)
		} else {
			tags = append(tags, strings.TrimPrefix(full, tagPrefix))
		}
	}
	return branches, tags, nil
}

// resolve returns the object that a name stands for, trying the kinds branch, tag and sha in the given order.
func (s *snapshot) resolve(name string, kinds []string) (hash plumbing.Hash, ok bool) {
	for _, kind := range kinds {
		switch kind {
		case "branch":
			hash, ok = s.refs[branchPrefix+name]
		case "tag":
			hash, ok = s.refs[tagPrefix+name]
		default:
			hash, ok = s.commitNamed(name)
		}
		if ok {
			break
		}
	}
	return hash, ok
}

func isCommitID(name string) bool {
	return len(name) >= 7 && len(name) <= 40 && strings.Trim(name, "0123456789abcdef") == ""
}

// commitNamed finds the one commit whose id starts with the given digits.
func (s *snapshot) commitNamed(digits string) (plumbing.Hash, bool) {
	if !isCommitID(digits) {
		return plumbing.ZeroHash, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	start := plumbing.NewHash(digits[:len(digits)&^1])
	found := []plumbing.Hash{start}
	if len(digits) < 40 {
		found, _ = s.store.HashesWithPrefix(start[:len(digits)/2])
	}
	found = slices.DeleteFunc(found, func(hash plumbing.Hash) bool {
		_, err := s.store.EncodedObject(plumbing.CommitObject, hash)
		return err != nil || !strings.HasPrefix(hash.String(), digits)
	})
	if len(found) != 1 {
		return plumbing.ZeroHash, false
	}
	return found[0], true
}
