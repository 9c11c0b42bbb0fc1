package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/regex"
)

// FileServer holds the settings of the file server.
type FileServer struct {
	FileRoots    []FileEnv
	FileBackends []string `key:"fileserver_backend" default:"[roots]"` // each "roots" or "gitfs"
	FileRules    FileRules
	GitFS        []GitFSRemote

	FileRecv        bool `key:"file_recv" default:"false"`
	FileRecvMaxSize int  `key:"file_recv_max_size" default:"100" min:"0" max:"1000000000"` // in MiB
}

// A FileEnv is one environment of file_roots or pillar_roots. The one named __env__ stands for
// every other name, which replaces __env__ in its folders.
type FileEnv struct {
	Name string
	Dirs []string // absolute, in the order in which they are searched; they may hold wildcards
}

// FileRules say which files are served. The zero rules hide nothing.
type FileRules struct {
	IgnoreRegex    []*regex.Regexp
	IgnoreGlob     []string
	SkipLinkedDirs bool // a listing does not enter a link to a folder
	HideLinks      bool // a listing leaves links out
}

// fileInputs declares the keys that only feed other settings.
type fileInputs struct {
	Roots          *data.Map `key:"file_roots"`
	IgnoreRegex    []string  `key:"file_ignore_regex" default:"[]"`
	IgnoreGlob     []string  `key:"file_ignore_glob" default:"[]"`
	FollowSymlinks bool      `key:"fileserver_followsymlinks" default:"true"`
	IgnoreSymlinks bool      `key:"fileserver_ignoresymlinks" default:"false"`
}

// finish checks and completes what tags cannot.
func (f *FileServer) finish(l *loader) (err error) {
	var in fileInputs
	if err := l.decode(&in); err != nil {
		return err
	}
	if f.FileRoots, err = l.fileEnvs("file_roots", "/srv/salt", "/srv/spm/salt"); err != nil {
		return err
	}
	f.FileRules = FileRules{IgnoreGlob: in.IgnoreGlob, SkipLinkedDirs: !in.FollowSymlinks, HideLinks: in.IgnoreSymlinks}
	for _, pattern := range in.IgnoreRegex {
		re, err := regex.Compile(pattern, 0)
		if err != nil {
			return l.badKey("file_ignore_regex", fmt.Sprintf("%q: %v", pattern, err))
		}
		f.FileRules.IgnoreRegex = append(f.FileRules.IgnoreRegex, re)
	}
	for i, name := range f.FileBackends {
		if f.FileBackends[i] = FileBackend(name); f.FileBackends[i] == "" {
			return l.badKey("fileserver_backend", fmt.Sprintf("got %q, want roots or gitfs", name))
		}
	}
	if slices.Contains(f.FileBackends, "gitfs") {
		f.GitFS, err = l.gitFSRemotes()
	}
	return err
}

// FileBackend returns the backend that name stands for, or "".
func FileBackend(name string) string {
	switch name = strings.TrimSpace(name); name {
	case "git", "gitfs":
		return "gitfs"
	case "roots":
		return name
	}
	return ""
}

// fileEnvs reads a key such as file_roots. If it is unset, base has the given folders.
func (l *loader) fileEnvs(key string, base ...string) ([]FileEnv, error) {
	if l.opts.Value(key) == nil {
		for i, dir := range base {
			base[i] = filepath.Join(systemRoot(), dir)
		}
		l.opts.Set(key, data.MapOf("base", data.ListOf(base...)))
	}
	roots, ok := l.opts.Value(key).(*data.Map)
	if !ok {
		return nil, l.badKey(key, "want a list of folders for each environment")
	}
	var envs []FileEnv
	for name, dirs := range roots.All() {
		env := FileEnv{Name: data.Str(name)}
		if err := assignTo(&env.Dirs, dirs); err != nil || slices.Contains(env.Dirs, "") {
			return nil, l.badKey(key, fmt.Sprintf("environment %s: want a list of folders", env.Name))
		}
		for i, dir := range env.Dirs {
			env.Dirs[i] = absolute(dir)
		}
		envs = append(envs, env)
	}
	return envs, nil
}
