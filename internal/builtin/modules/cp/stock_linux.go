package cp

import (
	"context"
	"errors"
	"fmt"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/stock"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// ReceiveOnStock is Receiver for a stock minion. It runs on the master.
func ReceiveOnStock(ctx context.Context, minion stock.Remote, args fn.Args) (fn.Result, error) {
	a, err := fn.Bind[receiveArgs](args)
	if err != nil {
		return fn.Result{}, err
	}
	source, err := minion.Files(a.Spool)
	if err != nil {
		return fn.Result{}, err
	}
	return deliver(ctx, stockHost{minion}, source, a)
}

type stockHost struct{ stock.Remote }

// call passes everything by name, since a minion takes a positional path such as a=b for a keyword.
func (h stockHost) call(function string, keywords ...data.Value) (data.Value, error) {
	result, err := h.Call(function, fn.Args{Keyword: data.MapOf(keywords...)})
	if err == nil && result.Retcode != 0 {
		err = errors.New(data.Str(result.Value))
	}
	return result.Value, err
}

func (h stockHost) notify(notice string) { h.Notify(notice) }

func (h stockHost) isDir(path string) bool {
	exists, _ := h.call("file.directory_exists", "path", path)
	return exists == true
}

func (h stockHost) makeDir(path string) error {
	_, err := h.call("file.mkdir", "dir_path", path)
	return err
}

// fetch sets the mode on an empty file first, so that a secret is never readable on the way.
func (h stockHost) fetch(_ context.Context, spool, name string, dest files.Dest) error {
	if dest.ForceMode {
		if _, err := h.call("cp.recv_chunked", "dest", dest.Path, "chunk", "", "compressed", false, "mode", int(dest.Mode.Perm())); err != nil {
			return err
		}
	}
	written, err := h.call("cp.get_file", "path", "salt://"+name, "dest", dest.Path, "saltenv", spool)
	if err == nil && !data.Truthy(written) {
		err = fmt.Errorf("the minion could not write %s", dest.Path)
	}
	return err
}
