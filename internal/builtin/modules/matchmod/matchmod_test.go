package matchmod

import (
	"context"
	"errors"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func newEnv(t *testing.T) *fntest.Env {
	env := fntest.New(Register)
	env.OptsMap = fntest.Map(t, "{id: web1.example.com, nodegroups: {front: 'G@roles:web'}}")
	env.GrainsMap = fntest.Map(t, "{os: Debian, roles: [web], site: {rack: 7}, ipv4: [192.0.2.10]}")
	env.PillarMap = fntest.Map(t, "{tier: gold}")
	return env
}

func TestAnswers(t *testing.T) {
	env := newEnv(t)
	for _, c := range [][3]string{
		{"match.glob", "'web[0-9].*'", "true"},
		{"match.glob", "web1", "false"},
		{"match.glob", "12, 12", "true"},
		{"match.pcre", "web", "true"},
		{"match.list", "'a,web1.example.com'", "true"},
		{"match.list", "[a, b]", "false"},
		{"match.grain", "os:deb*", "true"},
		{"match.grain", "site|rack|7, '|'", "true"},
		{"match.grain_pcre", "'os:(Arch|Deb)'", "true"},
		{"match.pillar", "tier:silver", "false"},
		{"match.pillar_pcre", "tier:g.l", "true"},
		{"match.ipcidr", "192.0.2.0/28", "true"},
		{"match.compound", "N@front and I@tier:gold", "true"},
		{"match.compound", "web* and G@os:Debian, db1", "false"},
		{"match.filter_by", "{db*: 1, web*: 2}", "2"},
		{"match.filter_by", "{default: 0, 'os:Arch': 1}, grain", "0"},
		{"match.filter_by", "{web*: {a: [1]}}, '**': {merge: {a: [2]}, merge_lists: true}", "{a: [1, 2]}"},
		{"match.search_by", "{a: [db*, web*], b: [db*], c: ['G@os:Debian']}", "[a, c]"},
		{"match.search_by", "{b: [db*]}", "null"},
		{"match.ifelse", "false, 1, db*, 2, web*, 3, 4", "3"},
		{"match.ifelse", "db*, 2, 4", "4"},
	} {
		env.Expect(t, c[0], c[1], c[2])
	}
}

func TestNeverGuesses(t *testing.T) {
	env := newEnv(t)
	env.ExpectError(t, "match.compound", "web* and", "column")
	env.ExpectError(t, "match.compound", "N@ghost", "ghost")
	env.ExpectError(t, "match.compound", "not G@os:Arch, db1", "cannot tell")
	env.ExpectError(t, "match.filter_by", "{'web* or': 1, default: 2}", "column")
}

type masterless struct{ *fntest.Env }

var errNoMaster = errors.New("no master")

func (masterless) Fleet() fn.Fleet { return noFleet{} }

type noFleet struct{ fn.Fleet }

func (noFleet) Nodegroups(context.Context) (*data.Map, error) { return nil, errNoMaster }

func TestNeedsTheMasterOnlyForNodegroups(t *testing.T) {
	env := masterless{newEnv(t)}
	if got, err := fn.Call(t.Context(), env, "match.compound", "web*"); err != nil || got != true {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := fn.Call(t.Context(), env, "match.compound", "N@front"); !errors.Is(err, errNoMaster) {
		t.Errorf("got %v", err)
	}
}
