package cp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Receiver is the function that salt-cp runs.
const Receiver = "cp.recv_spool"

// A Parcel is a file, or an empty folder, that salt-cp sends.
type Parcel struct {
	Name string // below the destination
	Mode fs.FileMode
}

// Manifest encodes parcels as file 0 of an upload. The contents of those that are not folders follow it.
func Manifest(parcels []Parcel) ([]byte, error) {
	modes := &data.Map{}
	for _, p := range parcels {
		if modes.Has(p.Name) {
			return nil, fmt.Errorf("two sources would both be copied as %s", p.Name)
		}
		modes.Set(p.Name, int(p.Mode))
	}
	return data.Pack(modes)
}

func readManifest(ctx context.Context, source files.Source, spool string) (parcels []Parcel, err error) {
	info, content, err := files.Get(ctx, source, spool, "0", [32]byte{}) // Not ReadFile, which would cache it.
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("salt-cp needs the master's file server, and this minion is set to use its own files")
	} else if err != nil {
		return nil, err
	}
	defer content.Close()
	packed, err := files.ReadAll("the list of files", files.Checked(content, info))
	if err != nil {
		return nil, err
	}
	modes, err := data.UnpackMap(packed)
	for name, mode := range modes.All() {
		bits, _ := data.Number(mode)
		parcels = append(parcels, Parcel{data.Str(name), fs.FileMode(bits)})
	}
	return parcels, err
}

type receiveArgs struct {
	Spool   string `arg:"spool,required" doc:"names the upload, for as long as the command runs"`
	Dest    string `arg:"dest,required" doc:"a file, or a folder to put the files in"`
	Chunked bool   `arg:"chunked" doc:"make folders, and keep modes"`
}

// A recipient is a host that salt-cp writes on.
type recipient interface {
	isDir(path string) bool
	makeDir(path string) error
	fetch(ctx context.Context, spool, name string, dest files.Dest) error
	notify(notice string)
}

type thisHost struct{ env fn.Env }

func (thisHost) isDir(path string) bool    { return isDir(path) }
func (thisHost) makeDir(path string) error { return os.MkdirAll(path, 0o777) }
func (h thisHost) notify(notice string)    { h.env.Notify(notice) }

func (h thisHost) fetch(ctx context.Context, spool, name string, dest files.Dest) error {
	return closed(files.Copy(ctx, h.env.Files(), spool, name, dest))
}

func receive(ctx context.Context, env fn.Env, a receiveArgs) (data.Value, error) {
	return deliver(ctx, thisHost{env}, env.Files(), a)
}

func deliver(ctx context.Context, host recipient, source files.Source, a receiveArgs) (fn.Result, error) {
	parcels, err := readManifest(ctx, source, a.Spool)
	if err != nil {
		return fn.Result{}, err
	}
	oneFile := len(parcels) == 1 && !parcels[0].Mode.IsDir() && !strings.Contains(parcels[0].Name, "/")
	toDir := host.isDir(a.Dest)
	inside := !oneFile || toDir || strings.HasSuffix(filepath.ToSlash(a.Dest), "/")
	if !a.Chunked && !toDir && (inside || !host.isDir(filepath.Dir(a.Dest))) {
		return fn.Result{Value: "Destination unavailable", Retcode: 1}, nil
	}
	outcomes, retcode, number := &data.Map{}, 0, 0
	for _, p := range parcels {
		dest := files.Dest{Path: a.Dest, Mode: 0o666}
		if inside {
			dest.Path = filepath.Join(a.Dest, filepath.Join("/", p.Name))
		}
		if a.Chunked {
			dest.Mode, dest.ForceMode, dest.MakeDirs = p.Mode, true, 0o777
		}
		if p.Mode.IsDir() {
			err = host.makeDir(dest.Path)
		} else {
			number++
			err = host.fetch(ctx, a.Spool, strconv.Itoa(number), dest)
		}
		outcomes.Set(dest.Path, err == nil)
		if err == nil {
			continue
		}
		if retcode = 1; a.Chunked { // As in Salt, only this form puts the reason in the value.
			outcomes.Set(dest.Path, err.Error())
		} else {
			host.notify(err.Error())
		}
	}
	return fn.Result{Value: outcomes, Retcode: retcode}, nil
}
