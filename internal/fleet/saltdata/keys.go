// Package saltdata reads what a Salt master has on disk: its minions' keys, and its cache of their data.
// It never writes.
package saltdata

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const maxKeyFile = 64 << 10

// ReadKeys returns the minions' keys in a master's pki_dir: the accepted, unaccepted, rejected and
// denied, each sorted by id. With them comes an error that names every file that it could not read.
func ReadKeys(pkiDir string) ([]*wire.Key, error) {
	var keys []*wire.Key
	var problems []error
	for _, folder := range []struct {
		name  string
		state wire.KeyState
	}{
		{"minions", wire.KeyState_KEY_ACCEPTED},
		{"minions_pre", wire.KeyState_KEY_PENDING},
		{"minions_rejected", wire.KeyState_KEY_REJECTED},
		{"minions_denied", wire.KeyState_KEY_DENIED},
	} {
		ids, err := list(filepath.Join(pkiDir, folder.name))
		problems = append(problems, err)
		for _, id := range ids {
			path := filepath.Join(pkiDir, folder.name, id)
			if err := config.ValidID(id); err != nil {
				problems = append(problems, fmt.Errorf("%q: %w", path, err))
			} else if public, err := ReadPublicKey(path); err != nil {
				problems = append(problems, err)
			} else {
				keys = append(keys, &wire.Key{Id: id, State: folder.state, Public: public})
			}
		}
	}
	// Salt looks for a rejection first, so it holds whatever else the id has.
	rejected := map[string]bool{}
	for _, key := range keys {
		rejected[key.GetId()] = rejected[key.GetId()] || key.GetState() == wire.KeyState_KEY_REJECTED
	}
	return slices.DeleteFunc(keys, func(key *wire.Key) bool {
		return rejected[key.GetId()] && (key.GetState() == wire.KeyState_KEY_ACCEPTED || key.GetState() == wire.KeyState_KEY_PENDING)
	}), errors.Join(problems...)
}

// ReadPublicKey reads one of Salt's RSA public keys, in the form that package link holds it.
func ReadPublicKey(path string) ([]byte, error) {
	text, _, err := readFile(path, maxKeyFile)
	if err != nil {
		return nil, err
	}
	key, err := link.ParsePublicPEM(string(text))
	if err == nil && !link.IsRSA(key) {
		err = errors.New("it is not an RSA key")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

// list returns the names in a folder that may not exist. Like Salt, it passes over hidden ones.
func list(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// readFile returns a regular file's content, and when it was last written.
func readFile(path string, limit int64) ([]byte, time.Time, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, time.Time{}, err
	}
	if !info.Mode().IsRegular() || info.Size() > limit {
		return nil, time.Time{}, fmt.Errorf("%s: it is not a regular file of at most %d KiB", path, limit>>10)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, time.Time{}, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, limit))
	return content, info.ModTime(), err
}
