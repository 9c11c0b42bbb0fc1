package fleettest

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/brine-fleet/brine/internal/fleet/master/events"
	"github.com/brine-fleet/brine/internal/fleet/stock/stocktest"
	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestStockFileRequests(t *testing.T) {
	t.Parallel()
	m := startStockMaster(t, "file_recv: True", "file_recv_max_size: 1")
	large := make([]byte, 1<<20+5)
	rand.Read(large)
	m.write("files/web/init.sls", "text")
	m.write("files/webapp.bin", string(large))
	check(t, errors.Join(os.Mkdir(m.dir+"/files/empty", 0o700), os.Symlink("init.sls", m.dir+"/files/web/link")))
	s := m.signedIn("a")
	in := func(field, value string, more ...data.Value) []data.Value {
		return append([]data.Value{"saltenv", "base", field, value}, more...)
	}

	s.wantAnswer("['base']", "_file_envs")
	s.wantAnswer("['web/init.sls', 'web/link', 'webapp.bin']", "_file_list", in("prefix", "")...)
	s.wantAnswer("['web/init.sls']", "_file_list", in("prefix", "web/i")...)
	s.wantAnswer("[]", "_file_list", "saltenv", "other", "prefix", "")
	s.wantAnswer("['empty']", "_dir_list", in("prefix", "e")...)
	s.wantAnswer("['empty']", "_file_list_emptydirs", in("prefix", "")...)
	s.wantAnswer("{'web/link': 'init.sls'}", "_symlink_list", in("prefix", "web")...)
	s.wantAnswer(fmt.Sprintf("{'hsum': '%x', 'hash_type': 'sha256'}", sha256.Sum256([]byte("text"))), "_file_hash", in("path", "web/init.sls")...)
	s.wantAnswer("{'path': 'web/init.sls', 'rel': 'web/init.sls', 'stat': [33152, 0, 0, 1, 0, 0, 4, 0, 0, 0]}", "_file_find", in("path", "web/init.sls")...)
	for _, absent := range []string{"nothing", "web", "../pillar/own.sls", m.dir + "/pillar/own.sls"} {
		s.wantAnswer("''", "_file_hash", in("path", absent)...)
		s.wantAnswer("{'path': '', 'rel': ''}", "_file_find", in("path", absent)...)
		s.wantAnswer("{'data': '', 'dest': ''}", "_serve_file", in("path", absent, "loc", 0)...)
	}

	for _, reconnects := range []bool{false, true} {
		var fetched []byte
		for chunk := []byte("."); len(chunk) > 0; fetched = append(fetched, chunk...) {
			chunk = stocktest.Bytes(s.ask("_serve_file", in("path", "webapp.bin", "loc", len(fetched))...).(*data.Map).Value("data"))
			if reconnects {
				s.Close()
			}
		}
		if !bytes.Equal(fetched, large) {
			t.Errorf("fetched %d bytes that differ from the file's %d", len(fetched), len(large))
		}
	}

	s.wantAnswer("True", "_file_recv", "path", data.ListOf("etc", "motd"), "loc", 0, "size", 4, "data", "\xff\x00")
	s.wantAnswer("True", "_file_recv", "path", data.ListOf("etc", "motd"), "loc", 2, "size", 4, "data", "hi")
	s.wantAnswer("False", "_file_recv", "path", data.ListOf("etc", "motd"), "loc", 1<<30, "size", 4, "data", "hi")
	s.wantAnswer("False", "_file_recv", "path", data.ListOf("etc", "motd"), "loc", -1, "size", 4, "data", "hi")
	s.wantAnswer("False", "_file_recv", "path", data.ListOf("..", "..", "b", "files", "motd"), "loc", 0, "size", 2, "data", "hi")
	pushed := filepath.Join(m.Config.CacheDir, "minions")
	if got, err := os.ReadFile(pushed + "/a/files/etc/motd"); err != nil || string(got) != "\xff\x00hi" {
		t.Errorf("the pushed file has %q, %v", got, err)
	}
	if _, err := os.Stat(pushed + "/b"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("another minion's folder was made: %v", err)
	}
}

func TestStockRequestsForAStateRun(t *testing.T) {
	t.Parallel()
	m := startStockMaster(t, "nodegroups: {all: '*'}", "failhard: True")
	s := m.signedIn("a")
	options := s.ask("_master_opts").(*data.Map)
	for name, want := range map[string]string{"file_roots": "{'base': []}", "nodegroups": "{'all': '*'}", "failhard": "True", "state_top": "'top.sls'"} {
		if got := data.Repr(options.Value(name)); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
	s.wantAnswer("{}", "_master_tops", "opts", &data.Map{})
	s.wantAnswer("True", "_register_resources", "resources", &data.Map{})
	s.wantAnswer("False", "get_token", "token", "x")
	s.wantAnswer("False", "_syndic_return", "load", &data.List{})

	grains := data.MapOf("id", "b")
	s.wantAnswer("{'secret': 'of-a'}", "_pillar", "grains", grains)
	s.wantAnswer("{'extra': 1, 'secret': 'of-a'}", "_pillar", "grains", grains, "pillar_override", data.MapOf("extra", 1))
	if pillar := s.ask("_pillar", "grains", grains, "ext", data.MapOf("cmd_yaml", "true")).(*data.Map); !pillar.Has("_errors") || pillar.Len() > 1 {
		t.Errorf("an ext_pillar of the minion's choice gave %s", data.Repr(pillar))
	}

	// What is off by default.
	s.wantAnswer("False", "_file_recv", "path", data.ListOf("motd"), "loc", 0, "size", 2, "data", "hi")
	s.wantAnswer("{}", "minion_pub", "fun", "test.ping", "tgt", "*")
	s.wantAnswer("{}", "minion_runner", "fun", "test.echo", "arg", data.ListOf("hi"))

	s.wantAnswer("True", "revoke_auth")
	if keys := m.Keys.List(); len(keys) > 0 {
		t.Errorf("these keys are left: %v", keys)
	}
}

func TestStockMineAndPeerRequests(t *testing.T) {
	t.Parallel()
	m := startStockMaster(t, "peer: {a: [test.echo]}", "peer_run: {a: [test.echo]}")
	a, b := m.joinStock("a"), m.joinStock("b")
	onlyForA := data.MapOf("__saltmine_acl__", 1, "__data__", "hidden", "allow_tgt", "a")
	a.wantAnswer("True", "_mine", "data", data.MapOf("ip", 1, "key", onlyForA), "clear", false)
	b.wantAnswer("True", "_mine", "data", data.MapOf("ip", 2), "clear", false)
	b.wantAnswer("{'a': 1, 'b': 2}", "_mine_get", "tgt", "*", "tgt_type", "glob", "fun", "ip")
	b.wantAnswer("{}", "_mine_get", "tgt", "*", "fun", "key")
	b.wantAnswer("{}", "_mine_get", "tgt", "secret:of-a*", "tgt_type", "pillar", "fun", "ip")
	a.wantAnswer("{'ip': {'a': 1}, 'key': {'a': 'hidden'}}", "_mine_get", "tgt", data.ListOf("a"), "tgt_type", "list", "fun", "ip,key")
	a.wantAnswer("True", "_mine_delete", "fun", "ip")
	b.wantAnswer("True", "_mine_flush")
	a.wantAnswer("{'key': {'a': 'hidden'}}", "_mine_get", "tgt", "*", "fun", data.ListOf("ip", "key"))

	echo := []data.Value{"fun", "test.echo", "arg", data.ListOf("hi"), "tgt", "b", "tgt_type", "glob", "tmo", 30}
	job := a.ask("minion_pub", echo...).(*data.Map)
	if got := data.Repr(job.Value("minions")); got != "['b']" {
		t.Errorf("the job went to %s", got)
	}
	b.wantAnswer("{}", "pub_ret", "jid", job.Value("jid"))
	a.wantAnswer(fmt.Sprintf("{'b': {'ret': 'hi', 'retcode': 0, 'jid': '%s'}}", job.Value("jid")), "pub_ret", "jid", job.Value("jid"))
	a.wantAnswer("'hi'", "minion_runner", echo...)
	b.wantAnswer("{}", "minion_pub", echo...)
	b.wantAnswer("{}", "minion_runner", echo...)
}

func TestStockEventsAndCalls(t *testing.T) {
	t.Parallel()
	m := startStockMaster(t)
	began := m.eventPosition()
	s := m.joinStock("a")
	m.eventsUntil(began, "salt/minion/a/start")
	for _, reserved := range []string{"salt/minion/b/start", "salt/auth", "salt/job/" + someJID + "/ret/b", "salt/beacon/b/load/"} {
		s.wantAnswer("False", "_minion_event", "tag", reserved, "data", &data.Map{})
	}
	s.wantAnswer("True", "_return", "jid", "req", "fun", "test.echo", "fun_args", data.ListOf("hi"), "return", "hi", "retcode", 0)
	s.wantAnswer("True", "_minion_event", "events", data.ListOf(data.MapOf("tag", "salt/beacon/a/load/", "data", data.MapOf("id", "b"))))
	s.wantAnswer("True", "_minion_event", "tag", "deployed", "data", data.MapOf("n", 1), "pretag", nil)

	all := m.eventsUntil(began, "deployed")
	for tag, want := range map[string]string{
		"deployed":            "{'id': 'a', 'cmd': '_minion_event', 'pretag': None, 'tag': 'deployed', 'data': {'n': 1}}",
		"salt/beacon/a/load/": "{'id': 'a'}",
	} {
		i := slices.IndexFunc(all, func(e events.Event) bool { return e.Tag == tag })
		if i < 0 {
			t.Fatalf("%s was not fired", tag)
		}
		if all[i].Data.Delete("_stamp"); data.Repr(all[i].Data) != want {
			t.Errorf("%s has %s, want %s", tag, data.Repr(all[i].Data), want)
		}
	}
	var recorded []string // salt-call's, and no probe
	check(t, m.Jobs.Latest("", func(job store.StoredJob) bool { recorded = append(recorded, job.GetJid()); return true }))
	if len(recorded) != 1 {
		t.Fatalf("the master has the jobs %v", recorded)
	}
	if got := m.awaitLookup(recorded[0], kinds{"a": returned})[0].GetResult().Decode().Value; got != "hi" {
		t.Errorf("salt-call's return reads %v", got)
	}
}
