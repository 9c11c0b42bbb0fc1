package stock

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// chunkSize is how much of a file one reply holds.
const chunkSize = 1 << 20

// isAbsent reports whether a minion is to be told that there is no such file.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, files.ErrRefused)
}

func (r *request) source() (_ files.Source, env string, err error) {
	env = data.Str(r.Value("saltenv")) // YAML may have made it a number.
	source, err := r.server.Transfers.Source(env)
	return source, env, err
}

func (r *request) envNames(ctx context.Context) ([]string, error) {
	source, err := r.server.Transfers.Source("")
	if err != nil {
		return nil, err
	}
	return source.Envs(ctx)
}

func (r *request) envs(ctx context.Context) (data.Value, error) {
	names, err := r.envNames(ctx)
	return data.ListOf(names...), err
}

// list answers with the paths that start with a prefix, which need not end at a slash.
func (r *request) list(ctx context.Context) (data.Value, error) {
	source, env, err := r.source()
	if err != nil {
		return nil, err
	}
	prefix := strings.Trim(string(r.raw("prefix")), "/")
	folder, _ := path.Split(prefix)
	listing, err := source.List(ctx, env, strings.TrimSuffix(folder, "/"))
	if err != nil && !isAbsent(err) {
		return nil, err
	}
	within := func(names []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, prefix) })
	}
	switch r.text("cmd") {
	case "_file_list":
		return data.ListOf(within(listing.Files)...), nil
	case "_dir_list":
		return data.ListOf(within(listing.Dirs)...), nil
	case "_file_list_emptydirs":
		return data.ListOf(within(listing.EmptyDirs())...), nil
	}
	links := &data.Map{}
	for _, name := range within(slices.Sorted(maps.Keys(listing.Symlinks))) {
		links.Set(name, listing.Symlinks[name])
	}
	return links, nil
}

func (r *request) describeFile(ctx context.Context) (data.Value, error) {
	source, env, err := r.source()
	if err != nil {
		return nil, err
	}
	name := string(r.raw("path"))
	var hash, stat data.Value = "", nil
	found := data.MapOf("path", "", "rel", "")
	if info, err := source.Stat(ctx, env, name); err == nil {
		const regularFile = 0o100000
		hash = data.MapOf("hsum", hex.EncodeToString(info.SHA256[:]), "hash_type", "sha256")
		stat = data.ListOf(regularFile|int(info.Mode.Perm()), 0, 0, 1, 0, 0, int(info.Size), 0, 0, 0)
		found = data.MapOf("path", name, "rel", name, "stat", stat)
	} else if !isAbsent(err) {
		return nil, err
	}
	switch r.text("cmd") {
	case "_file_hash":
		return hash, nil
	case "_file_find":
		return found, nil
	}
	return data.ListOf(hash, stat), nil
}

// A download is a file that stays open between chunks, so that it is read once, and in one version.
type download struct {
	env, name string
	offset    int64
	content   io.ReadCloser
}

func (d *download) close() {
	if d.content != nil {
		_ = d.content.Close()
	}
	*d = download{}
}

func (d *download) seek(ctx context.Context, source files.Source, env, name string, offset int64) (err error) {
	if d.content != nil && d.env == env && d.name == name && d.offset == offset && offset > 0 {
		return nil
	}
	d.close()
	content, err := source.Open(ctx, env, name)
	if err != nil {
		return err
	}
	*d = download{env, name, offset, content}
	if seeker, ok := content.(io.Seeker); ok {
		_, err = seeker.Seek(offset, io.SeekStart)
	} else {
		_, err = io.CopyN(io.Discard, content, offset)
	}
	return err
}

func (r *request) serveFile(ctx context.Context) (data.Value, error) {
	source, env, err := r.source()
	if err != nil {
		return nil, err
	}
	d, name, offset := &r.conn.download, string(r.raw("path")), int64(r.number("loc"))
	var chunk []byte
	if err = d.seek(ctx, source, env, name, offset); err == nil {
		chunk, err = io.ReadAll(io.LimitReader(d.content, chunkSize))
		d.offset += int64(len(chunk))
	}
	if len(chunk) == 0 || err != nil {
		d.close()
	}
	if isAbsent(err) && offset == 0 { // Later, this reply would pass for the file's end.
		return data.MapOf("data", "", "dest", ""), nil
	}
	return data.MapOf("data", chunk, "dest", path.Clean(name)), err
}

func (r *request) receiveFile(context.Context) (data.Value, error) {
	err := r.writeChunk()
	if err != nil {
		r.complain(err)
	}
	return err == nil, nil
}

// writeChunk writes in place: a minion does not say which chunk is its last.
func (r *request) writeChunk() error {
	var parts []string
	for _, part := range r.items("path") {
		parts = append(parts, data.Str(part))
	}
	offset, chunk := int64(r.number("loc")), r.raw("data")
	size := max(int64(r.number("size")), offset, offset+int64(len(chunk)))
	dest, err := r.server.Transfers.PushedPath(r.from.id, strings.Join(parts, "/"), size)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(dest), 0o700); err != nil {
		return err
	}
	flags := os.O_WRONLY
	if offset == 0 {
		flags |= os.O_CREATE | os.O_TRUNC
	}
	f, err := os.OpenFile(dest, flags, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(chunk, offset)
	if err = errors.Join(err, f.Close()); err != nil {
		return fmt.Errorf("writing a pushed file: %w", err)
	}
	return nil
}
