// Package eventmod is the event module: a minion's events, for the master's bus or its own.
package eventmod

import (
	"context"
	"fmt"

	"github.com/brine-fleet/brine/internal/builtin/modules/environmod"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the event functions.
func Register(r *fn.Registry) {
	fn.Add(r, "event.send", "Send an event to the master, and return when it is stored. Without a master, fire it on the minion's own bus.", send)
	fn.Add(r, "event.fire_master", "Send an event to the master, and return when it is stored.", fireMaster)
	fn.Add(r, "event.fire", "Fire an event on the minion's own bus.", fire)
}

type sendArgs struct {
	Tag         string     `arg:"tag,required" doc:"the event's name, such as myco/deploy/done"`
	Data        *data.Map  `arg:"data" doc:"its data, laid over all that the other arguments add"`
	Preload     *data.Map  `arg:"preload" doc:"further keys for the payload, beside id and data"`
	WithEnv     data.Value `arg:"with_env" default:"false" doc:"add the environment as environ: True, or a list of names"`
	WithGrains  data.Value `arg:"with_grains" default:"false" doc:"add grains: True, or a list of names"`
	WithPillar  data.Value `arg:"with_pillar" default:"false" doc:"add pillar, which the master then stores in the clear: True, or a list of keys"`
	WithEnvOpts bool       `arg:"with_env_opts" default:"false" doc:"add saltenv and pillarenv"`
	Kwargs      *data.Map  `arg:"**kwargs" doc:"more data"`
}

func send(ctx context.Context, env fn.Env, a sendArgs) (data.Value, error) {
	payload := &data.Map{}
	for _, extra := range []struct {
		key, argument string
		wanted        data.Value
		all           func() (*data.Map, error)
	}{
		{"environ", "with_env", a.WithEnv, func() (*data.Map, error) { return environmod.Variables(), nil }},
		{"grains", "with_grains", a.WithGrains, func() (*data.Map, error) { return env.Grains(), nil }},
		{"pillar", "with_pillar", a.WithPillar, func() (*data.Map, error) { return env.Pillar(ctx) }},
	} {
		if !data.Truthy(extra.wanted) {
			continue
		}
		all, err := extra.all()
		if err != nil {
			return nil, err
		}
		if names, isList := data.Items(extra.wanted); isList {
			all = only(names, all)
		} else if extra.wanted != true { // Salt sends everything for a single name, secrets and all.
			return nil, fmt.Errorf("%s: got %s, want True or a list of names", extra.argument, data.Repr(extra.wanted))
		}
		payload.Set(extra.key, all)
	}
	if a.WithEnvOpts {
		payload.Update(data.MapOf("saltenv", env.Opts().Value("saltenv"), "pillarenv", env.Opts().Value("pillarenv")))
	}
	payload.Update(a.Kwargs)
	payload.Update(a.Data)
	return true, env.Fleet().FireEvent(ctx, fn.Event{Tag: a.Tag, Data: payload, Preload: a.Preload})
}

func only(names []data.Value, all *data.Map) *data.Map {
	some := &data.Map{}
	for key, value := range all.All() {
		if data.Contains(names, key) {
			some.Set(key, value)
		}
	}
	return some
}

type fireMasterArgs struct {
	Data    data.Value `arg:"data,required" doc:"the event's data"`
	Tag     string     `arg:"tag,required" doc:"its name"`
	Preload *data.Map  `arg:"preload" doc:"further keys for the payload, beside id and data"`
}

func fireMaster(ctx context.Context, env fn.Env, a fireMasterArgs) (data.Value, error) {
	if env.Opts().Value("file_client") == "local" {
		env.Notify("the event was not sent, because the minion is set to use no master")
		return false, nil
	}
	event := fn.Event{Tag: a.Tag, Preload: a.Preload}
	if payload, isMap := a.Data.(*data.Map); isMap {
		event.Data = payload
	} else {
		event.Bare = a.Data
	}
	return true, env.Fleet().FireEvent(ctx, event)
}

type fireArgs struct {
	Data *data.Map `arg:"data,required" doc:"the event's payload"`
	Tag  string    `arg:"tag,required" doc:"its name"`
}

func fire(ctx context.Context, env fn.Env, a fireArgs) (data.Value, error) {
	return true, env.Fleet().FireEvent(ctx, fn.Event{Tag: a.Tag, Data: a.Data, Local: true})
}
