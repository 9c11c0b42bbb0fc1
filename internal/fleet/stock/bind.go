package stock

import (
	"errors"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// probePatience is long because a minion subscribes before it has its pillar, and a whole fleet may be starting.
const probePatience = 2 * time.Minute

// probe asks for all that a session opens with. A return is keyed by function, so no function comes twice.
func probe() []call {
	onlyOpts := data.MapOf("wildcard", true, "omit_grains", true, "omit_pillar", true, "omit_master", true)
	return []call{
		callOf("grains.items"),
		callOf("saltutil.running"),
		{"config.option", fn.Args{Positional: []data.Value{"*env"}, Keyword: onlyOpts}},
		callOf("config.get", "sign_pub_messages"),
	}
}

// serve binds the subscriber to its minion, and then is that minion's session.
func (s *subscriber) serve() error {
	a, hello, err := s.identify()
	if err != nil {
		return err
	}
	this := newSession(s, a, hello)
	this.ctx = link.WithPeer(s.ctx, a.id, a.key, s.conn)
	link.PeerOf(this.ctx).SetTrusted(true)
	defer this.unbind()
	if err := s.server.Master.Session(this); s.ctx.Err() == nil {
		s.server.complaints.warn(a.id, "a Salt minion has no session", "minion", a.id, "cause", reason(err))
	}
	return nil
}

func (s *subscriber) identify() (*account, *wire.Hello, error) {
	s.server.accounts.countUnbound(s.address, 1)
	defer s.server.accounts.countUnbound(s.address, -1)
	calls := probe()
	answer, err := s.run("", probePatience, calls...)
	if err != nil {
		return nil, nil, err
	}
	a, values := answer.from, answer.valuesOf(calls)
	s.unchecked.Store(values.Value("config.get") == false)
	grains, err := a.grainsFrom(values.nested("grains.items"))
	if err != nil { // In a blackout a minion runs only this, which makes it send them.
		if _, err = s.run(a.id, errandPatience, call{"saltutil.refresh_pillar", fn.Args{Keyword: data.MapOf("wait", true)}}); err == nil {
			grains, err = a.grainsFrom(load{})
		}
	}
	if err != nil {
		return nil, nil, errors.New(a.id + ": " + err.Error())
	}
	known, _ := data.UnpackMap(grains) // They were just packed.
	options := values.nested("config.option")
	hello := &wire.Hello{
		Grains:    grains,
		Version:   VersionPrefix + load{known}.text("saltversion"),
		PillarEnv: &wire.PillarEnv{Saltenv: options.text("saltenv"), Pillarenv: options.text("pillarenv")},
	}
	for _, job := range values.items("saltutil.running") {
		hello.Running = append(hello.Running, loadOf(job).text("jid"))
	}
	return a, hello, nil
}

// grainsFrom packs the result of grains.items. If that failed, it returns the grains that last came with a request.
func (a *account) grainsFrom(items load) ([]byte, error) {
	if reported := a.takeReported(); items.Map == nil && reported != nil {
		return reported, nil
	}
	return packGrains(items)
}
