package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/brine-fleet/brine/internal/lang/charset"
)

// maxText is the largest file of configuration, grains, ids or passwords.
const maxText = 64 << 20

// A NUL would make a line of ids match nothing, in silence.
var errNotText = errors.New("it holds NUL bytes, as UTF-16 without a byte-order mark does; save it as UTF-8")

// ReadText reads a file that a person wrote, as charset.Clean leaves it. An error is an *fs.PathError.
func ReadText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadTextFrom(file, maxText)
}

// ReadTextFrom is ReadText for an open file of at most limit bytes, which may be a pipe.
func ReadTextFrom(file *os.File, limit int64) ([]byte, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	var content []byte
	if info.Size() <= limit {
		if content, err = io.ReadAll(io.LimitReader(file, limit+1)); err != nil {
			return nil, err
		}
	}
	if max(info.Size(), int64(len(content))) > limit {
		err = fmt.Errorf("it is too large: the limit is %d MiB", limit>>20)
	} else if content = charset.Clean(content); bytes.Contains(content, []byte{0}) {
		err = errNotText
	}
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: file.Name(), Err: err}
	}
	return content, nil
}
