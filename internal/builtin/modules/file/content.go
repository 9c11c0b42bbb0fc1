package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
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

type writeArgs struct {
	pathArg
	Lines []data.Value `arg:"*args" doc:"the lines"`
	Named data.Value   `arg:"args" doc:"the lines, if they would pass for keyword arguments"`
}

func write(_ context.Context, _ fn.Env, a writeArgs) (data.Value, error) {
	if items, isList := data.Items(a.Named); isList {
		a.Lines = items
	} else if a.Named != nil {
		a.Lines = []data.Value{a.Named}
	}
	var text strings.Builder
	for _, line := range a.Lines {
		text.WriteString(data.Str(line) + hostos.Newline)
	}
	path := a.expanded()
	return fmt.Sprintf(`Wrote %d lines to "%s"`, len(a.Lines), path), Perms{}.Dest(path).Replace([]byte(text.String()))
}

type truncateArgs struct {
	pathArg
	Length int `arg:"length,required" doc:"the new size, in bytes"`
}

func truncate(_ context.Context, _ fn.Env, a truncateArgs) (data.Value, error) {
	return nil, At(a.expanded(), true, func(p files.Place) error {
		f, err := p.Open(os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(f.Truncate(int64(a.Length)), f.Close())
	})
}
