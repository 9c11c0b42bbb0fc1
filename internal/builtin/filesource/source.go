// Package filesource finds, checks and renders what a state names as its source.
package filesource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/cp"
	"github.com/brine-fleet/brine/internal/engine/fetch"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Source is a file on the file server, on the web or on the minion.
type Source struct {
	URL      string // salt://, http://, https://, file:// or an absolute path
	Saltenv  string // by default that of the running state
	Hash     string // source_hash: a hash, TYPE=HASH, or the URL of a file of hashes
	HashName string // source_hash_name: the entry to look for in that file
	Target   string // the file being managed, whose name is looked for there too

	SkipVerify bool // heed no hash; without ETag, take any cached copy from the web, however old
	Unverified bool // do not check the certificate of an HTTPS host
	ETag       bool // without a hash, ask a web server whether the cached copy is current
}

// Choose returns s with the URL that a state's source argument gives. Of a list, that is the first
// that exists; an item may be a map from a URL to its own hash.
func (s Source) Choose(ctx context.Context, env fn.Env, source data.Value) (Source, error) {
	candidates, isList := data.Items(source)
	if !isList {
		url, isText := source.(string)
		if !isText {
			return s, fmt.Errorf("source: got %s, want a URL or a list of them", data.TypeName(source))
		}
		s.URL = url
		return s, nil
	}
	for _, candidate := range candidates {
		next := s
		switch candidate := candidate.(type) {
		case string:
			next.URL = candidate
		case *data.Map:
			if candidate.Len() != 1 {
				continue
			}
			url, hash := candidate.Entry(0)
			if next.URL = data.Str(url); data.Truthy(hash) {
				next.Hash = data.Str(hash)
			}
		}
		// A master that cannot be asked is an error: the next in the list would be the wrong file.
		if found, err := next.exists(ctx, env); found || err != nil {
			return next, err
		}
	}
	return s, errors.New("none of the specified sources were found")
}

func (s Source) exists(ctx context.Context, env fn.Env) (bool, error) {
	if saltenv, name, served := s.Served(ctx); served {
		_, err := env.Files().Stat(ctx, saltenv, name)
		if !errors.Is(err, fs.ErrNotExist) {
			return err == nil, err
		}
		listing, err := env.Files().List(ctx, saltenv, name)
		if errors.Is(err, fs.ErrNotExist) {
			return false, nil
		}
		return len(listing.Files)+len(listing.Dirs) > 0, err
	}
	if name, local := s.Local(); local {
		_, err := os.Stat(name)
		return err == nil, nil
	}
	if !s.IsWeb() {
		return false, nil
	}
	options, err := fetch.OptionsFrom(env.Opts())
	if err != nil {
		return false, err
	}
	response, err := fetch.Do(ctx, options, fetch.Request{Method: http.MethodHead, URL: s.URL, Unverified: s.Unverified})
	if err != nil { // A mirror that is away is what a list is for.
		return false, ctx.Err()
	}
	return response.StatusCode/100 == 2, response.Body.Close()
}

// Served returns the environment and path of a salt:// source.
func (s Source) Served(ctx context.Context) (saltenv, name string, ok bool) {
	saltenv, name, ok = files.ParseURL(s.URL, s.saltenv(ctx))
	return saltenv, strings.TrimLeft(name, "/"), ok
}

// Local returns the path of a source on the minion.
func (s Source) Local() (name string, ok bool) {
	name = strings.TrimPrefix(s.URL, "file://")
	return name, filepath.IsAbs(name)
}

// IsWeb reports whether the source is an HTTP or HTTPS URL.
func (s Source) IsWeb() bool { return cp.IsHTTP(s.URL) }

// String returns the URL without credentials.
func (s Source) String() string {
	if s.IsWeb() || strings.Contains(s.URL, "@") {
		return fetch.Redact(s.URL)
	}
	return s.URL
}

func (s Source) saltenv(ctx context.Context) string {
	return cmp.Or(s.Saltenv, state.Current(ctx).Saltenv)
}

func (s Source) download(ctx context.Context) cp.Download {
	return cp.Download{URL: s.URL, Saltenv: s.saltenv(ctx), Unverified: s.Unverified, ETag: s.ETag}
}

// A MissingError is fs.ErrNotExist for a source.
type MissingError struct {
	Source  Source
	Saltenv string // empty unless it is a salt:// one
}

func (e *MissingError) Error() string {
	if e.Saltenv == "" {
		return fmt.Sprintf("Local file source %s does not exist", strings.TrimPrefix(e.Source.URL, "file://"))
	}
	return fmt.Sprintf("Source file %s not found in saltenv '%s'", e.Source, e.Saltenv)
}

func (e *MissingError) Unwrap() error { return fs.ErrNotExist }

// Explained names the source in the error for a missing one.
func (s Source) Explained(ctx context.Context, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	missing := &MissingError{Source: s}
	if saltenv, _, served := s.Served(ctx); served {
		missing.Saltenv = saltenv
	}
	return missing
}
