//go:build linux

package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// masterFlags are those of a command that talks to the master.
type masterFlags struct {
	config configFlags
	output outputFlags
	login  loginFlags
}

// A console is a command's line to the master, and its screen.
type console struct {
	wire.ControlClient
	*screen
	cfg *config.Master
}

// withMaster connects to the master and calls use.
func (f *masterFlags) withMaster(command *cobra.Command, use func(*console) error) error {
	var conn *grpc.ClientConn
	cfg, err := config.LoadMaster(f.config.dir)
	if err != nil {
		// A running master carries on with its last good configuration, so commands must too.
		var dialErr error
		if conn, dialErr = link.DialFor(f.config.dir); dialErr != nil {
			return err
		}
		defer conn.Close()
		if mayRead(err) {
			notify("using default options, because the configuration is broken: ", err.Error())
		}
		cfg = &config.Master{ShowTimeout: true, Common: config.Common{Color: true}}
	}
	f.config.warn(&cfg.Common)
	s, err := f.output.open(command, &cfg.Common)
	if err != nil {
		return err
	}
	if conn == nil {
		if conn, err = dialMaster(cfg); err != nil {
			return s.finish(err)
		}
		defer conn.Close()
	}
	signOut, err := f.login.signIn(command, conn, cfg)
	if err != nil {
		return s.finish(err)
	}
	defer signOut()
	return s.finish(use(&console{ControlClient: wire.NewControlClient(conn), screen: s, cfg: cfg}))
}

// mayRead reports whether a configuration is at fault, rather than kept from this user, as one that holds secrets should be.
func mayRead(fault error) bool {
	failure, ok := errors.AsType[*config.Error](fault)
	if !ok || os.Geteuid() == 0 {
		return true
	}
	return !strings.Contains(failure.Problem, syscall.EACCES.Error())
}

func dialMaster(cfg *config.Master) (*grpc.ClientConn, error) {
	socket := link.SocketIn(cfg.SockDir, "master")
	conn, err := link.DialShared(socket, cfg.ConfigDir)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED):
		return nil, &exitError{
			code:  exitFailure,
			cause: fmt.Errorf("the master is not running: nothing answers at %s", socket),
			hint:  "start it with salt-master, or name its configuration folder with -c",
		}
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("permission denied at %s: neither it nor the master's shared socket can be used from here", socket)
	}
	return conn, err
}

// acceptedIDs is for a shell's completion, so it is quick and silent. Minions choose their ids, so it leaves out any that a shell would read as more than a word.
func (f *masterFlags) acceptedIDs() (ids []string) {
	conn, err := link.DialFor(f.config.dir)
	if err != nil {
		return nil
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	list, _ := wire.NewControlClient(conn).ListKeys(ctx, &wire.Empty{})
	plain := regexp.MustCompile(`^\w[\w.-]*$`)
	for _, key := range list.GetKeys() {
		if key.GetState() == accepted && plain.MatchString(key.GetId()) {
			ids = append(ids, key.GetId())
		}
	}
	return ids
}
