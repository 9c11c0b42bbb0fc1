package transfer

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"

	"google.golang.org/grpc"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// A Client is a master's file server as a files.Source. What it reads is kept under cachedir/files.
type Client struct {
	cache  files.Cache
	shared func() (grpc.ClientConnInterface, error)
	dial   func(context.Context) (grpc.ClientConnInterface, func(), error)
}

// NewClient asks over the connection that shared returns. For a large file it calls dial,
// and then the function that closes what was dialled.
func NewClient(cacheDir string, shared func() (grpc.ClientConnInterface, error),
	dial func(context.Context) (grpc.ClientConnInterface, func(), error)) *Client {
	return &Client{cache: files.Cache(filepath.Join(cacheDir, "files")), shared: shared, dial: dial}
}

// connect returns a service for one transfer, with the context to call it in. Calling end finishes both.
func (c *Client) connect(ctx context.Context, large bool) (_ context.Context, _ wire.FilesClient, end func(), err error) {
	var conn grpc.ClientConnInterface
	hangUp := func() {}
	if large {
		conn, hangUp, err = c.dial(ctx)
	} else {
		conn, err = c.shared()
	}
	if err != nil { // Only its text: a missing key file must not pass for a missing file on the master.
		return nil, nil, nil, errors.New("cannot ask the master for files: " + fromStatus(err).Error())
	}
	ctx, cancel := context.WithCancel(ctx)
	return ctx, wire.NewFilesClient(conn), func() { cancel(); hangUp() }, nil
}

// Envs implements files.Source.
func (c *Client) Envs(ctx context.Context) ([]string, error) {
	ctx, master, end, err := c.connect(ctx, false)
	if err != nil {
		return nil, err
	}
	defer end()
	reply, err := master.Envs(ctx, &wire.FileRequest{})
	return recast[string](reply.GetNames()), fromStatus(err)
}

// List implements files.Source.
func (c *Client) List(ctx context.Context, env, dir string) (files.Listing, error) {
	ctx, master, end, err := c.connect(ctx, false)
	if err != nil {
		return files.Listing{}, err
	}
	defer end()
	reply, err := master.List(ctx, &wire.FileRequest{Env: []byte(env), Path: []byte(dir)})
	listing := files.Listing{Files: recast[string](reply.GetNames()), Dirs: recast[string](reply.GetDirs()), Symlinks: map[string]string{}}
	for _, link := range reply.GetLinks() {
		listing.Symlinks[string(link.GetPath())] = string(link.GetTarget())
	}
	return listing, fromStatus(err)
}

// Stat implements files.Source.
func (c *Client) Stat(ctx context.Context, env, name string) (files.Info, error) {
	info, _, err := c.get(ctx, &wire.FileRequest{Env: []byte(env), Path: []byte(name), Limit: -1})
	return info, err
}

// Get implements files.Getter.
func (c *Client) Get(ctx context.Context, env, name string, have [32]byte) (files.Info, io.ReadCloser, error) {
	request := &wire.FileRequest{Env: []byte(env), Path: []byte(name), Have: have[:], Limit: maxSmall}
	info, content, err := c.get(ctx, request)
	if err != nil || content != nil || info.SHA256 == have {
		return info, content, err
	}
	request.Limit = math.MaxInt64
	return c.get(ctx, request)
}

func (c *Client) get(ctx context.Context, request *wire.FileRequest) (files.Info, io.ReadCloser, error) {
	ctx, master, end, err := c.connect(ctx, request.GetLimit() > maxSmall)
	if err != nil {
		return files.Info{}, nil, err
	}
	stream, err := master.Get(ctx, request)
	var first *wire.FileChunk
	if err == nil {
		first, err = stream.Recv()
	}
	info := decodeInfo(first.GetInfo())
	if err != nil || info.Size > request.GetLimit() || string(info.SHA256[:]) == string(request.GetHave()) {
		end()
		return info, nil, fromStatus(err)
	}
	return info, download{&chunkReader{first.GetData(), stream.Recv}, end}, nil
}

type download struct {
	io.Reader
	end func()
}

func (d download) Close() error {
	d.end()
	return nil
}

// Open implements files.Source. The whole file has arrived, and been checked, before it returns.
func (c *Client) Open(ctx context.Context, env, name string) (io.ReadCloser, error) {
	dest, err := c.cache.Dest(env, name)
	if err != nil {
		return nil, err
	}
	f, err := files.Copy(ctx, c, env, name, dest)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// ReadFile implements files.Source.
func (c *Client) ReadFile(ctx context.Context, env, name string) ([]byte, error) {
	f, err := c.Open(ctx, env, name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return files.ReadAll(name, f)
}

// Push implements files.Pusher.
func (c *Client) Push(ctx context.Context, name string, content *os.File) error {
	_, err := files.Retry(ctx, func() (*wire.FileReceipt, error) {
		info, err := new(files.Hashes).Of(content)
		if err != nil {
			return nil, err
		}
		ctx, master, end, err := c.connect(ctx, info.Size > maxSmall)
		if err != nil {
			return nil, err
		}
		defer end()
		stream, err := master.Push(ctx)
		if err != nil {
			return nil, fromStatus(err)
		}
		header := encodeInfo(info)
		header.Path = []byte(name)
		// After io.EOF, the reply gives the master's reason.
		if err := sendFile(stream.Send, header, io.NewSectionReader(content, 0, info.Size)); err != nil && !errors.Is(err, io.EOF) {
			return nil, fromStatus(err)
		}
		receipt, err := stream.CloseAndRecv()
		return receipt, fromStatus(err)
	})
	return err
}
