package filesource

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"unicode"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/charset"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/digest"
)

// A Sum is a hash with its type, both in lower case.
type Sum struct{ Type, Hex string }

// IsZero reports whether there is no hash.
func (s Sum) IsZero() bool { return s == Sum{} }

// String returns TYPE=HEX, or nothing for the zero Sum.
func (s Sum) String() string {
	if s.IsZero() {
		return ""
	}
	return s.Type + "=" + s.Hex
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// SumOf hashes all of r.
func SumOf(kind string, r io.Reader) (Sum, error) {
	h, err := digest.New(kind)
	if err != nil {
		return Sum{}, err
	}
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	_, err = io.CopyBuffer(h, struct{ io.Reader }{r}, buffer[:])
	return Sum{kind, hex.EncodeToString(h.Sum(nil))}, err
}

// ParseSum reads a hash in hexadecimal, alone or as TYPE=HEX.
func ParseSum(text string) (Sum, error) {
	kind, sum, err := digest.Parse(text)
	return Sum{kind, hex.EncodeToString(sum)}, err
}

func (s Source) resolveHash(ctx context.Context, env fn.Env) (Sum, error) {
	list := Source{URL: strings.TrimSpace(s.Hash), Saltenv: s.Saltenv, Unverified: s.Unverified}
	if !filepath.IsAbs(list.URL) && !strings.Contains(list.URL, "://") {
		sum, err := ParseSum(s.Hash)
		if err != nil {
			return Sum{}, fmt.Errorf("Source hash %s format is invalid: %w, or the URL of a file of hashes", s.Hash, err)
		}
		return sum, nil
	}
	text, err := list.download(ctx).Read(ctx, env)
	if errors.Is(err, fs.ErrNotExist) {
		return Sum{}, fmt.Errorf("Source hash file %s not found", list)
	} else if err != nil {
		return Sum{}, err
	}
	sum := s.findSum(string(charset.Clean(text)))
	if sum.IsZero() {
		return sum, fmt.Errorf("source_hash: %s holds no hash", list)
	}
	return sum, nil
}

// findSum picks from a file of hashes the entry for HashName, or else for the target, or else for
// the source, or else the first.
func (s Source) findSum(text string) Sum {
	published := s.URL
	if u, err := url.Parse(s.URL); err == nil {
		published = u.Host + u.Path
	}
	wanted := []struct{ whole, tail string }{
		{s.HashName, s.HashName}, {s.Target, filepath.Base(s.Target)}, {s.URL, filepath.Base(published)},
	}
	var best Sum
	bestRank := len(wanted) + 1
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		sum := firstSum(line)
		if sum.IsZero() {
			continue
		}
		rank := 0
		for rank < len(wanted) && !mentions(line, wanted[rank].whole, wanted[rank].tail) {
			rank++
		}
		if rank < bestRank {
			best, bestRank = sum, rank
		}
	}
	return best
}

// mentions knows "HASH  dir/name", "HASH *name", "name HASH" and BSD's "SHA256 (name) = HASH".
func mentions(line, whole, tail string) bool {
	if whole == "" {
		return false
	}
	if before, ok := strings.CutSuffix(line, tail); ok && before != "" {
		return strings.ContainsAny(before[len(before)-1:], " \t\\/*")
	}
	return strings.HasPrefix(line, whole+" ") || strings.HasPrefix(line, whole+"\t") || strings.Contains(line, "("+tail+")")
}

func firstSum(line string) Sum {
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if sum, err := ParseSum(word); err == nil {
			return sum
		}
	}
	return Sum{}
}

// HashArgs are the arguments by which a state vouches for its source.
type HashArgs struct {
	SourceHash     data.Value `arg:"source_hash" doc:"the hash of a source that is not on the file server: HASH, TYPE=HASH, or the URL of a file of hashes"`
	SourceHashName string     `arg:"source_hash_name" doc:"the entry to use in a file of hashes"`
	SkipVerify     bool       `arg:"skip_verify" doc:"do without a hash"`
	UseETag        bool       `arg:"use_etag" doc:"do without a hash, and ask the web server whether the cached copy is current"`
}

// Unchosen returns a Source that lacks only its URL.
func (a HashArgs) Unchosen() Source {
	s := Source{HashName: a.SourceHashName, SkipVerify: a.SkipVerify, ETag: a.UseETag}
	if data.Truthy(a.SourceHash) {
		s.Hash = data.Str(a.SourceHash)
	}
	return s
}
