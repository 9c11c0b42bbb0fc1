package extension

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// SyncOptions depart from the configuration for one Sync. The zero value does not.
type SyncOptions struct {
	Envs []string // of two that have the same file, the later wins
	// Each is a map from kind to names, a list of names, or names separated by commas.
	Whitelist, Blacklist data.Value
}

// A remoteFile is a file that Sync wants.
type remoteFile struct {
	env, path string
	files.Info
}

// Sync copies the folder _kind of source into the extension_modules of opts. It returns the
// files that it wrote, as "modules.name". After an error it has removed nothing.
func Sync(ctx context.Context, source files.Source, opts *data.Map, kind string, o SyncOptions) (changed []string, err error) {
	root := text(opts, "extension_modules")
	if root == "" {
		return nil, errors.New("extension_modules is not set")
	}
	envs, err := syncedEnvs(ctx, source, opts, o.Envs)
	if err != nil || len(envs) == 0 {
		return nil, err
	}
	allowed, restricted := listed(o.Whitelist, opts.Value("extmod_whitelist"), kind)
	refused, _ := listed(o.Blacklist, opts.Value("extmod_blacklist"), kind)
	wanted := map[string]remoteFile{}
	for _, env := range envs {
		err := listCode(ctx, source, env, kind, wanted, func(name string) bool {
			return (!restricted || slices.Contains(allowed, name)) && !slices.Contains(refused, name)
		})
		if err != nil {
			return nil, fmt.Errorf("list salt://_%s in %s: %w", kind, env, err)
		}
	}

	dir := filepath.Join(root, kind)
	for _, relative := range slices.Sorted(maps.Keys(wanted)) {
		remote := wanted[relative]
		wrote, err := remote.copyTo(ctx, source, root, filepath.Join(dir, relative))
		if err != nil {
			return changed, fmt.Errorf("sync salt://%s from %s: %w", remote.path, remote.env, err)
		}
		if wrote {
			changed = append(changed, kind+"."+dottedName(relative))
		}
	}
	if opts.Value("clean_dynamic_modules") != false {
		err = prune(dir, "", wanted)
	}
	return changed, err
}

// syncedEnvs checks the environments, since syncing from one that is missing would remove everything.
func syncedEnvs(ctx context.Context, source files.Source, opts *data.Map, asked []string) ([]string, error) {
	served, err := source.Envs(ctx)
	if err != nil {
		return nil, err
	}
	missing := func(env string) bool { return !slices.Contains(served, env) && !slices.Contains(served, "__env__") }
	if len(asked) == 0 {
		return slices.DeleteFunc([]string{cmp.Or(text(opts, "saltenv"), "base")}, missing), nil
	}
	for _, env := range asked {
		if missing(env) {
			return nil, fmt.Errorf("saltenv %q: the file server has only %s", env, data.Repr(data.ListOf(served...)))
		}
	}
	return asked, nil
}

// listed returns the names that a whitelist or blacklist has for a kind, and whether it has the kind.
func listed(given, configured data.Value, kind string) (names []string, found bool) {
	list := given
	if list == nil {
		list = configured
	}
	if byKind, ok := list.(*data.Map); ok {
		list = byKind.Value(kind)
	}
	if joined, ok := list.(string); ok {
		return strings.Split(joined, ","), true
	}
	items, found := data.Items(list)
	for _, item := range items {
		names = append(names, data.Str(item))
	}
	return names, found
}

func dottedName(relative string) string { return strings.ReplaceAll(stem(relative), "/", ".") }

// listCode adds the Python files and executables of one environment to wanted.
func listCode(ctx context.Context, source files.Source, env, kind string, wanted map[string]remoteFile, permits func(name string) bool) error {
	listing, err := source.List(ctx, env, "_"+kind)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, path := range listing.Files {
		relative, inside := strings.CutPrefix(path, "_"+kind+"/")
		if !inside || !fs.ValidPath(relative) || !filepath.IsLocal(relative) || slices.ContainsFunc(strings.Split(relative, "/"), IsLitter) || !permits(dottedName(relative)) {
			continue
		}
		info, err := source.Stat(ctx, env, path)
		if errors.Is(err, fs.ErrNotExist) {
			continue // Such as a link to nothing.
		} else if err != nil {
			return err
		}
		suffix := filepath.Ext(path)
		isCode := suffix == ".py" || suffix == ".so" || info.Mode&0o111 != 0
		if !isCode {
			if isCode, err = isScript(ctx, source, env, path); err != nil {
				return err
			}
		}
		if isCode {
			wanted[relative] = remoteFile{env, path, info}
		}
	}
	return nil
}

func isScript(ctx context.Context, source files.Source, env, path string) (bool, error) {
	file, err := source.Open(ctx, env, path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	head := bufio.NewReader(file)
	if _, err := head.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return false, err // Or a failed transfer would remove the script.
	}
	return shebang(head) != "", nil
}

// copyTo replaces dest if it differs. The temporary file is in root, where no other Sync prunes it.
func (r remoteFile) copyTo(ctx context.Context, source files.Source, root, dest string) (wrote bool, err error) {
	mode := fs.FileMode(0o600)
	if r.Mode&0o111 != 0 {
		mode = 0o700
	}
	if present, err := os.ReadFile(dest); err == nil && sha256.Sum256(present) == r.SHA256 {
		return false, os.Chmod(dest, mode)
	}
	content, err := source.ReadFile(ctx, r.env, r.path)
	if err != nil {
		return false, err
	}
	if sha256.Sum256(content) != r.SHA256 {
		return false, errors.New("the file does not have the hash that was announced; sync again")
	}
	if err := os.MkdirAll(filepath.Dir(dest), 0o700); err != nil {
		return false, err
	}
	// A child that is forked while the file is open would hold it, and make it too busy to execute.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return true, hostos.WriteFile(dest, content, mode, root)
}

// prune removes from the folder relative, below dir, all that is not wanted, and empty folders.
func prune(dir, relative string, wanted map[string]remoteFile) error {
	entries, err := os.ReadDir(filepath.Join(dir, relative))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		name := filepath.Join(relative, entry.Name())
		if entry.IsDir() {
			err = errors.Join(err, prune(dir, name, wanted))
			_ = os.Remove(filepath.Join(dir, name)) // It fails unless the folder is empty.
		} else if _, keep := wanted[filepath.ToSlash(name)]; !keep {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
		}
	}
	return err
}

// Synced returns the names of the extensions in the extension_modules of opts, by kind.
func Synced(opts *data.Map) *data.Map {
	root, byKind := text(opts, "extension_modules"), &data.Map{}
	kinds, _ := os.ReadDir(root) // It is missing until the first sync.
	for _, kind := range kinds {
		entries, _ := os.ReadDir(filepath.Join(root, kind.Name()))
		var names []string
		for _, entry := range entries {
			names = append(names, stem(entry.Name()))
		}
		if len(names) > 0 {
			byKind.Set(kind.Name(), data.ListOf(names...))
		}
	}
	return byKind
}
