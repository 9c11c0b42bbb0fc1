package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
)

// maxKept is the largest file that a Snapshot keeps in memory.
const maxKept = 256 << 10

// A Snapshot asks its Source about each file once, until it is told to Forget.
// A state run reads the same few templates for every SLS, and each read is a round trip.
type Snapshot struct {
	Source
	infos, contents sync.Map // by fileKey; each holds an answer
}

type fileKey struct{ env, path string }

type answer[T any] struct {
	value T
	err   error
}

// NewSnapshot returns a Snapshot that knows nothing yet.
func NewSnapshot(source Source) *Snapshot { return &Snapshot{Source: source} }

// Forget makes later calls ask the Source again.
func (s *Snapshot) Forget() {
	s.infos.Clear()
	s.contents.Clear()
}

func remember[T any](known *sync.Map, at fileKey, ask func() (T, error), worthKeeping func(T) bool) (T, error) {
	if found, ok := known.Load(at); ok {
		return found.(answer[T]).value, found.(answer[T]).err
	}
	value, err := ask()
	if (err == nil && worthKeeping(value)) || errors.Is(err, fs.ErrNotExist) {
		known.Store(at, answer[T]{value, err})
	}
	return value, err
}

// Stat implements Source.
func (s *Snapshot) Stat(ctx context.Context, env, path string) (Info, error) {
	return remember(&s.infos, fileKey{env, path}, func() (Info, error) { return s.Source.Stat(ctx, env, path) }, func(Info) bool { return true })
}

// ReadFile implements Source.
func (s *Snapshot) ReadFile(ctx context.Context, env, path string) ([]byte, error) {
	return remember(&s.contents, fileKey{env, path}, func() ([]byte, error) { return s.Source.ReadFile(ctx, env, path) },
		func(content []byte) bool { return len(content) <= maxKept })
}

// Get implements Getter. It always asks, since what it opens must agree with the Info.
func (s *Snapshot) Get(ctx context.Context, env, path string, have [32]byte) (Info, io.ReadCloser, error) {
	s.infos.Delete(fileKey{env, path})
	return Get(ctx, s.Source, env, path, have)
}

// Push implements Pusher.
func (s *Snapshot) Push(ctx context.Context, path string, content *os.File) error {
	if pusher, ok := s.Source.(Pusher); ok {
		return pusher.Push(ctx, path, content)
	}
	return errors.New("there is no master to push files to")
}
