//go:build linux

package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/brine-fleet/brine/internal/builtin/modules/cp"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/transfer"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const exitNoSource = 42 // as in Salt

type cpFlags struct {
	execFlags
	chunked bool
}

func cpCommand() *cobra.Command {
	f := &cpFlags{execFlags: execFlags{static: true}}
	command := &cobra.Command{Use: "cp [flags] TARGET SOURCE... DEST", Short: "Copy files to minions", RunE: f.run}
	command.ValidArgsFunction = completeWords(f.acceptedIDs)
	flags := command.Flags()
	// Salt gave -C another meaning here, so a compound target needs its long flag.
	flags.BoolVarP(&f.chunked, "chunked", "C", false, "also copy folders, make missing ones, and keep modes")
	flags.BoolP("no-compression", "n", false, "ignored: transfers are not compressed")
	f.addJobFlags(flags)
	return command
}

func (f *cpFlags) run(command *cobra.Command, args []string) error {
	if len(args) < 3 || args[len(args)-1] == "" {
		return usageError(command, "give a target, one or more sources and a destination")
	}
	target, err := f.target(command, args[0])
	if err != nil {
		return err
	}
	var load shipment
	for _, source := range args[1 : len(args)-1] {
		if err := load.addSource(source, f.chunked); err != nil {
			return err
		}
	}
	return f.withMaster(command, func(c *console) error {
		return f.send(command.Context(), c, &load, target, args[len(args)-1])
	})
}

// send runs one ordinary job. It holds only the upload's name, so no content reaches the job store.
func (f *cpFlags) send(ctx context.Context, c *console, load *shipment, target *wire.Target, dest string) error {
	manifest, err := cp.Manifest(load.parcels)
	if err != nil {
		return err
	}
	var conn *grpc.ClientConn // of its own, so the job's outcomes share nothing with it
	if c.cfg.SockDir == "" {  // The configuration is broken.
		conn, err = link.DialFor(f.config.dir)
	} else {
		conn, err = dialMaster(c.cfg)
	}
	if err != nil {
		return err
	}
	defer conn.Close()
	spool, release, err := transfer.Upload(ctx, conn, manifest, load.paths)
	if err != nil {
		return err
	}
	defer release()
	call, err := wire.NewCall(cp.Receiver, fn.Args{Positional: []data.Value{spool, dest, f.chunked}})
	if err != nil {
		return err
	}
	err = f.runJob(ctx, c, &wire.JobRequest{Target: target, Calls: []*wire.Call{call}, TimeoutMs: f.timeout.milliseconds(), Strict: f.strict})
	if exit, ok := errors.AsType[*exitError](err); ok && exit.hint == compoundHint {
		exit.hint = "for a compound target, add --compound"
	}
	return err
}

// A shipment is what salt-cp sends.
type shipment struct {
	parcels []cp.Parcel
	paths   []string // of the parcels that are files
}

func (s *shipment) addSource(source string, folders bool) error {
	path, err := filepath.Abs(source)
	if err == nil {
		path, err = filepath.EvalSymlinks(path) // As in Salt, a link goes by its target's name.
	}
	if errors.Is(err, fs.ErrNotExist) {
		return &exitError{code: exitNoSource, cause: fmt.Errorf("%s does not exist", source)}
	} else if err != nil {
		return err
	}
	return s.add(path, filepath.Base(path), folders)
}

// add follows links. A loop of them ends at the system's limit on links in one path.
func (s *shipment) add(path, name string, folders bool) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		s.parcels, s.paths = append(s.parcels, cp.Parcel{Name: name, Mode: info.Mode()}), append(s.paths, path)
		return nil
	case !info.IsDir():
		return fmt.Errorf("%s is neither a file nor a folder", path)
	case !folders:
		return &exitError{code: exitFailure, cause: fmt.Errorf("%s is a directory", path), hint: "to copy a folder, add --chunked"}
	}
	entries, err := os.ReadDir(path)
	if len(entries) == 0 {
		s.parcels = append(s.parcels, cp.Parcel{Name: name, Mode: info.Mode()})
	}
	for _, entry := range entries {
		if err == nil {
			err = s.add(filepath.Join(path, entry.Name()), filepath.Join(name, entry.Name()), true)
		}
	}
	return err
}
