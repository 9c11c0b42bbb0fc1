package fleettest

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// FuzzStockRequests reaches what is behind the envelope: a minion that has signed in seals any load.
func FuzzStockRequests(f *testing.F) {
	for _, fields := range []string{
		"{cmd: _pillar, grains: {role: db}, pillar_override: {a: 1}, saltenv: base, pillarenv: null}",
		"{cmd: _return, jid: req, fun: [a.b], fun_args: [[1]], return: {a.b: 1}, retcode: 0, out: txt}",
		"{cmd: _return, jid: '" + someJID + "', return: x, success: true}",
		"{cmd: _minion_event, events: [{tag: salt/beacon/fuzzed/load/, data: {id: healthy}}], tag: t, data: {}, pretag: null}",
		"{cmd: _mine, data: {ip: {__data__: 1, __saltmine_acl__: 1, allow_tgt: '*'}}, clear: true}",
		"{cmd: _mine_get, tgt: [healthy], tgt_type: list, fun: 'ip,key'}",
		"{cmd: minion_pub, fun: test.echo, tgt: none, tgt_type: glob, arg: [hi], tmo: 0, form: full}",
		"{cmd: pub_ret, jid: '" + someJID + "'}",
		"{cmd: minion_runner, fun: test.echo, arg: [hi]}",
		"{cmd: _file_recv, path: [a, b], loc: 0, size: 2, data: hi}",
		"{cmd: _serve_file, saltenv: base, path: motd, loc: 1, gzip: 1}",
		"{cmd: _file_list, saltenv: base, prefix: m}",
		"{cmd: _file_hash_and_stat, saltenv: base, path: ../pillar/own.sls}",
	} {
		f.Add(fields)
	}
	shared := startStockMaster(f, "file_recv: True", "file_recv_max_size: 1", "allow_minion_key_revoke: False", "minion_event_rate: 0",
		"peer: {fuzzed: [none: [test.echo]]}", "peer_run: {fuzzed: [test.echo]}")
	shared.write("files/motd", "hello")
	startMinion(f, "healthy", shared.Address(), "db")
	shared.awaitPresence("healthy", true)
	fuzzed := shared.signedIn("fuzzed")
	f.Fuzz(func(t *testing.T, text string) {
		value, _ := yaml.Load([]byte(text))
		fields, isMap := value.(*data.Map)
		if !isMap {
			return
		}
		load := fuzzed.Load("")
		load.Update(fields)
		reply, err := fuzzed.Send(patient(t), load)
		if errors.Is(err, context.DeadlineExceeded) || strings.Contains(data.Repr(reply), "of-healthy") || strings.Contains(data.Repr(reply), "grains.id") {
			t.Fatalf("it hung, or was given another's pillar: %s, %v", data.Repr(reply), err)
		} else if err != nil {
			check(t, fuzzed.SignIn(patient(t)))
		}
		m := &testMaster{Master: shared.Master, t: t}
		m.want(m.run("healthy and G@role:db and I@secret:of-healthy", "test.echo", ""), kinds{"healthy": returned})
	})
}
