// Package transfer carries files between a master and its minions, in chunks that are checked by hash.
//
// A small file comes over the connection of the minion's other calls, in one round trip. A large one
// gets a connection of its own, so that those never queue behind it.
package transfer

import (
	"errors"
	"io"
	"io/fs"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

const (
	maxSmall  = 256 << 10 // the largest file that shares a connection
	chunkSize = 64 << 10  // a master holds about two for each transfer
)

// Serves reports whether a method is one of the Files service, which is for accepted minions.
func Serves(method string) bool {
	switch method {
	case wire.Files_Envs_FullMethodName, wire.Files_List_FullMethodName, wire.Files_Get_FullMethodName, wire.Files_Push_FullMethodName:
		return true
	}
	return false
}

func encodeInfo(info files.Info) *wire.FileInfo {
	return &wire.FileInfo{Size: info.Size, Mode: uint32(info.Mode.Perm()), Sha256: info.SHA256[:]}
}

func decodeInfo(encoded *wire.FileInfo) files.Info {
	info := files.Info{Size: encoded.GetSize(), Mode: fs.FileMode(encoded.GetMode()).Perm()}
	copy(info.SHA256[:], encoded.GetSha256())
	return info
}

// sendFile sends info, and up to its size of content. The receiver notices if there is less.
func sendFile(send func(*wire.FileChunk) error, info *wire.FileInfo, content io.Reader) error {
	buffer := make([]byte, min(info.GetSize(), chunkSize))
	for left := info.GetSize(); ; info = nil {
		n, err := io.ReadFull(content, buffer[:min(left, chunkSize)])
		short := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !short {
			return err
		}
		if err := send(&wire.FileChunk{Info: info, Data: buffer[:n]}); err != nil {
			return err
		}
		if left -= int64(n); left == 0 || short {
			return nil
		}
	}
}

// A chunkReader reads the data of a stream of chunks.
type chunkReader struct {
	pending []byte
	next    func() (*wire.FileChunk, error)
}

func (r *chunkReader) Read(p []byte) (int, error) {
	for len(r.pending) == 0 {
		chunk, err := r.next()
		if err != nil {
			return 0, fromStatus(err)
		}
		r.pending = chunk.GetData()
	}
	n := copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

// kinds are the errors that callers tell apart, with the codes that carry them.
var kinds = [...]struct {
	code codes.Code
	err  *error
}{{codes.NotFound, &fs.ErrNotExist}, {codes.Aborted, &files.ErrChanged}, {codes.InvalidArgument, &files.ErrRefused}}

func toStatus(err error) error {
	if _, already := status.FromError(err); already {
		return err
	}
	code := codes.Unknown
	for _, kind := range kinds {
		if errors.Is(err, *kind.err) {
			code = kind.code
		}
	}
	return status.Error(code, wire.Clip(wire.Text(err.Error()), wire.MaxNotice))
}

func fromStatus(err error) error {
	s, ok := status.FromError(err)
	if !ok || err == nil {
		return err
	}
	for _, kind := range kinds {
		if s.Code() == kind.code {
			return &remoteError{s.Message(), *kind.err}
		}
	}
	if s.Code() == codes.Unavailable {
		return errors.New("the connection was lost during a file transfer")
	}
	return errors.New(s.Message())
}

type remoteError struct {
	text string
	kind error
}

func (e *remoteError) Error() string { return e.text }
func (e *remoteError) Unwrap() error { return e.kind }

func recast[To, From ~string | ~[]byte](names []From) []To {
	var all []To
	for _, name := range names {
		all = append(all, To(name))
	}
	return all
}
