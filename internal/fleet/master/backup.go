package master

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/klauspost/compress/flate"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/master/audit"
	"github.com/brine-fleet/brine/internal/fleet/master/rollout"
	"github.com/brine-fleet/brine/internal/fleet/statedir"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/version"
)

// A backup is a zip file, so that each part has a checksum, and one that is cut short does not open.
const (
	manifestEntry = "manifest.json"
	streamEntries = "store/"

	// restoringFolder becomes the store once it is whole.
	restoringFolder = storeFolder + ".restoring"

	maxKeyFile = 1 << 20
)

// A BackupManifest describes a backup.
type BackupManifest struct {
	store.Manifest
	Brine string    `json:"brine"`
	Made  time.Time `json:"made"`
}

// A keyFolder has files that peers know the master by, or that it knows them by.
type keyFolder struct {
	entry, dir string
	patterns   []string
	wanted     bool
}

func keyFolders(cfg *config.Master) []keyFolder {
	isSyndic := len(cfg.SyndicMasters) > 0
	return []keyFolder{
		{"master", filepath.Join(cfg.StateDir, "master"), []string{"master.pem"}, true},
		{"pki", cfg.PKIDir, []string{"master.pem", "master.pub", cfg.SignKeyName + ".p??", cfg.PubkeySignatureName}, true},
		{"minion", filepath.Join(cfg.StateDir, "minion"), []string{"minion.pem"}, isSyndic},
		{"syndic", filepath.Join(cfg.StateDir, "syndic"), []string{"*.finger"}, isSyndic},
	}
}

// The store is read through once a day. The first time waits for a fleet to have connected.
const verifyAfter, verifyEvery = 10 * time.Minute, 24 * time.Hour

func (m *Master) watchForDamage(ctx context.Context) {
	for wait := verifyAfter; ; wait = verifyEvery {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		if err := m.store.Verify(ctx); err != nil && ctx.Err() == nil {
			m.log.Error("the store has failed its daily check", "error", err)
		}
	}
}

// Backup writes the master's keys and its store, while it runs. After store.ErrDamaged, the backup is whole but for what is spoiled.
func (m *Master) Backup(ctx context.Context, out io.Writer) error {
	m.Audit.Add(&wire.AuditEntry{Kind: audit.Query, User: AskerOf(ctx).User, Calls: []*wire.Call{{Function: "backup"}}})
	if err := m.Audit.Flush(); err != nil {
		m.log.Warn("the latest entries of the audit record are not in this backup", "error", err)
	}
	manifest, archive := BackupManifest{Brine: version.Brine, Made: time.Now().UTC().Truncate(time.Second)}, zip.NewWriter(out)
	archive.RegisterCompressor(zip.Deflate, func(out io.Writer) (io.WriteCloser, error) { return flate.NewWriter(out, flate.BestSpeed) })
	create := func(name string, method uint16) (io.Writer, error) {
		header := &zip.FileHeader{Name: name, Method: method, Modified: manifest.Made}
		header.SetMode(0o600)
		return archive.CreateHeader(header)
	}
	add := func(name string, content []byte, err error) error {
		var entry io.Writer
		if err == nil {
			entry, err = create(name, zip.Store)
		}
		if err == nil {
			_, err = entry.Write(content)
		}
		return err
	}
	var err error
	manifest.Manifest, err = m.store.Backup(ctx, func(stream string) (io.Writer, error) { return create(streamEntries+stream, zip.Deflate) })
	if err != nil {
		return err
	}
	for _, folder := range keyFolders(m.Config) {
		names, err := folder.names()
		for _, name := range names {
			content, readErr := os.ReadFile(filepath.Join(folder.dir, name))
			err = errors.Join(err, add(path.Join(folder.entry, name), content, readErr))
		}
		if err != nil {
			return err
		}
	}
	text, err := json.MarshalIndent(manifest, "", "  ")
	if err := errors.Join(add(manifestEntry, text, err), archive.Close()); err != nil {
		return err
	}
	return m.store.Verify(ctx)
}

func (f keyFolder) names() (names []string, err error) {
	if !f.wanted {
		return nil, nil
	}
	entries, err := os.ReadDir(f.dir)
	if errors.Is(err, fs.ErrNotExist) && f.entry != "master" {
		return nil, nil
	}
	for _, entry := range entries {
		if f.holds(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (f keyFolder) holds(name string) bool {
	for _, pattern := range f.patterns {
		if fits, _ := path.Match(pattern, name); fits {
			return true
		}
	}
	return false
}

// A BackupFile is a backup that has been opened.
type BackupFile struct {
	*zip.ReadCloser
	Manifest BackupManifest
}

// OpenBackup refuses a file that is not a backup.
func OpenBackup(path string) (*BackupFile, error) {
	archive, err := zip.OpenReader(path)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%s is not a backup of Brine's, or it is cut short", path)
	}
	backup := &BackupFile{ReadCloser: archive}
	if text, err := readEntry(&archive.Reader, manifestEntry); err != nil || json.Unmarshal(text, &backup.Manifest) != nil || backup.Manifest.Brine == "" {
		_ = archive.Close()
		return nil, fmt.Errorf("%s is not a backup of Brine's", path)
	}
	return backup, nil
}

// Restore fills the empty state folder of a master that is not running. It replaces no file.
func (b *BackupFile) Restore(cfg *config.Master, log *slog.Logger) error {
	archive := &b.Reader
	dir := filepath.Join(cfg.StateDir, "master")
	release, err := statedir.Claim(dir)
	if errors.Is(err, statedir.ErrClaimed) {
		return errors.New("the master is running; stop it first")
	} else if err != nil {
		return err
	}
	defer release()
	if exists(filepath.Join(dir, storeFolder)) || exists(filepath.Join(dir, replicaFolder)) {
		return fmt.Errorf("this master already has a store; move %s away first", dir)
	}
	keys, err := missingKeyFiles(cfg, archive)
	if err != nil {
		return err
	}
	restoring := filepath.Join(dir, restoringFolder)
	if err := os.RemoveAll(restoring); err != nil {
		return err
	}
	if err := restoreStore(restoring, b.Manifest.Manifest, archive, log); err != nil {
		return errors.Join(err, os.RemoveAll(restoring))
	}
	for path, content := range keys {
		if err := statedir.Replace(path, content); err != nil {
			return err
		}
	}
	return errors.Join(os.Rename(restoring, filepath.Join(dir, storeFolder)), hostos.SyncDir(dir))
}

func restoreStore(dir string, manifest store.Manifest, archive *zip.Reader, log *slog.Logger) error {
	if err := store.Restore(dir, manifest, func(stream string) (io.Reader, error) { return archive.Open(streamEntries + stream) }, log); err != nil {
		return err
	}
	s, err := store.Open(dir, store.Retention{}, log)
	if err != nil {
		return err
	}
	defer s.Close()
	return rollout.AbandonAll(s)
}

func readEntry(archive *zip.Reader, name string) ([]byte, error) {
	entry, err := archive.Open(name)
	if err != nil {
		return nil, err
	}
	defer entry.Close()
	return io.ReadAll(io.LimitReader(entry, maxKeyFile))
}

// missingKeyFiles returns, by path, the backup's keys that the host lacks. It refuses a host that has others,
// unless they have come of rotating those.
func missingKeyFiles(cfg *config.Master, archive *zip.Reader) (map[string][]byte, error) {
	missing := map[string][]byte{}
	for _, folder := range keyFolders(cfg) {
		for _, entry := range archive.File {
			name, inFolder := strings.CutPrefix(entry.Name, folder.entry+"/")
			if !inFolder || name != filepath.Base(name) || !filepath.IsLocal(name) {
				continue
			}
			content, err := readEntry(archive, entry.Name)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", entry.Name, err)
			}
			path := filepath.Join(folder.dir, name)
			switch present, err := os.ReadFile(path); {
			case errors.Is(err, fs.ErrNotExist):
				missing[path] = content
			case err != nil:
				return nil, err
			case !bytes.Equal(present, content) && !link.Replaces(present, content):
				return nil, fmt.Errorf("%s is not the one in the backup; move it away first", path)
			}
		}
	}
	return missing, nil
}
