package grainsmod

import (
	"regexp"
	"strconv"
	"sync"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func newEnv(t testing.TB) *fntest.Env {
	env := fntest.New(Register)
	env.GrainsMap = data.MapOf("id", "web1")
	env.GrainsFile = fntest.Map(t, `{os_family: Debian, n: 7, none: null, word: is, roles: [web, cache],
		site: {name: ams, racks: [1, 2]}, mixed: [one, {k: v}], serialnumber: ABCDEFG, app: {g: 2, port: 3}}`)
	return env
}

func TestAgreesWithSalt(t *testing.T) { fntest.Replay(t, "testdata/salt.yaml", newEnv) }

func TestIDCannotBeChanged(t *testing.T) {
	env := newEnv(t)
	env.ExpectError(t, "grains.setvals", "{n: 8, id: db1}", "id grain")
	env.ExpectError(t, "grains.set", "id:x, 1, true", "id grain")
	env.ExpectError(t, "grains.delkey", "id", "id grain")
	env.Expect(t, "grains.item", "id, n", "{id: web1, n: 7}")
}

func TestConcurrentAppendsAreAllKept(t *testing.T) {
	env := newEnv(t)
	var jobs sync.WaitGroup
	for i := range 20 {
		jobs.Go(func() {
			if _, err := env.Call(t, "grains.append", "tags, "+strconv.Itoa(i)); err != nil {
				t.Error(err)
			}
		})
	}
	jobs.Wait()
	if tags, _ := data.Items(env.Grains().Value("tags")); len(tags) != 20 {
		t.Errorf("got %v, want 20 tags", tags)
	}
}

func TestPathsThroughListsAndPlainValues(t *testing.T) {
	env := newEnv(t)
	env.Expect(t, "grains.set", "roles:-1, db", "{comment: '', changes: {roles: [web, db]}, result: true}")
	env.ExpectError(t, "grains.append", "n:list, 1", "neither a map nor a list")
	if refused, err := env.Call(t, "grains.set", "roles, x"); err != nil || refused.Retcode != 1 {
		t.Errorf("a refusal gave retcode %d, %v", refused.Retcode, err)
	}
}

func TestHashIsDrawnOnce(t *testing.T) {
	env := newEnv(t)
	first, err := env.Call(t, "grains.get_or_set_hash", "site:secret, 12, ab")
	if err != nil || !regexp.MustCompile("^[ab]{12}$").MatchString(data.Str(first.Value)) {
		t.Fatalf("got %v, %v", first.Value, err)
	}
	env.Expect(t, "grains.get_or_set_hash", "site:secret", data.Str(first.Value))
	env.Expect(t, "grains.get", "site:name", "ams")
	env.ExpectError(t, "grains.get_or_set_hash", "x, 0", "length")
}
