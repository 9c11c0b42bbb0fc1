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

	"github.com/brine-fleet/brine/internal/engine/config"
)

// The kinds of extension. Each is a folder in extension_modules, and with "_" in the file server.
const (
	grains  = "grains"
	modules = "modules"
	pillars = "pillar"
	runners = "runners"
	utils   = "utils"
)

// A catalog lists the extensions on disk at one moment. What is learnt by loading them, and the
// workers that have imported them, last as long as it does.
type catalog struct {
	byKind    map[string][]*extension // in order of precedence, then of name
	utilsDirs []string
	stamp     uint64 // changes with any file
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

func scan(cfg *config.Extensions) *catalog {
	c := &catalog{byKind: map[string][]*extension{}, utilsDirs: searchPath(cfg, utils)}
	stamp := fnv.New64a()
	for _, kind := range []string{grains, modules, pillars, runners, utils} {
		for _, dir := range searchPath(cfg, kind) {
			entries, _ := os.ReadDir(dir) // Most of these folders do not exist.
			for _, entry := range entries {
				e := identify(filepath.Join(dir, entry.Name()))
				if e == nil {
					continue
				}
				e.addTo(stamp)
				if !slices.ContainsFunc(c.byKind[kind], func(other *extension) bool { return other.name == e.name }) {
					e.catalog, e.kind, e.turns = c, kind, make(chan struct{}, cfg.ExtensionWorkers)
					e.claims = sync.OnceValue(e.readClaims)
					c.byKind[kind] = append(c.byKind[kind], e)
				}
			}
		}
	}
	c.stamp = stamp.Sum64()
	return c
}

// searchPath returns the folders of a kind. As in Salt, the first that has a name wins.
func searchPath(cfg *config.Extensions, kind string) []string {
	var dirs []string
	for _, dir := range cfg.ModuleDirs {
		dirs = append(dirs, filepath.Join(dir, kind), filepath.Join(dir, "_"+kind))
	}
	own := map[string][]string{
		grains: cfg.GrainsDirs, modules: cfg.ModuleDirs, pillars: cfg.PillarDirs, runners: cfg.RunnerDirs, utils: cfg.UtilsDirs,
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
	case err != nil || base[0] == '_' || isLitter(base):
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

// isLitter reports whether a file is one that editors and tools leave beside code.
func isLitter(base string) bool {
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
