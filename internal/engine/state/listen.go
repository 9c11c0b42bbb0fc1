package state

import (
	"context"
	"slices"

	"github.com/brine-fleet/brine/internal/engine/sls"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// listen has each state react, once, if one that it listens to has changed.
func (r *run) listen(ctx context.Context, chunks []*sls.Chunk) {
	var listeners []*sls.Chunk
	var lost []sls.Reference
	heard := map[*sls.Chunk]bool{}
	tell := func(listener, speaker *sls.Chunk) {
		if !heard[listener] && r.hasChanged(speaker) && r.disabled(listener) == nil {
			heard[listener], listeners = true, append(listeners, listener)
		}
	}
	for _, c := range chunks {
		for _, need := range c.Needs {
			counts := (need.Kind == sls.Listen && r.tasks[c.Index] != nil) || (need.Kind == sls.ListenIn && r.hasChanged(c))
			if counts && need.Missing && !slices.Contains(lost, need.Reference) {
				lost = append(lost, need.Reference)
			}
			for _, other := range need.Chunks {
				switch need.Kind {
				case sls.Listen:
					tell(c, other)
				case sls.ListenIn:
					tell(other, c)
				}
			}
		}
	}

	for _, c := range listeners {
		if r.stopped(ctx) {
			break
		}
		shown := *c
		shown.ID, shown.Function = "listener_"+c.ID, "mod_watch"
		r.start(ctx, &shown, nil, func() *Outcome { return r.retrying(ctx, c, true, nil) })
	}
	for _, missing := range lost {
		c := sls.NewChunk(sls.Origin{}, "listen_"+missing.Name, "Listen_Error.Listen_Error", data.MapOf("name", "listen_"+missing.Type))
		r.start(ctx, c, failure("Referenced state %s does not exist", missing), nil)
	}
}

func (r *run) hasChanged(c *sls.Chunk) bool {
	t := r.tasks[c.Index]
	return t != nil && t.wait().changed()
}
