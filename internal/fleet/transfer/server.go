package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"google.golang.org/grpc"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// A Server is a master's side of every transfer.
type Server struct {
	cfg    *config.Common
	source files.Source
	caller func(context.Context) (id string, err error)
	spool  spool
}

// NewServer serves source. caller returns the id of the minion that makes a call, or an error if
// its key is no longer accepted; it is asked again for each chunk. The master must hold its lock,
// since the spool of an earlier one is removed.
func NewServer(cfg *config.Common, source files.Source, caller func(context.Context) (string, error)) *Server {
	s := &Server{cfg: cfg, source: source, caller: caller}
	s.spool.reset(filepath.Join(cfg.CacheDir, "salt-cp"))
	return s
}

// RegisterFiles adds the service that minions call.
func (s *Server) RegisterFiles(r grpc.ServiceRegistrar) {
	wire.RegisterFilesServer(r, filesServer{Server: s})
}

// RegisterSpool adds the service that salt-cp calls. It belongs on the control socket only.
func (s *Server) RegisterSpool(r grpc.ServiceRegistrar) { wire.RegisterSpoolServer(r, &s.spool) }

// Source returns what serves an environment to minions.
func (s *Server) Source(env string) (files.Source, error) {
	if strings.HasPrefix(env, spoolPrefix) {
		return s.spool.source(env)
	}
	return s.source, nil
}

// PushedPath returns where a file that a minion pushes belongs, or why it is refused.
func (s *Server) PushedPath(id, path string, size int64) (string, error) {
	if !s.cfg.FileRecv {
		return "", errors.New("the master takes no files unless file_recv is set")
	}
	if size > int64(s.cfg.FileRecvMaxSize)<<20 {
		return "", fmt.Errorf("the file is larger than the master's file_recv_max_size, %d MiB", s.cfg.FileRecvMaxSize)
	}
	name, err := files.Clean(path)
	if err != nil || name == "" {
		return "", fmt.Errorf("path %q is %w", path, files.ErrRefused)
	}
	return filepath.Join(s.cfg.CacheDir, "minions", id, "files", name), nil
}

type filesServer struct {
	wire.UnimplementedFilesServer
	*Server
}

func (s filesServer) Envs(ctx context.Context, _ *wire.FileRequest) (*wire.FileListing, error) {
	if _, err := s.caller(ctx); err != nil {
		return nil, toStatus(err)
	}
	envs, err := s.source.Envs(ctx)
	return &wire.FileListing{Names: recast[[]byte](envs)}, toStatus(err)
}

func (s filesServer) List(ctx context.Context, request *wire.FileRequest) (*wire.FileListing, error) {
	if _, err := s.caller(ctx); err != nil {
		return nil, toStatus(err)
	}
	listing, err := s.source.List(ctx, string(request.GetEnv()), string(request.GetPath()))
	reply := &wire.FileListing{Names: recast[[]byte](listing.Files), Dirs: recast[[]byte](listing.Dirs)}
	for name, target := range listing.Symlinks {
		reply.Links = append(reply.Links, &wire.FileLink{Path: []byte(name), Target: []byte(target)})
	}
	return reply, toStatus(err)
}

func (s filesServer) Get(request *wire.FileRequest, stream wire.Files_GetServer) error {
	return toStatus(s.get(request, stream))
}

func (s filesServer) get(request *wire.FileRequest, stream wire.Files_GetServer) (err error) {
	ctx, env, name := stream.Context(), string(request.GetEnv()), string(request.GetPath())
	if _, err := s.caller(ctx); err != nil {
		return err
	}
	source, err := s.Source(env)
	if err != nil {
		return err
	}
	info, err := source.Stat(ctx, env, name)
	if err != nil {
		return err
	}
	if info.Size > request.GetLimit() || bytes.Equal(request.GetHave(), info.SHA256[:]) {
		return stream.Send(&wire.FileChunk{Info: encodeInfo(info)})
	}
	content, err := source.Open(ctx, env, name)
	if err != nil {
		return err
	}
	defer content.Close()
	return sendFile(func(chunk *wire.FileChunk) error {
		if _, err := s.caller(ctx); err != nil {
			return err
		}
		return stream.Send(chunk)
	}, encodeInfo(info), content)
}

func (s filesServer) Push(stream wire.Files_PushServer) error { return toStatus(s.push(stream)) }

func (s filesServer) push(stream wire.Files_PushServer) error {
	var id string
	next := func() (*wire.FileChunk, error) {
		chunk, err := stream.Recv()
		if err == nil {
			id, err = s.caller(stream.Context())
		}
		return chunk, err
	}
	first, err := next()
	if err != nil {
		return err
	}
	info := decodeInfo(first.GetInfo())
	path, err := s.PushedPath(id, string(first.GetInfo().GetPath()), info.Size)
	if err != nil {
		return err
	}
	dest := files.Dest{Path: path, Mode: 0o600, MakeDirs: 0o700}
	written, err := dest.Write(files.Checked(&chunkReader{first.GetData(), next}, info))
	if err != nil {
		return err
	}
	return errors.Join(written.Close(), stream.SendAndClose(&wire.FileReceipt{}))
}
