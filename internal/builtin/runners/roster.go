package runners

import (
	"context"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

func registerRoster(r *fn.Registry) {
	add(r, "roster.export", "Write the minions' facts and the nodegroups as a file for brine match.", exportRoster)
}

type exportArgs struct {
	Path   string `arg:"path" doc:"the file to write, owner-only; without it, the roster is printed"`
	Pillar bool   `arg:"pillar" doc:"include pillar, which holds secrets"`
	anyTarget
}

func exportRoster(ctx context.Context, e *Env, a exportArgs) (data.Value, error) {
	r, err := e.resolveSettled(ctx, a.anyTarget)
	if err != nil {
		return nil, err
	}
	file := target.Roster{Nodegroups: e.Master.Nodegroups()}
	for _, m := range r.Minions {
		if m.Via != "" {
			e.Notify("the minions below the syndic " + m.Via + " are exported without facts")
		}
		facts := m.Facts
		if !a.Pillar {
			facts.Pillar = nil
		}
		file.Fleet = append(file.Fleet, facts)
	}
	e.SaveAs = a.Path
	return fn.Result{Value: file.Data(), Outputter: "json"}, nil
}
