package runners

import (
	"context"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func registerDoc(r *fn.Registry) {
	add(r, "doc.runner", "Return the documentation of every runner.", documentation(master.Runner))
	add(r, "doc.wheel", "Return the documentation of every wheel function.", documentation(master.Wheel))
}

func documentation(client master.Client) func(context.Context, *Env, struct{}) (data.Value, error) {
	return func(ctx context.Context, e *Env, _ struct{}) (data.Value, error) {
		docs := &data.Map{}
		for _, name := range e.Master.List(ctx, client) {
			f, err := e.Master.Find(ctx, client, name)
			if err != nil {
				return nil, err
			}
			docs.Set(name, f.Doc())
		}
		return docs, nil
	}
}
