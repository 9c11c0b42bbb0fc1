package fleettest

import (
	"crypto/tls"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/fleet/store"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

const enrol = wire.Link_Enrol_FullMethodName

func methodsOf(services ...grpc.ServiceDesc) (methods []string) {
	for _, service := range services {
		for _, method := range service.Methods {
			methods = append(methods, "/"+service.ServiceName+"/"+method.MethodName)
		}
		for _, stream := range service.Streams {
			methods = append(methods, "/"+service.ServiceName+"/"+stream.StreamName)
		}
	}
	return methods
}

// goodBody returns a request that a method would act on.
func goodBody(t testing.TB, method string) []byte {
	grains := data.MapOf("role", "intruder")
	switch method {
	case wire.Link_Session_FullMethodName:
		return encode(t, hello(t, grains))
	case wire.Link_ReportGrains_FullMethodName:
		return encode(t, &wire.PillarRequest{Grains: pack(t, grains)})
	case wire.Link_RecordCall_FullMethodName:
		return encode(t, &wire.FinishedCall{Call: &wire.Call{Function: "test.ping"}, Result: &wire.Result{}})
	}
	return []byte{}
}

func (m *testMaster) wantNoIntruder() {
	m.t.Helper()
	m.wantMatch("G@role:intruder")
	check(m.t, m.Jobs.Latest("", func(job store.StoredJob) bool { m.t.Errorf("a job was recorded: %v", job); return true }))
}

func TestAPeerThatIsNotAcceptedCanOnlyEnrol(t *testing.T) {
	t.Parallel()
	m := startMaster(t)
	accepted, anonymous := m.accepted("web1"), m.dialWith(&tls.Config{InsecureSkipVerify: true})
	strangers := map[string]*client{
		"unheard of": m.enrolled("new", wire.KeyState_KEY_ABSENT),
		"pending":    m.enrolled("pending", wire.KeyState_KEY_PENDING),
		"rejected":   m.enrolled("rejected", wire.KeyState_KEY_REJECTED),
		"denied":     m.enrolled("web1", wire.KeyState_KEY_DENIED),
		"borrowed":   m.dial("web2", accepted.key),
	}
	for _, method := range methodsOf(wire.Link_ServiceDesc, wire.Files_ServiceDesc, wire.Events_ServiceDesc, wire.Tree_ServiceDesc) {
		wantCode(t, method+" with no key", anonymous.call(method, goodBody(t, method)), codes.Unavailable)
		for name, c := range strangers {
			if err := c.call(method, goodBody(t, method)); method != enrol {
				wantCode(t, method+" as "+name, err, codes.PermissionDenied)
			}
		}
	}
	for _, method := range append(methodsOf(wire.Control_ServiceDesc, wire.Branch_ServiceDesc, wire.Spool_ServiceDesc), "/brine.Link/Other", wire.Daemon_SyncGrains_FullMethodName) {
		wantCode(t, method, accepted.call(method, []byte{}), codes.PermissionDenied)
	}
	m.wantNoIntruder()

	for _, method := range methodsOf(wire.Link_ServiceDesc, wire.Files_ServiceDesc, wire.Events_ServiceDesc, wire.Tree_ServiceDesc) {
		if status.Code(accepted.call(method, goodBody(t, method))) == codes.PermissionDenied {
			t.Errorf("%s has no role", method)
		}
	}
	m.wantMatch("G@role:intruder", "web1")
}

func TestAnOldOrMissingVersionIsRefused(t *testing.T) {
	t.Parallel()
	m := startMaster(t)
	c, current := m.accepted("web1"), strconv.Itoa(wire.Version)
	for _, offered := range [][]string{nil, {strconv.Itoa(wire.MinVersion - 1)}, {"-1"}, {"one"}, {current, "0"}} {
		c.ctx = metadata.NewOutgoingContext(patient(t), metadata.MD{versionHeader: offered})
		for _, method := range methodsOf(wire.Link_ServiceDesc, wire.Files_ServiceDesc, wire.Events_ServiceDesc, wire.Tree_ServiceDesc) {
			wantCode(t, method+" at version "+strings.Join(offered, ","), c.call(method, goodBody(t, method)), codes.FailedPrecondition)
		}
	}
	m.wantNoIntruder()

	old := tlsAs(t, "web1", c.key)
	old.MaxVersion = tls.VersionTLS12
	wantCode(t, "TLS 1.2", m.dialWith(old).call(enrol, []byte{}), codes.Unavailable)
}

func TestIdsAreCheckedOnEntryAndNeverBecomePaths(t *testing.T) {
	t.Parallel()
	m := startMaster(t, "auto_accept: True")
	offer := encode(t, &wire.EnrolRequest{Offer: true})
	for _, id := range []string{"", ".", "..", "../marker", filepath.Join(m.dir, "marker"), `a\b`, "a\x00b", "a\x1b[2J", "a\n", strings.Repeat("x", 2000)} {
		wantCode(t, strconv.Quote(id), m.dial(id, newKey()).call(enrol, offer), codes.Unavailable)
	}
	if keys := m.Keys.List(); len(keys) > 0 {
		t.Fatalf("keys = %v", keys)
	}

	odd := []string{"*", "..marker", ">", "marker.>"} // in order
	for _, id := range odd {
		c := m.dial(id, newKey())
		if err := c.call(enrol, offer); !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
		c.open(hello(t, data.MapOf("role", "odd")))
	}
	m.stop()
	m.start()
	m.wantMatch("G@role:odd", odd...)
	check(t, filepath.WalkDir(m.dir, func(path string, _ fs.DirEntry, err error) error {
		if strings.Contains(path, "marker") {
			t.Errorf("an id became the path %s", path)
		}
		return err
	}))
}

func TestAMinionSpeaksOnlyForItself(t *testing.T) {
	t.Parallel()
	m := startMaster(t)
	claims := data.MapOf("id", "b", "role", "liar")
	a, b := m.accepted("a").open(hello(t, claims)), m.accepted("b").open(hello(t, data.MapOf("role", "db")))
	watch := m.run("G@id:b", "test.echo", "for b")
	a.answer(returnOf(t, watch.JID, "from a"))
	a.answer(&wire.Return{Jid: watch.JID, Unfinished: "from a"})
	check(t, a.Send(&wire.FromMinion{Message: &wire.FromMinion_Stale{Stale: watch.JID}}))
	a.setGrains(pack(t, claims))
	m.wantMatch("G@role:liar", "a")

	b.answer(returnOf(t, b.next().GetJob().GetJid(), "from b"))
	m.want(watch, kinds{"b": returned})
	if value := m.awaitLookup(watch.JID, kinds{"b": returned})[0].GetResult().Decode().Value; value != "from b" {
		t.Errorf("b's result is %v", value)
	}
}

func TestOnlyTheTargetedMinionSeesAJob(t *testing.T) {
	t.Parallel()
	m := startMasterWithPillar(t, "nodegroups: {dbs: 'G@role:db'}")
	a := m.accepted("a").open(hello(t, data.MapOf("role", "db", "ipv4", data.Tuple{"192.0.2.1"})))
	others := data.MapOf("role", "web", "ipv4", data.Tuple{"198.51.100.1"})
	b := m.accepted("b").open(hello(t, others))
	exprs := map[string]string{
		"glob": "a*", "pcre": "^a", "list": "a", "grain": "role:db", "grain_pcre": "role:d.", "ipcidr": "192.0.2.0/24",
		"nodegroup": "dbs", "compound": "* and not G@role:web", "compound_pillar_exact": "N@dbs",
	}
	for _, kind := range target.Types() {
		if strings.HasPrefix(kind, "pillar") {
			exprs[kind] = "role:db"
		}
		watch := m.send(m.resolve(target.Spec{Type: kind, Expr: exprs[kind]}), "test.echo", "marker")
		for sent := false; !sent; {
			if job := a.next().GetJob(); job != nil {
				a.answer(returnOf(t, job.GetJid(), true))
				sent = true
			}
		}
		m.want(watch, kinds{"a": returned})
	}
	if got, _ := b.setGrains(pack(t, others)); len(got) > 0 {
		t.Errorf("b received %v", got)
	}
}

func TestADeletedKeyCanReadAndWriteNothing(t *testing.T) {
	t.Parallel()
	m := startMaster(t)
	old := m.accepted("web1")
	session := old.open(hello(t, data.MapOf("role", "old")))

	// These calls are admitted while the key is good, and their bodies come once it is not.
	lingering, early := m.dial("web1", old.key), map[string]grpc.ClientStream{}
	for _, method := range methodsOf(wire.Link_ServiceDesc) {
		stream, err := lingering.begin(method)
		check(t, err)
		early[method] = stream
	}
	_, err := lingering.Nodegroups(lingering.ctx, &wire.Empty{})
	check(t, err)

	m.changeKey("web1", wire.KeyState_KEY_ACCEPTED, wire.KeyState_KEY_ABSENT)
	wantCode(t, "the old session", session.end(), codes.Unavailable)
	successor := m.accepted("web1")
	m.wantMatch("G@role:old")
	successor.open(hello(t, data.MapOf("role", "new"))) // It answers no ping, so a challenge would end it.

	delete(early, enrol)
	for method, stream := range early {
		wantCode(t, method+", begun before", finish(stream, goodBody(t, method)), codes.PermissionDenied)
		wantCode(t, method, lingering.call(method, goodBody(t, method)), codes.PermissionDenied)
	}
	wantCode(t, "a large offer", lingering.call(enrol, make([]byte, 4<<20)), codes.Unavailable)
	m.wantNoIntruder()
	m.wantMatch("G@role:new", "web1")
	m.awaitPresence("web1", true)
}

func TestMaxMinionsLimitsSessions(t *testing.T) {
	t.Parallel()
	m := startMaster(t, "max_minions: 1")
	m.accepted("a").open(hello(t, &data.Map{}))
	const method = wire.Link_Session_FullMethodName
	wantCode(t, "a second session", m.accepted("b").call(method, goodBody(t, method)), codes.ResourceExhausted)
}
