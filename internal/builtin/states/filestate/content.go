package filestate

import (
	"bytes"
	"context"
	"encoding/hex"
	"io"
	"os"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/filesource"
	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// maxAhead is the largest content that is fetched before its turn.
const maxAhead = 256 << 10

// A content is what a file should hold. One from a source is known by its hash, and is fetched only if that differs.
type content struct {
	text  string
	sum   filesource.Sum
	size  int64                                        // -1 if it is unknown
	fetch func(context.Context) (io.ReadCloser, error) // nil for a text

	fromSource bool
	mode       file.Mode // the source's own, if it has one
}

func textContent(text string) *content { return &content{text: text, size: int64(len(text))} }

func (c *content) open(ctx context.Context) (io.ReadCloser, error) {
	if c.fetch == nil {
		return io.NopCloser(strings.NewReader(c.text)), nil
	}
	return c.fetch(ctx)
}

// fetchAhead saves the next open its wait for the file server, if the content is small.
// If it fails, that open tries again and says why.
func (c *content) fetchAhead(ctx context.Context) {
	if c == nil || c.fetch == nil || c.size < 0 || c.size > maxAhead {
		return
	}
	r, err := c.fetch(ctx)
	if err != nil {
		return
	}
	defer r.Close()
	held := bytes.NewBuffer(make([]byte, 0, c.size+bytes.MinRead))
	if _, err := held.ReadFrom(r); err == nil {
		c.text, c.fetch = held.String(), nil
	}
}

// heldBy reports whether the regular file at p has the content.
func (c *content) heldBy(p files.Place, st *files.Stat) (bool, error) {
	if c.size >= 0 && c.size != st.Size {
		return false, nil
	}
	f, err := p.Open(os.O_RDONLY, 0)
	if err != nil {
		return false, err
	}
	defer f.Close()
	if c.fetch != nil {
		sum, err := filesource.SumOf(c.sum.Type, f)
		return sum == c.sum, err
	}
	held := bytes.NewBuffer(make([]byte, 0, c.size+bytes.MinRead))
	_, err = held.ReadFrom(io.LimitReader(f, c.size+1))
	return string(held.Bytes()) == c.text, err //nolint:staticcheck // This way, nothing is copied.
}

// sourceContent looks at a source, and renders it if t has an engine.
func sourceContent(ctx context.Context, env fn.Env, s filesource.Source, t filesource.Template, wantMode bool) (c *content, err error) {
	if t.Engine == "" || wantMode {
		if saltenv, name, served := s.Served(ctx); served {
			c, err = servedContent(ctx, env, saltenv, name)
		} else {
			c, err = fetchedContent(ctx, env, s)
		}
	}
	if t.Engine != "" && err == nil {
		var text string
		text, err = s.Render(ctx, env, t)
		rendered := textContent(hostos.NativeLines(text))
		if c != nil {
			rendered.mode = c.mode
		}
		c = rendered
	} else {
		err = s.Explained(ctx, err)
	}
	if err != nil {
		return nil, err
	}
	c.fromSource = true
	return c, nil
}

func servedContent(ctx context.Context, env fn.Env, saltenv, name string) (*content, error) {
	info, err := env.Files().Stat(ctx, saltenv, name)
	return &content{
		sum: filesource.Sum{Type: "sha256", Hex: hex.EncodeToString(info.SHA256[:])}, size: info.Size, mode: file.ModeOf(uint32(info.Mode.Perm())),
		fetch: func(ctx context.Context) (io.ReadCloser, error) {
			r, err := env.Files().Open(ctx, saltenv, name)
			return struct {
				io.Reader
				io.Closer
			}{files.Checked(r, info), r}, err
		},
	}, err
}

func fetchedContent(ctx context.Context, env fn.Env, s filesource.Source) (*content, error) {
	want, err := s.Sum(ctx, env)
	if err != nil {
		return nil, err
	}
	c := &content{sum: want, size: -1, fetch: func(ctx context.Context) (io.ReadCloser, error) {
		f, _, err := s.Open(ctx, env, want)
		return f, err
	}}
	if name, local := s.Local(); local {
		st, _, err := file.Look(name, true)
		if c.mode = file.ModeOf(st.Mode); err != nil {
			return nil, err
		}
	} else if !want.IsZero() {
		return c, nil
	}
	r, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if s = s.Fetched(); want.IsZero() {
		c.sum, err = filesource.SumOf("sha256", r)
	}
	return c, err
}
