package cp

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fetch"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/digest"
)

// A Download is one file to fetch.
type Download struct {
	URL        string // salt://, http://, https://, file:// or an absolute path
	Saltenv    string // "" for the minion's own
	Hash       string // for HTTP: what the content must hash to, as HEX or TYPE=HEX
	Unverified bool   // for HTTPS: do not check the certificate of the URL's host
	ETag       bool   // for HTTP, with Fetch: ask the server whether the cached copy is current
}

// Fetch returns the file open, and its path: in the minion's cache, unless it is a local one.
// The error is fs.ErrNotExist for one that is missing from the file server or the minion.
func (d Download) Fetch(ctx context.Context, env fn.Env) (f *os.File, name string, err error) {
	if name, local, err := localPath(d.URL); err != nil {
		return nil, "", err
	} else if local {
		f, err = files.OpenLocated(name)
		return f, name, err
	}
	dest, err := d.cached(env)
	if err != nil {
		return nil, "", err
	}
	if d.ETag && d.Hash == "" && IsHTTP(d.URL) {
		f, err = d.revalidate(ctx, env, dest)
	} else {
		f, err = d.To(ctx, env, dest)
	}
	return f, dest.Path, err
}

// Read returns the content of the file, which must be at most files.MaxRead bytes.
func (d Download) Read(ctx context.Context, env fn.Env) ([]byte, error) {
	var content io.ReadCloser
	var err error
	if IsHTTP(d.URL) { // It may be a secret, and need not touch the disk.
		content, err = d.request(ctx, env)
	} else {
		content, _, err = d.Fetch(ctx, env)
	}
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return files.ReadAll(fetch.Redact(d.URL), content)
}

// To brings dest up to date with a salt:// or HTTP URL, and returns it open.
func (d Download) To(ctx context.Context, env fn.Env, dest files.Dest) (*os.File, error) {
	if saltenv, name, ok := files.ParseURL(d.URL, envArg{d.Saltenv}.in(env)); ok {
		return files.Copy(ctx, env.Files(), saltenv, name, dest)
	}
	if f := d.current(dest.Path); f != nil {
		return f, nil
	}
	content, err := d.request(ctx, env)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return dest.Write(content)
}

// current opens a local file if it is known to hold what would be downloaded.
func (d Download) current(name string) *os.File {
	f, err := files.OpenRegular(name)
	if err == nil && d.Hash != "" {
		if content, err := d.checked(io.NopCloser(io.NewSectionReader(f, 0, 1<<62))); err == nil {
			if _, err = io.Copy(io.Discard, content); err == nil {
				return f
			}
		}
	}
	_ = f.Close()
	return nil
}

// revalidate is To with the ETag that is kept beside the cached copy.
func (d Download) revalidate(ctx context.Context, env fn.Env, dest files.Dest) (*os.File, error) {
	note, header := dest, http.Header{}
	note.Path += ".etag"
	old, err := files.OpenRegular(dest.Path)
	if etag, _ := os.ReadFile(note.Path); err == nil && len(etag) > 0 {
		header.Set("If-None-Match", string(etag))
	}
	response, err := d.ask(ctx, env, header)
	if err == nil && response.StatusCode == http.StatusNotModified {
		return old, response.Body.Close()
	}
	if _ = old.Close(); err != nil {
		return nil, err
	}
	defer response.Body.Close()
	_ = os.Remove(note.Path) // It must never describe another copy.
	f, err := dest.Write(response.Body)
	if err == nil {
		_ = note.Replace([]byte(response.Header.Get("ETag"))) // Without it, the file is only fetched again.
	}
	return f, err
}

func (d Download) request(ctx context.Context, env fn.Env) (io.ReadCloser, error) {
	response, err := d.ask(ctx, env, nil)
	if err != nil {
		return nil, err
	}
	content, err := d.checked(response.Body)
	if err != nil {
		return nil, errors.Join(err, response.Body.Close())
	}
	return content, nil
}

// ask returns a response with the content or, if there are conditions, one that says it is unchanged.
func (d Download) ask(ctx context.Context, env fn.Env, conditions http.Header) (*http.Response, error) {
	options, err := fetch.OptionsFrom(env.Opts())
	if err != nil {
		return nil, err
	}
	response, err := fetch.Do(ctx, options, fetch.Request{URL: d.URL, Header: conditions, Unverified: d.Unverified})
	if err != nil {
		return nil, errors.New(err.Error()) // A missing ca_bundle must not pass for a missing file.
	}
	if code := response.StatusCode; code/100 != 2 && (code != http.StatusNotModified || len(conditions) == 0) {
		_ = response.Body.Close()
		return nil, fmt.Errorf("HTTP %d: %s reading %s", code, http.StatusText(code), fetch.Redact(d.URL))
	}
	return response, nil
}

// checked makes content end with an error unless it has the wanted hash.
func (d Download) checked(content io.ReadCloser) (io.ReadCloser, error) {
	if d.Hash == "" {
		return content, nil
	}
	kind, want, err := digest.Parse(d.Hash)
	if err != nil {
		return nil, fmt.Errorf("source_hash: %w", err)
	}
	h, err := digest.New(kind)
	return &hashChecker{content, h, want}, err
}

type hashChecker struct {
	io.ReadCloser
	hash hash.Hash
	want []byte
}

func (c *hashChecker) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.hash.Write(p[:n])
	if errors.Is(err, io.EOF) && !bytes.Equal(c.hash.Sum(nil), c.want) {
		err = fmt.Errorf("the download has the hash %x, and source_hash is %x", c.hash.Sum(nil), c.want)
	}
	return n, err
}

// CachePath returns where Fetch keeps a file that is not local.
func (d Download) CachePath(env fn.Env) (string, error) {
	dest, err := d.cached(env)
	return dest.Path, err
}

// cached returns the place in the cache of a URL that is not local.
func (d Download) cached(env fn.Env) (files.Dest, error) {
	saltenv, name, ok := files.ParseURL(d.URL, envArg{d.Saltenv}.in(env))
	if ok {
		return cacheOf(env, "files").Dest(saltenv, name)
	}
	return d.external(env)
}

// external is named by a hash of the whole URL, so no two sources share a place, whatever they hold.
func (d Download) external(env fn.Env) (files.Dest, error) {
	key := fmt.Sprintf("%x", sha256.Sum256([]byte(d.URL)))[:32]
	return cacheOf(env, "extrn_files").Dest(envArg{d.Saltenv}.in(env), key+"/"+d.baseName())
}

// baseName is the name that the file gets in a folder.
func (d Download) baseName() string {
	_, name, ok := files.ParseURL(d.URL, "")
	if filepath.VolumeName(d.URL) != "" { // A drive would pass for a scheme.
		name = filepath.Base(d.URL)
	} else if u, err := url.Parse(d.URL); !ok && err == nil {
		name = u.EscapedPath()
	}
	_, name = path.Split(name)
	if name == "." || name == ".." || len(name) > 255 {
		name = ""
	}
	return cmp.Or(name, "index.html")
}

// IsHTTP reports whether address is an HTTP or HTTPS URL.
func IsHTTP(address string) bool {
	scheme, _, _ := strings.Cut(address, "://")
	return strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")
}

// localPath returns the path that a file:// URL or a bare path names. It refuses unknown schemes.
func localPath(address string) (name string, local bool, err error) {
	name, isFile := strings.CutPrefix(address, "file://")
	scheme, _, hasScheme := strings.Cut(address, "://")
	switch {
	case filepath.IsAbs(name):
		return name, true, nil
	case isFile || !hasScheme:
		return "", true, fn.SaltError("Path '%s' is not absolute", name)
	case scheme == "salt" || IsHTTP(address):
		return "", false, nil
	}
	return "", false, fmt.Errorf("cannot fetch %s: want a salt, http, https or file URL", fetch.Redact(address))
}
