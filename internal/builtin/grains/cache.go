package grains

import (
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
)

// A cache is a folder that carries slow answers from one process to the next; none if empty.
// Losing it costs only time, so its failures are not errors.
type cache string

// loadCached returns what was saved under name, or the zero T.
func loadCached[T any](c cache, name string) T {
	var value, zero T
	if c == "" {
		return zero
	}
	content, err := os.ReadFile(filepath.Join(string(c), name))
	if err != nil || json.Unmarshal(content, &value) != nil {
		return zero
	}
	return value
}

func (c cache) save(name string, value any) {
	if c == "" {
		return
	}
	if err := writeJSON(filepath.Join(string(c), name), value); err != nil {
		slog.Debug("cannot cache for grains", "error", err)
	}
}

func writeJSON(path string, value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// No sync and no rename: a torn file does not parse, and so reads as an empty cache.
	return os.WriteFile(path, content, 0o600)
}
