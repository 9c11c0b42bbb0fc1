package archivestate

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/brine-fleet/brine/internal/builtin/modules/archive"
	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A memory is what the minion's cache holds about an archive and its destination. It spares a run
// with nothing to do from fetching and decompressing.
type memory struct {
	Version   string // identifies the content that Listing is of
	Listing   archive.Listing
	Unpacked  string // for source_hash_update: the hash of what the destination is taken to hold
	Unpacking bool   // a run started to unpack, and did not finish
}

func (j *job) memoryFile() files.Dest {
	name := fmt.Sprintf("%x", sha256.Sum256([]byte(j.dest+"\x00"+j.source.URL)))
	return files.Dest{Path: filepath.Join(data.Str(j.env.Opts().Value("cachedir")), "archives", name), Mode: 0o600, MakeDirs: 0o700}
}

// recall returns the zero memory if there is none that can be read.
func (j *job) recall() (m memory) {
	if raw, err := os.ReadFile(j.memoryFile().Path); err != nil || msgpack.Unmarshal(raw, &m) != nil {
		return memory{}
	}
	return m
}

func (j *job) remember(m memory) error {
	raw, err := msgpack.Marshal(m)
	if err != nil {
		return err
	}
	return j.memoryFile().Replace(raw)
}

// version identifies the archive without fetching it. It is empty if that cannot be done.
func (j *job) version(ctx context.Context) (string, error) {
	prefix := fmt.Sprintf("%s %d %s ", j.Format, j.tar.strip, j.sum)
	if saltenv, name, served := j.source.Served(ctx); served {
		info, err := j.env.Files().Stat(ctx, saltenv, name)
		return fmt.Sprintf("%s%x", prefix, info.SHA256), j.source.Explained(ctx, err)
	}
	path, local := j.source.Local()
	if !local && !j.sum.IsZero() {
		return prefix, nil
	} else if !local {
		var err error
		if path, err = j.source.CachePath(ctx, j.env); err != nil {
			return "", err
		}
	}
	st, _, err := file.Look(path, true)
	if err == nil && !st.Exists() && local {
		return "", fn.SaltError("Source file '%s' does not exist", path)
	} else if !st.Exists() {
		return "", err
	}
	return fmt.Sprint(prefix, st.Dev, st.Ino, st.Size, st.Ctim), nil
}

// list brings the listing in m up to date.
func (j *job) list(ctx context.Context, m *memory) error {
	a, err := j.open(ctx)
	if err != nil {
		return err
	}
	defer a.File.Close()
	version, err := j.version(ctx)
	if err != nil || (version != "" && version == m.Version) {
		return err
	}
	if m.Listing, err = a.List(ctx, j.tar.strip); err != nil {
		return fn.SaltError("Failed to list contents of %s: %w", j.source, err)
	}
	m.Version = version
	return j.remember(*m)
}
