package keys

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/regex"
)

// Verdict returns what the master's settings make of a key that no operator has decided on.
// With an error, the key stays pending.
func Verdict(cfg *config.Master, id string, grains map[string]string) (wire.KeyState, error) {
	rejected, err := listsID(cfg.AutorejectFile, id)
	if err != nil {
		return wire.KeyState_KEY_PENDING, err
	}
	if rejected {
		return wire.KeyState_KEY_REJECTED, nil
	}
	accepted := cfg.AutoAccept
	if !accepted {
		accepted, err = listsID(cfg.AutosignFile, id)
	}
	if !accepted && err == nil && cfg.AutosignGrainsDir != "" {
		accepted, err = listsGrain(cfg.AutosignGrainsDir, grains)
	}
	if accepted {
		return wire.KeyState_KEY_ACCEPTED, nil
	}
	return wire.KeyState_KEY_PENDING, err
}

// listsID reports whether a line of the file is the id, or fits it as a glob or a regex.
func listsID(path, id string) (bool, error) {
	if path == "" {
		return false, nil
	}
	lines, err := readLines(path)
	return slices.ContainsFunc(lines, func(line string) bool { return regex.MatchLoosely(line, id) }), err
}

// listsGrain reports whether a file in dir is named for one of the grains and lists its value.
// It walks the folder, so a name that the minion chose never becomes a path.
func listsGrain(dir string, grains map[string]string) (bool, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return false, err
	}
	for _, file := range files {
		if value, sent := grains[file.Name()]; sent {
			lines, err := readLines(filepath.Join(dir, file.Name()))
			if err != nil || slices.Contains(lines, value) {
				return err == nil, err
			}
		}
	}
	return false, nil
}

func readLines(path string) ([]string, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil && info.Mode()&0o022 != 0 {
		return nil, fmt.Errorf("%s is not used, because its group or others can change it", path)
	}
	text, err := config.ReadText(path)
	var lines []string
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines, err
}
