package archive

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type makeZipArgs struct {
	zipArgs
	Zip64 bool `arg:"zip64" doc:"ignored: it is used when it is needed"`
}

func makeZip(ctx context.Context, env fn.Env, a makeZipArgs) (data.Value, error) {
	if a.Runas != "" { // Only a program can run as another user.
		return runZip(ctx, env, a.zipArgs)
	}
	sources, err := a.expand(ctx, env, a.Sources, a.Cwd)
	if err = cmp.Or(err, a.render(ctx, env, &a.ZipFile)); err != nil {
		return nil, err
	}
	r, w := io.Pipe()
	added := &data.List{}
	done := make(chan struct{})
	go func() {
		defer close(done)
		z := zip.NewWriter(w)
		err := a.addAll(ctx, z, sources, added)
		if err == nil {
			err = z.Close()
		}
		w.CloseWithError(err)
	}()
	f, err := file.Perms{}.Dest(a.ZipFile).Write(r)
	_ = r.Close()
	if <-done; err != nil {
		return nil, err
	}
	return added, f.Close()
}

func (a makeZipArgs) addAll(ctx context.Context, z *zip.Writer, sources []string, added *data.List) error {
	for _, source := range sources {
		if !filepath.IsAbs(source) {
			source = filepath.Join(a.Cwd, source)
		}
		if !filepath.IsAbs(source) {
			return errors.New("a relative source needs cwd, which must be absolute")
		}
		if err := filepath.WalkDir(source, func(path string, _ fs.DirEntry, err error) error {
			name := strings.TrimPrefix(filepath.ToSlash(path[len(filepath.VolumeName(path)):]), "/")
			if inside, outside := filepath.Rel(a.Cwd, path); outside == nil && filepath.IsLocal(inside) {
				name = filepath.ToSlash(inside)
			}
			if err == nil && path != filepath.Clean(a.ZipFile) {
				name, err = add(z, path, name)
				added.Items = append(added.Items, name)
			}
			return cmp.Or(err, ctx.Err())
		}); err != nil {
			return errors.New(err.Error()) // A missing source must not pass for a missing folder.
		}
	}
	return nil
}

func add(z *zip.Writer, path, name string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	header, err := zip.FileInfoHeader(info)
	if err != nil {
		return "", err
	}
	if header.Name, header.Method = name, zip.Deflate; info.IsDir() {
		header.Name += "/"
	}
	w, err := z.CreateHeader(header)
	if err != nil || info.IsDir() {
		return header.Name, err
	}
	content, err := files.OpenLocated(path)
	if err != nil {
		return "", err
	}
	defer content.Close()
	_, err = io.Copy(w, content)
	return name, err
}
