package files

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// Hashes remembers the hashes of local files for as long as they do not change.
// The zero Hashes is ready, and safe for concurrent use.
type Hashes struct {
	known   memo[version, [32]byte]
	hashing singleflight.Group
}

// Of describes an open file, without moving its offset.
func (h *Hashes) Of(f *os.File) (Info, error) {
	st, err := hostos.Fstat(f)
	if err != nil {
		return Info{}, err
	}
	v := versionOf(&st)
	info := Info{Size: st.Size, Mode: fs.FileMode(st.Mode).Perm()}
	var known bool
	if info.SHA256, known = h.known.get(v); known {
		return info, nil
	}
	compute := func() (any, error) {
		hash := sha256.New()
		keep, err := unchanged(f, v, func() error {
			buffer := buffers.Get().(*[64 << 10]byte)
			defer buffers.Put(buffer)
			_, err := io.CopyBuffer(hash, io.NewSectionReader(f, 0, v.size), buffer[:])
			return err
		})
		if keep {
			h.known.put(v, [32]byte(hash.Sum(nil)), 0)
		}
		return [32]byte(hash.Sum(nil)), err
	}
	var sum any
	if v.settled(time.Now()) { // A fleet that asks for one large file has it hashed once.
		sum, err, _ = h.hashing.Do(fmt.Sprint(v), compute)
	} else {
		sum, err = compute()
	}
	info.SHA256 = sum.([32]byte)
	return info, err
}

// unchanged runs read, and fails with ErrChanged unless f still has version v afterwards.
// keep says whether what was read holds for as long as the version does.
func unchanged(f *os.File, v version, read func() error) (keep bool, err error) {
	start := time.Now()
	if err := read(); err != nil {
		return false, err
	}
	st, err := hostos.Fstat(f)
	if err != nil {
		return false, err
	}
	after := versionOf(&st)
	if after.size != v.size || after.mtime != v.mtime { // Not ctime: being replaced changes it, and does no harm.
		return false, ErrChanged
	}
	return after == v && v.settled(start), nil
}

// OpenRegular opens a local file for reading. It refuses devices and pipes, which may never end.
func OpenRegular(name string) (*os.File, error) {
	return regular(os.OpenFile(name, readFlags, 0))
}

// OpenLocated is OpenRegular for the links that Locate allows. It is for a path that a user may have
// a hand in, since what is read may end up where the maker of a link can see it.
func OpenLocated(name string) (*os.File, error) {
	p, err := Locate(name, true)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	return regular(p.Open(os.O_RDONLY, 0))
}

// ReadLocated returns the content of what OpenLocated opens, which must be at most MaxRead bytes.
func ReadLocated(name string) ([]byte, error) {
	f, err := OpenLocated(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return ReadAll(name, f)
}

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK

func regular(f *os.File, err error) (*os.File, error) {
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		_ = f.Close()
		return nil, fmt.Errorf("%s is not a regular file", f.Name())
	}
	return f, nil
}

// Retry runs attempt again, for about a second, while it fails with ErrChanged.
func Retry[T any](ctx context.Context, attempt func() (T, error)) (T, error) {
	for pause := 10 * time.Millisecond; ; pause *= 3 {
		v, err := attempt()
		if !errors.Is(err, ErrChanged) || pause > time.Second {
			return v, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return v, ctx.Err()
		}
	}
}
