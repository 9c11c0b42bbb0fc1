package archive

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

// A listing is held in memory, and names compress to almost nothing.
const (
	maxMembers = 2_000_000
	maxNames   = 256 << 20 // bytes
)

// An Archive is an open tar or zip file.
type Archive struct {
	File     *os.File
	Format   string // tar or zip
	Password string
}

// Format checks an archive_format, or guesses one from a name.
func Format(given, name string) (string, error) {
	switch given = strings.ToLower(given); given {
	case "tar", "zip":
		return given, nil
	case "":
	default:
		return "", fmt.Errorf("archive_format %q: want tar or zip", given)
	}
	name = strings.ToLower(name)
	if strings.Contains(name, "://") {
		name, _, _ = strings.Cut(name, "?")
	}
	for ending := range strings.FieldsSeq("tar tar.gz tgz tar.bz2 tbz2 tbz tar.xz txz tar.lzma tlz tar.zst tzst") {
		if strings.HasSuffix(name, "."+ending) {
			return "tar", nil
		}
	}
	if strings.HasSuffix(name, ".zip") {
		return "zip", nil
	}
	return "", errors.New("cannot guess the format from the name of the source; set archive_format to tar or zip")
}

// A member is one entry. A zip file's is described as tar would, without owner or time.
type member struct {
	*tar.Header
	hasMode, encrypted bool
	open               func() (io.Reader, error)
}

func (a Archive) each(ctx context.Context, visit func(member) error) error {
	info, err := a.File.Stat()
	if err != nil {
		return err
	}
	read := a.eachOfTar
	if a.Format == "zip" {
		read = a.eachOfZip
	}
	members, names := 0, 0
	return read(io.NewSectionReader(a.File, 0, info.Size()), func(m member) error {
		if members, names = members+1, names+len(m.Name); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if members > maxMembers {
			return fmt.Errorf("the archive has more than %d members", maxMembers)
		} else if names > maxNames {
			return fmt.Errorf("the names of the archive's members take more than %d MiB", maxNames>>20)
		} else if err := visit(m); err != nil {
			return fmt.Errorf("member %q: %w", m.Name, err)
		}
		return nil
	})
}

// Verify reads every member, so that damage or a wrong password shows before anything is removed.
func (a Archive) Verify(ctx context.Context) error {
	return a.each(ctx, func(m member) error {
		content, err := m.open()
		if err == nil {
			_, err = io.Copy(io.Discard, content)
		}
		return err
	})
}

func (Archive) eachOfTar(raw *io.SectionReader, visit func(member) error) error {
	plain, err := decompress(raw)
	if err != nil {
		return fmt.Errorf("not a readable tar archive: %w", err)
	}
	if closer, ok := plain.(io.Closer); ok {
		defer closer.Close()
	}
	for r := tar.NewReader(plain); ; {
		header, err := r.Next()
		switch {
		case errors.Is(err, io.EOF):
			// The checksum of a compressed stream comes last. Padding after that is harmless.
			if _, err = io.Copy(io.Discard, plain); err == nil || errors.Is(err, gzip.ErrHeader) {
				return nil
			}
			return fmt.Errorf("the archive is damaged: %w", err)
		case err != nil:
			return fmt.Errorf("not a readable tar archive: %w", err)
		case header.Typeflag == tar.TypeXGlobalHeader || header.Typeflag == 'V': // a comment, or a volume's label
			continue
		}
		if err := visit(member{Header: header, hasMode: true, open: func() (io.Reader, error) { return r, nil }}); err != nil {
			return err
		}
	}
}

// decompress goes by the first bytes, since names and options often say otherwise.
func decompress(raw *io.SectionReader) (io.Reader, error) {
	r := bufio.NewReaderSize(raw, 64<<10)
	head, _ := r.Peek(262) // A shorter file has only fewer bytes to match.
	switch starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }; {
	case len(head) == 262 && string(head[257:]) == "ustar":
	case starts("\x1f\x8b"):
		return gzip.NewReader(r)
	case starts("BZh"):
		return bzip2.NewReader(r), nil
	case starts("\xfd7zXZ\x00"):
		return xz.NewReader(r)
	case starts("\x5d\x00\x00"):
		return lzma.NewReader(r)
	case starts("\x28\xb5\x2f\xfd"), starts("\x50\x2a\x4d\x18"):
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return r, nil
}

// maxTarget is the longest path that a link can hold.
const maxTarget = 4096

func (a Archive) eachOfZip(raw *io.SectionReader, visit func(member) error) error {
	r, err := zip.NewReader(raw, raw.Size())
	if err != nil {
		return err
	}
	for _, f := range r.File {
		mode := f.ExternalAttrs >> 16
		m := member{
			Header:  &tar.Header{Name: f.Name, Typeflag: tar.TypeReg, Mode: int64(mode & 0o7777), Uid: -1, Gid: -1},
			hasMode: mode != 0, encrypted: f.Flags&1 != 0,
			open: func() (io.Reader, error) { return openZipped(f, a.Password) },
		}
		if strings.HasSuffix(f.Name, "/") || mode&syscall.S_IFMT == syscall.S_IFDIR {
			m.Typeflag = tar.TypeDir
		} else if mode&syscall.S_IFMT == syscall.S_IFLNK {
			m.Typeflag = tar.TypeSymlink
			if m.Linkname, err = readTarget(m); err != nil && !errors.Is(err, errNoPassword) {
				return fmt.Errorf("member %q: %w", f.Name, err)
			}
		}
		if err := visit(m); err != nil {
			return err
		}
	}
	return nil
}

func readTarget(m member) (string, error) {
	content, err := m.open()
	if err != nil {
		return "", err
	}
	target, err := io.ReadAll(io.LimitReader(content, maxTarget))
	return string(target), err
}
