package saltdata

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const maxCacheFile = 256 << 20

// A Minion is what Salt has cached for one id.
type Minion struct {
	ID                   string
	Grains, Pillar, Mine Cached
}

// A Cached is one kind of a minion's data.
type Cached struct {
	Value   *data.Map // nil if Salt has none
	Written time.Time

	path, key string // its file, and its key there if it has one
}

// Open returns the value, also of a pillar from ReadCompactCache. That is nil if Salt has removed it since.
func (c Cached) Open() *data.Map {
	if c.Value != nil || c.path == "" {
		return c.Value
	}
	value, _, _ := readMap(c.path)
	if c.key != "" {
		value, _ = value.Value(c.key).(*data.Map)
	}
	return value
}

// ReadCache returns the minions in a master's cachedir, sorted by id. It passes over a file that it
// cannot read, and then also returns an error that names each.
//
// Up to 3007 the files are minions/ID/data.p and mine.p. From 3008 they are grains/ID.p, pillar/ID.p
// and mine/ID.p. An upgraded master has both, and the later file counts.
func ReadCache(cachedir string) ([]*Minion, error) { return readCache(cachedir, false) }

// ReadCompactCache is ReadCache that leaves each pillar on disk until it is opened.
func ReadCompactCache(cachedir string) ([]*Minion, error) { return readCache(cachedir, true) }

func readCache(cachedir string, compact bool) ([]*Minion, error) {
	r := cacheReader{minions: map[string]*Minion{}, compact: compact}
	for _, id := range r.list(filepath.Join(cachedir, "minions")) {
		dir := filepath.Join(cachedir, "minions", id)
		if both := r.read(id, filepath.Join(dir, "data.p")); both.Value != nil {
			for _, kind := range []string{"grains", "pillar"} {
				part, _ := both.Value.Get(kind)
				value, _ := part.(*data.Map)
				r.keep(id, kind, Cached{Value: value, Written: both.Written, path: both.path, key: kind})
			}
		}
		r.keep(id, "mine", r.read(id, filepath.Join(dir, "mine.p")))
	}
	for _, kind := range []string{"grains", "mine", "pillar"} {
		for _, name := range r.list(filepath.Join(cachedir, kind)) {
			id, isData := strings.CutSuffix(name, ".p")
			if !isData {
				continue
			}
			cached := r.read(id, filepath.Join(cachedir, kind, name))
			if colon := strings.LastIndex(id, ":"); kind == "pillar" && r.minions[id] == nil && colon > 0 {
				id = id[:colon] // The rest is its pillarenv.
			}
			r.keep(id, kind, cached)
		}
	}
	byID := func(a, b *Minion) int { return strings.Compare(a.ID, b.ID) }
	return slices.SortedFunc(maps.Values(r.minions), byID), errors.Join(r.problems...)
}

type cacheReader struct {
	minions  map[string]*Minion
	problems []error
	compact  bool
}

func (r *cacheReader) list(dir string) []string {
	names, err := list(dir)
	r.problems = append(r.problems, err)
	return names
}

func (r *cacheReader) read(id, path string) Cached {
	if err := config.ValidID(id); err != nil {
		r.problems = append(r.problems, fmt.Errorf("%q: %w", path, err))
		return Cached{}
	}
	value, written, err := readMap(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.problems = append(r.problems, err)
	}
	return Cached{Value: value, Written: written, path: path}
}

func readMap(path string) (*data.Map, time.Time, error) {
	packed, written, err := readFile(path, maxCacheFile)
	if err != nil {
		return nil, written, err
	}
	decoded, err := data.UnpackSalt(packed)
	value, isMap := decoded.(*data.Map)
	if err == nil && !isMap && decoded != nil {
		err = fmt.Errorf("it holds a %s: want a dict", data.TypeName(decoded))
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return value, written, err
}

func (r *cacheReader) keep(id, kind string, cached Cached) {
	if cached.Value == nil {
		return
	}
	if r.minions[id] == nil {
		r.minions[id] = &Minion{ID: id}
	}
	if r.compact && kind == "pillar" {
		cached.Value = nil
	}
	m := r.minions[id]
	slot := map[string]*Cached{"grains": &m.Grains, "pillar": &m.Pillar, "mine": &m.Mine}[kind]
	if !cached.Written.Before(slot.Written) {
		*slot = cached
	}
}
