package cp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/digest"
)

func envs(ctx context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	names, err := env.Files().Envs(ctx)
	return data.ListOf(slices.Sorted(slices.Values(names))...), err
}

// list is empty for an environment that is not there, as in Salt.
func list(ctx context.Context, env fn.Env, saltenv, dir string) (files.Listing, error) {
	listing, err := env.Files().List(ctx, saltenv, dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return listing, err
}

type listArgs struct {
	envArg
	Prefix string `arg:"prefix" doc:"only paths that start with this"`
}

// names returns those of a part of the listing that have the prefix, which may end within a name.
func (a listArgs) names(ctx context.Context, env fn.Env, part func(files.Listing) []string) ([]string, error) {
	prefix := strings.Trim(a.Prefix, "/")
	listing, err := list(ctx, env, a.in(env), path.Dir(prefix))
	return slices.DeleteFunc(part(listing), func(name string) bool { return !strings.HasPrefix(name, prefix) }), err
}

func listFiles(ctx context.Context, env fn.Env, a listArgs) (data.Value, error) {
	names, err := a.names(ctx, env, func(l files.Listing) []string { return l.Files })
	return data.ListOf(names...), err
}

func listDirs(ctx context.Context, env fn.Env, a listArgs) (data.Value, error) {
	names, err := a.names(ctx, env, func(l files.Listing) []string { return l.Dirs })
	return data.ListOf(names...), err
}

func listLinks(ctx context.Context, env fn.Env, a listArgs) (data.Value, error) {
	var targets map[string]string
	names, err := a.names(ctx, env, func(l files.Listing) []string {
		targets = l.Symlinks
		return slices.Sorted(maps.Keys(targets))
	})
	links := &data.Map{}
	for _, name := range names {
		links.Set(name, targets[name])
	}
	return links, err
}

func listStates(ctx context.Context, env fn.Env, a envArg) (data.Value, error) {
	listing, err := list(ctx, env, a.in(env), "")
	return data.ListOf(listing.SLSNames()...), err
}

type hashArgs struct {
	pathArgs
	HashType string `arg:"hash_type,keyword" doc:"such as sha256 or md5; by default the minion's hash_type"`
}

func hashFile(ctx context.Context, env fn.Env, a hashArgs) (data.Value, error) {
	configured, _ := env.Opts().Value("hash_type").(string)
	kind := cmp.Or(a.HashType, configured, "sha256")
	result := func(sum []byte) *data.Map { return data.MapOf("hsum", fmt.Sprintf("%x", sum), "hash_type", kind) }
	hash, err := digest.New(kind)
	if err != nil {
		return nil, err
	}
	var content io.ReadCloser
	missing := data.Value("")
	switch saltenv, name, served := files.ParseURL(a.Path, a.in(env)); {
	case served && kind == "sha256": // The master knows this one, so nothing is copied.
		info, err := env.Files().Stat(ctx, saltenv, name)
		return orIfMissing(missing, result(info.SHA256[:]), err)
	case served:
		content, err = env.Files().Open(ctx, saltenv, name)
	default:
		missing = &data.Map{}
		content, err = files.OpenRegular(name)
	}
	if err != nil {
		return orIfMissing(missing, nil, err)
	}
	defer content.Close()
	_, err = io.Copy(hash, content)
	return result(hash.Sum(nil)), err
}

type statArgs struct {
	pathArgs
	Octal bool `arg:"octal" default:"true" doc:"return text such as 0644, not the number with the file's type"`
}

func statFile(ctx context.Context, env fn.Env, a statArgs) (data.Value, error) {
	var mode int
	if saltenv, name, served := files.ParseURL(a.Path, a.in(env)); served {
		info, err := env.Files().Stat(ctx, saltenv, name)
		if err != nil {
			return orIfMissing(nil, nil, err)
		}
		mode = syscall.S_IFREG | int(info.Mode.Perm())
	} else {
		st, err := hostos.StatOf(name)
		if err != nil {
			return orIfMissing(nil, nil, &fs.PathError{Op: "stat", Path: name, Err: err})
		}
		mode = int(st.Mode)
	}
	if a.Octal {
		return fmt.Sprintf("%04o", mode&0o7777), nil
	}
	return mode, nil
}
