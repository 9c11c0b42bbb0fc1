package cp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

type pushArgs struct {
	Path         string `arg:"path,required" doc:"an absolute path on the minion"`
	KeepSymlinks bool   `arg:"keep_symlinks" doc:"store it under the path as given, not that of a link's target"`
	UploadPath   string `arg:"upload_path" doc:"store it under this path instead"`
	RemoveSource bool   `arg:"remove_source" doc:"delete the file once the master has it"`
}

// pushed gives Salt's False for a failure, with the reason beside it.
func pushed(env fn.Env, err error) (data.Value, error) {
	if err != nil {
		env.Notify(err.Error())
		return fn.Result{Value: false, Retcode: 1}, nil
	}
	return true, nil
}

func push(ctx context.Context, env fn.Env, a pushArgs) (data.Value, error) {
	return pushed(env, a.send(ctx, env))
}

func (a pushArgs) send(ctx context.Context, env fn.Env) error {
	master, ok := env.Files().(files.Pusher)
	if !ok {
		return errors.New("there is no master to send files to")
	}
	source, err := realPath(a.Path)
	if err != nil {
		return err
	} else if a.KeepSymlinks {
		source = a.Path
	}
	f, err := files.OpenLocated(source)
	if err != nil {
		return err
	}
	defer f.Close()
	name := cmp.Or(a.UploadPath, source)
	if err := master.Push(ctx, strings.TrimLeft(filepath.ToSlash(name[len(filepath.VolumeName(name)):]), "/"), f); err != nil || !a.RemoveSource {
		return err
	}
	p, err := files.Locate(a.Path, !a.KeepSymlinks)
	if err != nil {
		return err
	}
	defer p.Close()
	return p.Remove()
}

func realPath(name string) (string, error) {
	if !filepath.IsAbs(name) {
		return "", fmt.Errorf("path %q is not absolute", name)
	}
	p, err := files.Locate(name, true)
	if err != nil {
		return "", err
	}
	defer p.Close()
	return p.Path, nil
}

type pushDirArgs struct {
	Path       string `arg:"path,required" doc:"an absolute path on the minion"`
	Glob       string `arg:"glob" default:"*" doc:"only files whose names match"`
	UploadPath string `arg:"upload_path" doc:"store the folder under this path instead"`
}

func pushDir(ctx context.Context, env fn.Env, a pushDirArgs) (data.Value, error) {
	top, err := realPath(a.Path)
	if err != nil {
		return pushed(env, err)
	}
	nothing := fmt.Errorf("%s has no file to send", top)
	err = filepath.WalkDir(top, func(name string, entry fs.DirEntry, err error) error {
		if info, broken := os.Stat(name); err != nil || broken != nil || !info.Mode().IsRegular() || !glob.Match(a.Glob, entry.Name()) {
			return err
		}
		nothing = nil
		one := pushArgs{Path: name}
		if a.UploadPath != "" {
			one.UploadPath = filepath.Join(a.UploadPath, strings.TrimPrefix(name, top))
		}
		return one.send(ctx, env)
	})
	return pushed(env, cmp.Or(err, nothing))
}
