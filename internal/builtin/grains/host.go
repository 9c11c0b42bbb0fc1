package grains

import (
	"io/fs"
	"iter"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A host is everything that one collection reads. Its paths have no leading slash, as in io/fs.
type host struct {
	root     fs.FS
	opts     *data.Map
	programs programs
	uname    uname
}

type uname struct {
	kernel, nodename, release, version, machine string

	windows func() windowsFacts // nil on other systems
}

// read returns the first of the files that can be read, without surrounding space.
func (h host) read(names ...string) (string, bool) {
	for _, name := range names {
		if content, err := fs.ReadFile(h.root, name); err == nil {
			return strings.TrimSpace(strings.ToValidUTF8(string(content), "\uFFFD")), true
		}
	}
	return "", false
}

// text is read for files whose absence means the same as their being empty.
func (h host) text(names ...string) string {
	content, _ := h.read(names...)
	return content
}

func (h host) exists(name string) bool {
	_, err := fs.Stat(h.root, name)
	return err == nil
}

// list returns the sorted names in a folder; none if it cannot be read.
func (h host) list(dir string) []string {
	entries, _ := fs.ReadDir(h.root, dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

func (h host) installed(program string) bool { return h.programs.find(program) != "" }

// enabled reads a setting that is on unless the configuration turns it off.
func (h host) enabled(setting string) bool {
	value := h.opts.Value(setting)
	return value == nil || data.Truthy(value)
}

// fieldsOf yields the keys and values of "key: value" lines.
func fieldsOf(text string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for line := range strings.Lines(text) {
			if key, value, ok := strings.Cut(line, ":"); ok && !yield(strings.TrimSpace(key), strings.TrimSpace(value)) {
				return
			}
		}
	}
}

func containsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}

// orNone turns empty text into None.
func orNone(text string) data.Value {
	if text == "" {
		return nil
	}
	return text
}
