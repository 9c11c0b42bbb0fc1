package tree

import (
	"context"
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// Linked returns the syndics that are connected.
func (t *Tree) Linked() (ids []string) {
	for id, l := range t.View().links {
		if l != nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// Output returns what a syndic has of a job's output on the minions that it speaks for, or nil.
func (t *Tree) Output(ctx context.Context, syndic string, request *wire.OutputRequest, patience time.Duration) *wire.OutputReply {
	v := t.View()
	asked := askEach(ctx, map[string]*Link{syndic: v.links[syndic]}, &wire.Question{About: &wire.Question_Output{Output: request}}, patience)
	reply := asked.bySyndic[syndic].GetOutput()
	if reply != nil {
		reply.Output = slices.DeleteFunc(reply.Output, func(output *wire.Output) bool {
			m := v.Get(output.GetId())
			return m == nil || m.Via != syndic
		})
	}
	return reply
}
