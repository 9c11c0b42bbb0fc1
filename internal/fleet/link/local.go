package link

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net"
	"os"
	"path/filepath"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"github.com/brine-fleet/brine/internal/fleet/statedir"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// SocketIn returns the path of a daemon's socket in its sock_dir.
func SocketIn(sockDir, role string) string { return filepath.Join(sockDir, "brine-"+role+".sock") }

// A Caller is the local user at the other end of a Unix socket, as the kernel reports it.
type Caller struct{ UID int }

// AuthType implements credentials.AuthInfo.
func (*Caller) AuthType() string { return "unix" }

// CallerOf returns the caller of a method on a local server.
func CallerOf(ctx context.Context) *Caller { return authInfo[*Caller](ctx) }

// IsOurs reports whether the caller is root or the daemon's own user.
func (c *Caller) IsOurs() bool { return isOurs(c.UID) }

func isOurs(uid int) bool { return uid == 0 || uid == os.Geteuid() }

// NewLocalServer returns a server that answers only root and the daemon's own user.
func NewLocalServer() *grpc.Server {
	return NewSharedServer(func(context.Context, string) bool { return false })
}

// NewSharedServer is NewLocalServer, but takes other users' calls too if admits says so. That must not block.
func NewSharedServer(admits func(ctx context.Context, method string) bool, options ...grpc.ServerOption) *grpc.Server {
	return grpc.NewServer(append(options,
		grpc.Creds(handshaker(func(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
			uid, err := peerUID(conn)
			return conn, &Caller{UID: uid}, err
		})),
		grpc.InTapHandle(func(ctx context.Context, call *tap.Info) (context.Context, error) {
			if !CallerOf(ctx).IsOurs() && !admits(ctx, call.FullMethodName) {
				return ctx, status.Error(codes.PermissionDenied, "permission denied: only root and the daemon's own user may do this")
			}
			return ctx, nil
		}),
		grpc.MaxRecvMsgSize(wire.MaxMessage),
		grpc.WaitForHandlers(true),
	)...)
}

// ListenLocal listens at path, owner-only. The caller must hold the daemon's lock, since a socket
// that is already there is taken to be left over from a crash.
func ListenLocal(path string) (net.Listener, error) {
	if err := statedir.Own(filepath.Dir(path)); err != nil {
		return nil, err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := listenAt(path)
	if err != nil {
		return nil, fmt.Errorf("listening on %s: %w", path, err)
	}
	return Owning(&removingListener{listener, path}), nil
}

type removingListener struct {
	net.Listener
	path string
}

func (l *removingListener) Close() error {
	return errors.Join(os.Remove(l.path), l.Listener.Close())
}

// DialLocal connects to the daemon at path.
func DialLocal(path string) (*grpc.ClientConn, error) {
	conn, err := dialPath(path)
	if err != nil {
		return nil, err
	}
	return localClient(conn)
}

func localClient(conn net.Conn) (*grpc.ClientConn, error) {
	return clientOn(conn, grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		grpc.WithPerRPCCredentials(sudoClaim{}), grpc.WithPerRPCCredentials(bearer{}))
}

const sudoHeader = "brine-sudo-user-bin"

// sudoClaim passes on whom sudo says that a command runs for.
type sudoClaim struct{}

func (sudoClaim) RequireTransportSecurity() bool { return false }

func (sudoClaim) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{sudoHeader: wire.Clip(os.Getenv("SUDO_USER"), wire.MaxName)}, nil
}

// SudoUserOf returns the SUDO_USER of the caller of a method on a local server. It is only that caller's word.
func SudoUserOf(ctx context.Context) string {
	return strings.Join(metadata.ValueFromIncomingContext(ctx, sudoHeader), "")
}

// ListenFor listens at an address that follows from a configuration folder alone. It lets
// commands reach a daemon whose configuration has been broken since it started.
func ListenFor(configDir string) (net.Listener, error) {
	address, _, err := addressFor(configDir)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", address)
	if err != nil {
		return nil, err
	}
	return owningForUsers(listener), nil
}

// DialFor connects to the daemon that called ListenFor.
func DialFor(configDir string) (*grpc.ClientConn, error) {
	conn, err := dialFolder(configDir, configDir)
	if err != nil {
		return nil, err
	}
	return localClient(conn)
}

// dialFolder connects to the address of a configuration folder. Anyone can listen at such an address,
// so the daemon must run as root, as this user, or as the owner of that folder or of sockDir.
func dialFolder(configDir, sockDir string) (net.Conn, error) {
	address, owner, err := addressFor(configDir)
	if err != nil {
		return nil, err
	}
	_, sockOwner, _ := addressFor(sockDir) // If it cannot be seen, that is root.
	conn, err := net.Dial("unix", address)
	if err != nil {
		return nil, err
	}
	if uid, err := peerUID(conn); err != nil || (!isOurs(uid) && uid != owner && uid != sockOwner) {
		_ = conn.Close()
		return nil, fs.ErrPermission
	}
	return conn, nil
}
