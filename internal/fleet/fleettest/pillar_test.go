package fleettest

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// startMasterWithPillar has each minion's pillar repeat its id and its role.
func startMasterWithPillar(t *testing.T, settings ...string) *testMaster {
	m := &testMaster{t: t, dir: t.TempDir()}
	m.write("pillar/top.sls", "base: {'*': [own]}")
	m.write("pillar/own.sls", "secret: of-{{ grains.id }}\nrole: {{ grains.role }}")
	m.write("master.d/pillar.conf", "pillar_roots: {base: ['"+m.dir+"/pillar']}")
	m.configure(settings...)
	m.start()
	return m
}

// F05
func TestLostFactsComeBackWithTheirMinions(t *testing.T) {
	t.Parallel()
	m := startMasterWithPillar(t, "minion_data_cache: False")
	path := startRelay(t, m.Address())
	roles := map[string]string{"db1": "db", "db2": "db", "web1": "web"}
	for id, role := range roles {
		m.joinAt(path.address, id, role)
	}
	m.stop()
	m.start()
	if web1 := m.Roster.Get("web1"); web1.Grains != nil || web1.Pillar != nil {
		t.Fatal("the facts outlived the master, so nothing is shown")
	}
	path.lead(m.Address())
	for id := range roles {
		m.awaitPresence(id, true)
	}
	m.wantMatch("G@role:db", "db1", "db2")
	m.wantMatch("I@role:db", "db1", "db2")
	m.wantMatch("not I@role:db", "web1")
}

// S02, S16
func TestAClaimedIDReachesNoOtherMinionsPillarOrMine(t *testing.T) {
	t.Parallel()
	m := startMasterWithPillar(t)
	claims := data.MapOf("id", "b", "role", "liar")
	a, b := m.accepted("a"), m.accepted("b")
	a.open(hello(t, claims))
	b.open(hello(t, data.MapOf("role", "db")))
	for _, c := range []*client{b, a} {
		_, err := c.ChangeMine(c.ctx, &wire.MineChange{Clear: true, Set: []*wire.MineEntry{{Name: "ip", Value: pack(t, "of-"+c.id)}}})
		check(t, err)
	}
	mine, err := b.MineGet(b.ctx, &wire.MineQuery{Target: wire.NewTarget(compound("G@id:b")), Names: []string{"ip"}})
	if check(t, err); len(mine.GetColumns()[0].GetValues()) != 1 || !strings.Contains(mine.String(), "of-b") {
		t.Errorf("b's mine is %v", mine)
	}
	for _, grains := range [][]byte{nil, pack(t, claims)} {
		reply, err := a.RenderPillar(a.ctx, &wire.PillarRequest{Grains: grains})
		check(t, err)
		if pillar, err := data.UnpackMap(reply.GetValue()); err != nil || pillar.Value("secret") != "of-a" {
			t.Errorf("a was given %s, %v", data.Repr(pillar), err)
		}
	}
	m.wantMatch("I@secret:of-b and G@role:db", "b")
}

// RenderPillar answers with the bytes that the request names as its environment.
func (*mockMaster) RenderPillar(_ context.Context, request *wire.PillarRequest) (*wire.Packed, error) {
	packed, isKnown := unusablePillars()[request.GetEnv().GetPillarenv()]
	if !isKnown {
		return nil, errors.New("it is away")
	}
	return &wire.Packed{Value: []byte(packed)}, nil
}

func unusablePillars() map[string]string {
	return map[string]string{"empty": "", "None": "\xc0", "a list": "\x90", "cut short": "\x82\xa1a\x01", "noise": "\xc1"}
}

// F21: what a state run asks for is an error then, and never an empty pillar.
func TestAnUnusablePillarIsAnError(t *testing.T) {
	t.Parallel()
	mock := startMock(t, wire.KeyState_KEY_ACCEPTED)
	startMinion(t, "web1", mock.address, "db")
	s := mock.welcome(0)
	causes := map[string]string{"away": "it is away"}
	for name := range unusablePillars() {
		causes[name] = "decoding a value"
	}
	for name, cause := range causes {
		s.sendJob(jobOf(t, "pillar.render", name))
		if result := s.wantReturn(name).GetResult().Decode(); result.Retcode == 0 || !strings.Contains(data.Str(result.Value), cause) {
			t.Errorf("%s: got %s", name, data.Repr(result.Value))
		}
	}
}
