package store

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/fleet/statedir"
	"github.com/brine-fleet/brine/internal/lang/version"
)

// format is raised by any change that an earlier Brine would misread. It stands in a file, which is checked before
// JetStream may touch the store, and in each stream, which is what the members of a cluster see of each other.
const (
	format     = "1"
	formatFile = "format"
	formatKey  = "brine_format"
)

func checkFormatFile(dir string) error {
	path := filepath.Join(dir, formatFile)
	text, err := statedir.ReadOrCreate(path, func() []byte { return []byte(format + "\n") })
	if err != nil {
		return err
	}
	found := strings.TrimSpace(string(text))
	if _, err := strconv.Atoi(found); err != nil {
		return fmt.Errorf("it is damaged: %s does not hold a format's number; unless a later release has used this store, remove that file", path)
	}
	return checkFormat(found)
}

func checkFormat(found string) error {
	if found != format {
		return fmt.Errorf("it has format %.20q, and Brine %s reads format %q; use the later release that wrote it", found, version.Brine, format)
	}
	return nil
}
