package extension

import (
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brine-fleet/brine/internal/engine/config"
)

// The kinds of extension. Each is a folder in extension_modules, and with "_" in the file server.
const (
	grains  = "grains"
	modules = "modules"
	pillars = "pillar"
	runners = "runners"
	states  = "states"
	utils   = "utils"
)

// Files that were changed by hand, or by another process, count after this long.
const rescanAfter = time.Second

// A catalog lists the extensions on disk, each kind from when it is first asked for, until a file
// changes. What is learnt by loading them, and the workers that have imported them, last as long.
type catalog struct {
	cfg      *config.Extensions
	shelves  map[string]*shelf // by kind; guarded by the Host
	renderer *extension        // stands for every script
}

// A shelf holds the extensions of one kind.
type shelf struct {
	extensions []*extension // in order of precedence, then of name
	stamp      uint64       // changes with any file
	checked    time.Time
}

// An extension is one executable, Python file or Python package.
type extension struct {
	catalog    *catalog
	kind, name string
	path       string // for a package, of its __init__.py
	python     bool

	turns   chan struct{} // bounds the calls that wait for one another
	running atomic.Int64  // counts the others
	claims  func() claims
	exports atomic.Pointer[exports] // nil until it has been loaded
}

func newCatalog(cfg *config.Extensions) *catalog {
	c := &catalog{cfg: cfg, shelves: map[string]*shelf{}}
	c.renderer = &extension{catalog: c, kind: "renderers", name: "py", python: true, turns: make(chan struct{}, cfg.ExtensionWorkers)}
	return c
}

// holds reports whether the catalog is still true of a kind, and of the _utils that it may import.
func (c *catalog) holds(kind string) bool {
	s := c.shelves[kind]
	switch {
	case s == nil:
		s = c.scan(kind)
		c.shelves[kind] = s
	// Runners are edited and tried in quick turns, and are too rare for the scan to matter.
	case kind == runners || time.Since(s.checked) > rescanAfter:
		if c.scan(kind).stamp != s.stamp {
			return false
		}
		s.checked = time.Now()
	}
	if kind == utils || len(s.extensions) == 0 {
		return true
	}
	if helpers := c.shelves[utils]; helpers != nil && kind == runners {
		helpers.checked = time.Time{}
	}
	return c.holds(utils)
}

func (c *catalog) scan(kind string) *shelf {
	s, stamp := &shelf{checked: time.Now()}, fnv.New64a()
	for _, dir := range searchPath(c.cfg, kind) {
		entries, _ := os.ReadDir(dir) // Most of these folders do not exist.
		for _, entry := range entries {
			e := identify(filepath.Join(dir, entry.Name()))
			if e == nil {
				continue
			}
			e.addTo(stamp)
			if !slices.ContainsFunc(s.extensions, func(other *extension) bool { return other.name == e.name }) {
				e.catalog, e.kind, e.turns = c, kind, make(chan struct{}, c.cfg.ExtensionWorkers)
				e.claims = sync.OnceValue(e.readClaims)
				s.extensions = append(s.extensions, e)
			}
		}
	}
	s.stamp = stamp.Sum64()
	return s
}

// searchPath returns the folders of a kind. As in Salt, the first that has a name wins.
func searchPath(cfg *config.Extensions, kind string) []string {
	var dirs []string
	for _, dir := range cfg.ModuleDirs {
		dirs = append(dirs, filepath.Join(dir, kind), filepath.Join(dir, "_"+kind))
	}
	own := map[string][]string{
		grains: cfg.GrainsDirs, modules: cfg.ModuleDirs, pillars: cfg.PillarDirs, runners: cfg.RunnerDirs,
		states: cfg.StatesDirs, utils: cfg.UtilsDirs,
	}
	dirs = append(dirs, own[kind]...)
	if cfg.ExtensionModules != "" {
		dirs = append(dirs, filepath.Join(cfg.ExtensionModules, kind))
	}
	return dirs
}

// identify returns the extension at path, or nil if it is something else.
func identify(path string) *extension {
	base := filepath.Base(path)
	info, err := os.Stat(path)
	switch {
	case err != nil || base[0] == '_' || IsLitter(base):
		return nil
	case info.IsDir():
		path = filepath.Join(path, "__init__.py")
		if _, err := os.Stat(path); err != nil {
			return nil
		}
		return &extension{name: base, path: path, python: true}
	case filepath.Ext(base) == ".py":
		return &extension{name: stem(base), path: path, python: true}
	case filepath.Ext(base) != ".so" && info.Mode().IsRegular() && (info.Mode()&0o111 != 0 || shebangOf(path) != ""):
		return &extension{name: stem(base), path: path}
	}
	return nil
}

// IsLitter reports whether a file is one that editors and tools leave beside code, and so is never loaded.
func IsLitter(base string) bool {
	return base[0] == '.' || base == "__pycache__" || strings.HasSuffix(base, "~") ||
		slices.Contains([]string{".pyc", ".pyo", ".bak", ".orig", ".md", ".rst", ".txt"}, filepath.Ext(base))
}

func stem(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }

func (e *extension) addTo(stamp io.Writer) {
	add := func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil {
			_, _ = fmt.Fprintln(stamp, path, info.Size(), info.Mode(), info.ModTime().UnixNano())
		}
		return nil
	}
	_ = add(e.path, nil, nil)
	if filepath.Base(e.path) == "__init__.py" {
		_ = filepath.WalkDir(filepath.Dir(e.path), add)
	}
}

// claims are what a Python file's text says of its module's name, so that it need not be run to
// learn that it has nothing to do with a call.
type claims struct {
	names   []string // spelled out as its virtual name
	virtual bool     // it might compute another
}

var claimPatterns = sync.OnceValues(func() (declaration, quoted *regexp.Regexp) {
	return regexp.MustCompile(`(?m)^__virtual(?:name|_aliases)__\b.*|^def __virtual__.*(?:\n(?:[ \t\r#].*)?)*`),
		regexp.MustCompile(`(?m)(?:^__virtual\w+[^=\n]*=[ (\[]*|['"], *|\breturn +)['"](\w+)`)
})

func (e *extension) readClaims() claims {
	if !e.python {
		return claims{}
	}
	text, _ := os.ReadFile(e.path) // Loading it reports the error.
	return claimsOf(text)
}

func claimsOf(text []byte) claims {
	if !strings.Contains(string(text), "__virtual") {
		return claims{}
	}
	c := claims{virtual: true}
	declaration, quoted := claimPatterns()
	for _, part := range declaration.FindAll(text, -1) {
		for _, match := range quoted.FindAllSubmatch(part, -1) {
			c.names = append(c.names, string(match[1]))
		}
	}
	return c
}
