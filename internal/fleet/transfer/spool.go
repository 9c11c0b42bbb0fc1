package transfer

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"google.golang.org/grpc"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// spoolPrefix starts the environment of an upload. No git ref can hold a colon.
const spoolPrefix = "salt-cp:"

// A spool holds the uploads of the salt-cp commands that are running. Each is an environment with
// an unguessable name, which only the minions of its job are told.
type spool struct {
	wire.UnimplementedSpoolServer
	dir  string
	held sync.Map // a files.Source by environment
}

func (s *spool) reset(dir string) {
	s.dir = dir
	_ = os.RemoveAll(dir) // What a crash left is never served, so failing only wastes room.
}

func (s *spool) source(env string) (files.Source, error) {
	if source, ok := s.held.Load(env); ok {
		return source.(files.Source), nil
	}
	return nil, errors.New("the salt-cp command that offered these files has ended, or did not run on the master that this minion is connected to")
}

func (s *spool) Hold(stream wire.Spool_HoldServer) error {
	dir := filepath.Join(s.dir, rand.Text())
	defer os.RemoveAll(dir)
	for number := 0; ; number++ {
		first, err := stream.Recv()
		if err != nil {
			return err
		} else if first.GetInfo() == nil {
			break
		}
		dest, _ := files.Cache(dir).Dest("files", strconv.Itoa(number)) // Both names are plain.
		written, err := dest.Write(io.LimitReader(&chunkReader{first.GetData(), stream.Recv}, first.GetInfo().GetSize()))
		if err != nil {
			return toStatus(err)
		}
		_ = written.Close()
	}
	env := spoolPrefix + rand.Text()
	s.held.Store(env, files.NewRoots([]config.FileEnv{{Name: env, Dirs: []string{dir + "/files"}}}, config.FileRules{}))
	defer s.held.Delete(env)
	if err := stream.Send(&wire.FileReceipt{Env: env}); err != nil {
		return err
	}
	_, _ = stream.Recv() // It returns when the command is done, or gone.
	return nil
}

// Upload hands the master a manifest and some local files. It returns the environment in which
// minions find them, named 0 (the manifest), 1 and so on, until release is called or ctx ends.
func Upload(ctx context.Context, master grpc.ClientConnInterface, manifest []byte, paths []string) (env string, release func(), err error) {
	stream, err := wire.NewSpoolClient(master).Hold(ctx)
	if err != nil {
		return "", nil, err
	}
	release = func() {
		_ = stream.CloseSend()
		_, _ = stream.Recv() // It returns when the master has removed them.
	}
	err = sendFile(stream.Send, &wire.FileInfo{Size: int64(len(manifest))}, bytes.NewReader(manifest))
	for _, name := range paths {
		if err == nil {
			err = uploadFile(stream.Send, name)
		}
	}
	if err == nil {
		err = stream.Send(&wire.FileChunk{})
	}
	if err != nil && !errors.Is(err, io.EOF) { // After io.EOF, Recv gives the master's reason.
		release()
		return "", nil, err
	}
	receipt, err := stream.Recv()
	return receipt.GetEnv(), release, err
}

func uploadFile(send func(*wire.FileChunk) error, name string) error {
	f, err := files.OpenRegular(name)
	if err != nil {
		return err
	}
	defer f.Close()
	before, err := f.Stat()
	if err != nil {
		return err
	}
	if err := sendFile(send, &wire.FileInfo{Size: before.Size()}, f); err != nil {
		return err
	}
	sent, _ := f.Seek(0, io.SeekCurrent)
	extra, _ := f.Read(make([]byte, 1))
	if after, err := f.Stat(); err != nil || sent != before.Size() || extra > 0 || !after.ModTime().Equal(before.ModTime()) {
		return fmt.Errorf("%s: %w", name, files.ErrChanged)
	}
	return nil
}
