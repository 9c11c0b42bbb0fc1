package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/hostos"
)

const anyEnv = "__env__"

// roots serves folders. Every read starts with a stat, so an edit is seen at once.
type roots struct {
	envs     map[string][]string
	names    []string
	rules    config.FileRules
	hashes   Hashes
	contents memo[string, remembered] // by full path
}

type remembered struct {
	version version
	content []byte
}

// NewRoots returns a Source over folders, whose Envs are in the given order. Wildcards in the
// folders are expanded now. A link is followed only if it leads to somewhere in one of the folders.
func NewRoots(envs []config.FileEnv, rules config.FileRules) Source {
	r := &roots{envs: map[string][]string{}, rules: rules}
	for _, env := range envs {
		var dirs []string
		for _, dir := range env.Dirs {
			dirs = append(dirs, expand(dir)...)
		}
		r.envs[env.Name], r.names = dirs, append(r.names, env.Name)
	}
	return r
}

func expand(dir string) []string {
	if strings.ContainsAny(dir, "*?[") {
		if matches, _ := filepath.Glob(strings.ReplaceAll(dir, "[!", "[^")); len(matches) > 0 {
			// As in a shell, a wildcard passes over hidden folders such as .git.
			return slices.DeleteFunc(matches, func(match string) bool {
				return strings.Count(match, "/.") > strings.Count(dir, "/.")
			})
		}
	}
	return []string{dir}
}

func (r *roots) Envs(context.Context) ([]string, error) { return slices.Clone(r.names), nil }

func (r *roots) dirs(env string) ([]string, bool) {
	if dirs, ok := r.envs[env]; ok {
		return dirs, true
	}
	patterns, ok := r.envs[anyEnv]
	if clean, err := Clean(env); !ok || err != nil || clean != env || env == "" {
		return nil, false
	}
	dirs := make([]string, len(patterns))
	for i, pattern := range patterns {
		if dirs[i] = strings.ReplaceAll(pattern, anyEnv, env); dirs[i] != pattern && strings.Contains(env, "/") {
			return nil, false // A caller must not pick a deeper folder, which may be a link, as a root.
		}
	}
	return dirs, true
}

// find returns the full path and version of the first file with a name. It may lie beyond a link,
// so its content is only ever read through open.
func (r *roots) find(env, name string) (full string, v version, err error) {
	if name, err = Clean(name); err != nil {
		return "", v, err
	}
	dirs, _ := r.dirs(env)
	for _, dir := range dirs {
		full = dir + "/" + name
		switch st, err := hostos.StatOf(full); {
		case absent(err):
		case err != nil:
			return "", v, &fs.PathError{Op: "stat", Path: full, Err: err}
		case st.IsRegular() && !r.hidden(name, full):
			return full, versionOf(&st), nil
		}
	}
	return "", v, &NotFoundError{Env: env, Path: name}
}

func absent(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errno == syscall.ENOENT || errno == syscall.ENOTDIR || errno == syscall.ELOOP || errno == syscall.ENAMETOOLONG
}

// hidden tries both forms of a path: Salt's listings use one, and its reads the other.
func (r *roots) hidden(name, full string) bool {
	return ignored(&r.rules, name) || ignored(&r.rules, full)
}

// confine resolves the links in a full path, and returns the root that holds the result.
func (r *roots) confine(env, full string) (root, name string, err error) {
	resolved, err := filepath.EvalSymlinks(full)
	if err != nil {
		return "", "", err
	}
	for _, candidate := range slices.Concat([]string{env}, r.names) {
		dirs, _ := r.dirs(candidate)
		for _, dir := range dirs {
			if root, err = filepath.EvalSymlinks(dir); err != nil {
				continue
			}
			if name, ok := below(filepath.ToSlash(root), filepath.ToSlash(resolved)); ok {
				return root, filepath.Clean(name), nil
			}
		}
	}
	return "", "", fmt.Errorf("%s is %w: a link leads out of the configured roots", full, ErrRefused)
}

// open goes through os.Root, so a link that is planted after confine has looked leads nowhere.
func (r *roots) open(env, full string) (*os.File, error) {
	if f := openDirect(full); f != nil {
		return f, nil
	}
	dir, name, err := r.confine(env, full)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.OpenFile(name, readFlags, 0)
}

func (r *roots) Open(_ context.Context, env, name string) (io.ReadCloser, error) {
	full, _, err := r.find(env, name)
	if err != nil {
		return nil, err
	}
	f, err := regular(r.open(env, full))
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (r *roots) Stat(ctx context.Context, env, name string) (Info, error) {
	return Retry(ctx, func() (Info, error) {
		f, err := r.Open(ctx, env, name)
		if err != nil {
			return Info{}, err
		}
		defer f.Close()
		return r.hashes.Of(f.(*os.File))
	})
}

func (r *roots) ReadFile(ctx context.Context, env, name string) ([]byte, error) {
	return Retry(ctx, func() ([]byte, error) {
		full, v, err := r.find(env, name)
		if err != nil {
			return nil, err
		}
		if known, ok := r.contents.get(full); ok && known.version == v {
			return known.content, nil
		}
		if err := CheckRead(name, v.size); err != nil {
			return nil, err
		}
		return r.read(env, full, v)
	})
}

func (r *roots) read(env, full string, v version) (content []byte, err error) {
	f, err := regular(r.open(env, full))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	keep, err := unchanged(f, v, func() (err error) {
		content, err = ReadAll(full, f)
		return err
	})
	if err != nil {
		return nil, err
	}
	if content = slices.Clip(content); keep && len(content) <= maxRemembered {
		r.contents.put(full, remembered{v, content}, len(content))
	}
	return content, nil
}
