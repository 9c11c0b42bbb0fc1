package link

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"net"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
)

// A call with this header, even an empty one, has the rights of that token and none of its caller's.
const tokenHeader = "brine-token-bin" //nolint:gosec // It is the header's name.

// maxTokenBytes is more than any real token has.
const maxTokenBytes = 256

type tokenKey struct{}

// WithToken returns a context whose calls on a local connection are made with a token.
func WithToken(ctx context.Context, token string) context.Context {
	return context.WithValue(ctx, tokenKey{}, token[:min(len(token), maxTokenBytes)])
}

// TokenOf returns the token of a call on a local server, and whether its caller asks to be known by that alone.
func TokenOf(ctx context.Context) (token string, byToken bool) {
	values := metadata.ValueFromIncomingContext(ctx, tokenHeader)
	return strings.Join(values, ""), len(values) > 0
}

// bearer sends the token of a call's context. If it is set to always, it sends an empty one for none.
type bearer struct{ always bool }

func (bearer) RequireTransportSecurity() bool { return false }

func (b bearer) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	if token, given := ctx.Value(tokenKey{}).(string); given || b.always {
		return map[string]string{tokenHeader: token}, nil
	}
	return nil, nil
}

// dialShared connects to the daemon at path or, for a user who is kept from that, to the address of its configuration folder.
func dialShared(path, configDir string) (net.Conn, error) {
	conn, err := dialPath(path)
	if errors.Is(err, fs.ErrPermission) {
		return dialFolder(configDir, filepath.Dir(path))
	}
	return conn, err
}

// DialShared is DialLocal for a daemon that also answers other users, through ListenFor.
func DialShared(path, configDir string) (*grpc.ClientConn, error) {
	conn, err := dialShared(path, configDir)
	if err != nil {
		return nil, err
	}
	return localClient(conn)
}

// DialPublic is DialShared for a process that acts for others: its calls have only the rights of
// their tokens. It connects when it is first used, and again whenever the daemon has restarted.
func DialPublic(path, configDir string) (*grpc.ClientConn, error) {
	const window = 1 << 20 // Fixed, so that gRPC sends no pings to measure the line.
	retry := backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 1.6, MaxDelay: 250 * time.Millisecond}
	return grpc.NewClient("passthrough:///master",
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return dialShared(path, configDir) }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: 20 * time.Second}),
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(16*window),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		grpc.WithPerRPCCredentials(bearer{always: true}),
	)
}
