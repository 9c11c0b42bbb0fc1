package pillar

import (
	"context"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// decrypt replaces the PGP messages below each path of decrypt_pillar.
func (c *Compiler) decrypt(ctx context.Context, pillar *data.Map) error {
	for _, path := range c.cfg.DecryptPillar {
		if err := c.decryptAt(ctx, pillar, strings.Split(path, c.cfg.DecryptPillarDelimiter)); err != nil {
			return failure(fmt.Errorf("decrypt_pillar: key '%s': %w", path, err))
		}
	}
	return nil
}

// decryptAt changes only the top level of m. A path that leads nowhere is no error.
func (c *Compiler) decryptAt(ctx context.Context, m *data.Map, keys []string) (err error) {
	value, found := m.GetText(keys[0])
	switch inner, isMap := value.(*data.Map); {
	case found && len(keys) == 1:
		value, err = render.Decrypt(ctx, c.cfg.Opts, value)
	case isMap:
		inner = inner.Copy()
		value, err = inner, c.decryptAt(ctx, inner, keys[1:])
	default:
		return nil
	}
	m.Set(keys[0], value)
	return err
}
