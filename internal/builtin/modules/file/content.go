package file

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/digest"
)

// withContent lets use read a file until ctx ends. It refuses a named pipe, which could block for ever.
func withContent(ctx context.Context, path string, use func(io.Reader) error) error {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	defer context.AfterFunc(ctx, func() { _ = f.Close() })()
	if info, err := f.Stat(); err == nil && info.Mode().Type() == fs.ModeNamedPipe {
		return &fs.PathError{Op: "read", Path: path, Err: errors.New("is a named pipe")}
	}
	if err := use(f); ctx.Err() == nil {
		return err
	}
	return context.Cause(ctx)
}

func readWhole(ctx context.Context, path string) (content []byte, err error) {
	err = withContent(ctx, path, func(r io.Reader) error {
		if content, err = io.ReadAll(io.LimitReader(r, files.MaxRead+1)); len(content) > files.MaxRead {
			return fmt.Errorf("%s is larger than %d MiB, the most that is read into memory", path, files.MaxRead>>20)
		}
		return err
	})
	return content, err
}

type readArgs struct {
	pathArg
	Binary bool `arg:"binary" doc:"return bytes, not text"`
}

func read(ctx context.Context, _ fn.Env, a readArgs) (data.Value, error) {
	content, err := readWhole(ctx, a.Path)
	switch {
	case err != nil:
		return nil, err
	case a.Binary:
		return content, nil
	case !utf8.Valid(content):
		return nil, fmt.Errorf("%s is not UTF-8 text; add binary=True to read its bytes", a.Path)
	}
	return string(content), nil
}

type getHashArgs struct {
	pathArg
	Form      string `arg:"form" default:"sha256" doc:"the kind of hash, such as md5 or sha512"`
	ChunkSize int    `arg:"chunk_size" default:"65536" doc:"ignored"`
}

func getHash(ctx context.Context, _ fn.Env, a getHashArgs) (data.Value, error) {
	return hashFile(ctx, a.expanded(), a.Form)
}

func hashFile(ctx context.Context, path, form string) (data.Value, error) {
	h, err := digest.New(form)
	if err != nil {
		return nil, err
	}
	err = withContent(ctx, path, func(r io.Reader) error {
		_, err := io.Copy(h, r)
		return err
	})
	return hex.EncodeToString(h.Sum(nil)), err
}
