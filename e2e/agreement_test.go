package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A member is a minion of a random fleet.
type member struct{ id, role, site, tier string } // tier is pillar; role and site are grains

// A claim is a random target, with the answer worked out apart from the matcher.
type claim struct {
	text            string
	holds           func(member) bool
	pillar, pattern bool // it reads pillar; it does so by a pattern
}

var (
	roles = []string{"web", "db", "cache"}
	sites = []string{"ams", "nyc"}
	tiers = []string{"gold", "green", "silver"}
)

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func randomTerm(r *rand.Rand, fleet []member, groups []claim) claim {
	role, site, tier, a, b := pick(r, roles), pick(r, sites), pick(r, tiers), pick(r, fleet).id, pick(r, fleet).id
	terms := []claim{
		{text: a[:1] + "*", holds: func(m member) bool { return m.id[0] == a[0] }},
		{text: "L@" + a + ",ghost," + b, holds: func(m member) bool { return m.id == a || m.id == b }},
		{text: "E@.*[024]$", holds: func(m member) bool { return strings.ContainsAny(m.id, "024") }},
		{text: "G@role:" + strings.ToUpper(role), holds: func(m member) bool { return m.role == role }},
		{text: "P@site:(" + site + "|lon)", holds: func(m member) bool { return m.site == site }},
		{text: "I@tier:" + tier, holds: func(m member) bool { return m.tier == tier }, pillar: true},
		{text: "I@tier:g*", holds: func(m member) bool { return m.tier[0] == 'g' }, pillar: true, pattern: true},
	}
	if len(groups) > 0 {
		i := r.IntN(len(groups))
		terms = append(terms, claim{text: fmt.Sprint("N@g", i), holds: groups[i].holds, pillar: groups[i].pillar})
	}
	return pick(r, terms)
}

func randomClaim(r *rand.Rand, fleet []member, groups []claim, depth int) claim {
	if depth == 0 {
		return randomTerm(r, fleet, groups)
	}
	x, y := randomClaim(r, fleet, groups, r.IntN(depth)), randomClaim(r, fleet, groups, r.IntN(depth))
	c := pick(r, []claim{
		{text: "%s and %s", holds: func(m member) bool { return x.holds(m) && y.holds(m) }},
		{text: "%s or %s", holds: func(m member) bool { return x.holds(m) || y.holds(m) }},
		{text: "%s and not %s", holds: func(m member) bool { return x.holds(m) && !y.holds(m) }},
		{text: "not %s or %s", holds: func(m member) bool { return !x.holds(m) || y.holds(m) }},
	})
	c.text = "( " + fmt.Sprintf(c.text, x.text, y.text) + " )"
	c.pillar, c.pattern = x.pillar || y.pillar, x.pattern || y.pattern
	return c
}

// startRandomFleet makes claim i the nodegroup gi and, unless it reads pillar, the top file's target for ti.sls.
// It also returns a master above the fleet's, with the same nodegroups.
func startRandomFleet(t *testing.T, members []member, claims []claim) (fleet, above *sandbox.Fleet) {
	t.Helper()
	dir := t.TempDir()
	write := func(name, text string) { must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)) }
	groups, top, tierOf := &data.Map{}, "base:\n  '*': [tier]\n", &data.Map{}
	for i, c := range claims {
		groups.Set(fmt.Sprint("g", i), c.text)
		if !c.pillar {
			top += fmt.Sprintf("  '%s and not L@none%d': [t%[2]d]\n", c.text, i) // Two claims may have the same text.
			write(fmt.Sprintf("t%d.sls", i), fmt.Sprintf("top: {t%d: true}\n", i))
		}
	}
	for _, m := range members {
		tierOf.Set(m.id, m.tier)
	}
	write("top.sls", top)
	write("tier.sls", "tier: {{ "+data.Repr(tierOf)+"[grains.id] }}\n")
	above, err := sandbox.New(t.TempDir(), bin, data.MapOf("auto_accept", true, "timeout", 120, "nodegroups", groups, "order_masters", true))
	must(t, err)
	t.Cleanup(above.Close)
	must(t, above.StartMaster(t.Context()))
	fleet, err = sandbox.New(dir, bin, data.MapOf("syndic_master", above.Address(), "auto_accept", true, "timeout", 120, "nodegroups", groups,
		"pillar_roots", data.MapOf("base", data.ListOf(dir)), "ext_pillar", data.ListOf(data.MapOf("nodegroups", nil)),
		"peer", data.MapOf(".*", data.ListOf("test.ping"))))
	must(t, err)
	t.Cleanup(fleet.Close)
	must(t, fleet.StartMaster(t.Context()))
	var ids []string
	for _, m := range members {
		minion, err := fleet.AddMinion(m.id, data.MapOf("grains", data.MapOf("role", m.role, "site", m.site)))
		must(t, err)
		must(t, minion.Start())
		ids = append(ids, m.id)
	}
	syndic, err := fleet.Beside("syndic", "syndic")
	must(t, err)
	must(t, syndic.Start())
	must(t, above.AwaitConnected(t.Context(), ids...))
	must(t, fleet.Command(t.Context(), "salt", "*", "mine.send", "test.ping").Run())
	return fleet, above
}

// An asker runs commands that print JSON.
type asker struct {
	*testing.T
	fleet *sandbox.Fleet
}

func (a asker) value(name string, args ...string) (value any) {
	a.Helper()
	out, _ := a.fleet.Command(a.Context(), name, append(args, "--out=json")...).Output() // Matching nothing is exit code 2.
	text := strings.TrimPrefix(string(out), "No minions matched the target. No command was sent, no jid was assigned.")
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		a.Fatalf("%s %q printed %q", name, args, out)
	}
	return value
}

// idsIn returns a list's members, or the keys of a map whose values pass.
func idsIn(value any, passes func(any) bool) (ids []string) {
	list, _ := value.([]any)
	for _, id := range list {
		ids = append(ids, id.(string))
	}
	byID, _ := value.(map[string]any)
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		if passes(byID[id]) {
			ids = append(ids, id)
		}
	}
	return ids
}

func isTrue(v any) bool { return v == true }

func TestEveryFeatureSelectsTheSameMinions(t *testing.T) {
	dependOnSources(t)
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 3))
			var members []member
			for n := range 6 {
				members = append(members, member{fmt.Sprint(pick(r, roles), n), pick(r, roles), pick(r, sites), pick(r, tiers)})
			}
			var claims []claim
			for range 12 {
				claims = append(claims, randomClaim(r, members, claims, 1+r.IntN(3)))
			}
			fleet, above := startRandomFleet(t, members, claims)
			a := asker{t, fleet}
			pillars := a.value("salt", "*", "pillar.items", "--static")
			for i, c := range claims {
				a.checkClaim(asker{t, above}, members, pillars, i, c)
			}
		})
	}
}

func (a asker) checkClaim(above asker, members []member, pillars any, i int, c claim) {
	var want []string
	for _, m := range members {
		if c.holds(m) {
			want = append(want, m.id)
		}
	}
	slices.Sort(want)
	group, from := fmt.Sprint("g", i), members[i%len(members)].id
	onMinion := func(args ...string) any {
		return a.value("salt", append([]string{from}, args...)...).(map[string]any)[from]
	}
	got := map[string][]string{
		"a job":             idsIn(a.value("salt", "-C", c.text, "test.ping", "--static"), isTrue),
		"-N":                idsIn(a.value("salt", "-N", group, "test.ping", "--static"), isTrue),
		"a job from above":  idsIn(above.value("salt", "-C", c.text, "test.ping", "--static"), isTrue),
		"-N from above":     idsIn(above.value("salt", "-N", group, "--preview-target"), nil),
		"the preview":       idsIn(a.value("salt", "-C", c.text, "--preview-target"), nil),
		"manage.up":         idsIn(a.value("salt-run", "manage.up", "tgt="+c.text, "tgt_type=compound"), nil),
		"the mine's runner": idsIn(a.value("salt-run", "mine.get", c.text, "test.ping", "compound"), isTrue),
		"match.compound":    idsIn(a.value("salt", "*", "match.compound", c.text, "--static"), isTrue),
		"the nodegroups pillar": idsIn(pillars, func(pillar any) bool {
			return slices.Contains(idsIn(pillar.(map[string]any)["nodegroups"], nil), group)
		}),
	}
	if !c.pillar {
		got["the top file"] = idsIn(pillars, func(pillar any) bool {
			return slices.Contains(idsIn(pillar.(map[string]any)["top"], isTrue), fmt.Sprint("t", i))
		})
	}
	for feature, value := range map[string]any{
		"mine.get":    onMinion("mine.get", c.text, "test.ping", "compound"),
		"a peer call": onMinion("publish.publish", c.text, "test.ping", "tgt_type=compound", "timeout=120"),
	} {
		if refusal, _ := value.(string); c.pattern != strings.Contains(refusal, "exact value") {
			a.Errorf("%s by %s gave %v", feature, c.text, value)
		} else if !c.pattern {
			got[feature] = idsIn(value, isTrue)
		}
	}
	for feature, ids := range got {
		if !slices.Equal(ids, want) {
			a.Errorf("%s by %s selects %v, want %v", feature, c.text, ids, want)
		}
	}
}
