package archive

import (
	"archive/zip"
	"compress/bzip2"
	"compress/flate"
	"errors"
	"hash/crc32"
	"io"
)

const methodBzip2 = 12

var (
	errNoPassword = errors.New("it is password-protected, and no password was given")
	errChecksum   = errors.New("it is damaged, or the password is wrong")
)

// openZipped reads a member of a zip file, which may have the format's traditional encryption.
func openZipped(f *zip.File, password string) (io.Reader, error) {
	r, err := f.OpenRaw()
	if err != nil {
		return nil, err
	}
	if f.Flags&1 != 0 {
		if password == "" {
			return nil, errNoPassword
		}
		r = newDecrypter(r, password)
		// The first twelve bytes only stir the keys.
		if _, err := io.CopyN(io.Discard, r, 12); err != nil {
			return nil, err
		}
	}
	switch f.Method {
	case zip.Store:
	case zip.Deflate:
		r = flate.NewReader(r)
	case methodBzip2:
		r = bzip2.NewReader(r)
	default:
		return nil, errors.New("its compression or encryption is not supported")
	}
	return &checksummed{r: io.LimitReader(r, int64(f.UncompressedSize64)), want: f.CRC32}, nil
}

type checksummed struct {
	r         io.Reader
	got, want uint32
}

func (c *checksummed) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	if c.got = crc32.Update(c.got, crc32.IEEETable, p[:n]); err != nil && (err != io.EOF || c.got != c.want) {
		err = errChecksum
	}
	return n, err
}

// A decrypter undoes PKWARE's stream cipher.
type decrypter struct {
	r    io.Reader
	keys [3]uint32
}

func newDecrypter(r io.Reader, password string) *decrypter {
	d := &decrypter{r, [3]uint32{0x12345678, 0x23456789, 0x34567890}}
	for _, c := range []byte(password) {
		d.absorb(c)
	}
	return d
}

func (d *decrypter) absorb(plain byte) {
	step := func(crc uint32, c byte) uint32 { return crc32.IEEETable[byte(crc)^c] ^ crc>>8 }
	d.keys[0] = step(d.keys[0], plain)
	d.keys[1] = (d.keys[1]+d.keys[0]&0xff)*134775813 + 1
	d.keys[2] = step(d.keys[2], byte(d.keys[1]>>24))
}

func (d *decrypter) Read(p []byte) (int, error) {
	n, err := d.r.Read(p)
	for i := range p[:n] {
		k := d.keys[2] | 2
		p[i] ^= byte(k * (k ^ 1) >> 8)
		d.absorb(p[i])
	}
	return n, err
}
