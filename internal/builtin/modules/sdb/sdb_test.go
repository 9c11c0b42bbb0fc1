package sdb

import (
	"fmt"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
)

func TestOtherValuesPassThrough(t *testing.T) {
	env := fntest.New(Register)
	env.GrainsMap = fntest.Map(t, "claimed: {driver: env}")
	for _, value := range []string{"plain", "7", "[a]", "null", "sdb://osenv", "sdb://osenv/", "sdb://none/key", "sdb://claimed/HOME"} {
		env.Expect(t, "sdb.get", value, value)
		env.ExpectError(t, "sdb.get", value+", true", "SDB ")
	}
}

func TestDrivers(t *testing.T) {
	t.Setenv("SDB_TEST", "secret")
	root := tooltest.Root(t, map[string]string{"a": "db: {user: app, ports: [1]}", "b": "db: {ports: [2]}", "empty": "", "bad": "[a]"})
	env := fntest.New(Register)
	env.PillarMap = fntest.Map(t, "{osenv: {driver: env}, vault: {driver: env}}")
	env.OptsMap = fntest.Map(t, fmt.Sprintf(`
vault: {driver: vault}
plain: {driver: yaml, files: [%[1]s/a, %[1]s/none, %[1]s/empty, %[1]s/b]}
lists: {driver: yaml, files: [%[1]s/a, %[1]s/b], merge: {merge_lists: true}}
bad: {driver: yaml, files: [%[1]s/bad]}`, root))
	env.Expect(t, "sdb.get", "sdb://osenv/SDB_TEST", "secret")
	env.Expect(t, "sdb.get", "sdb://osenv/SDB_UNSET", "null")
	env.Expect(t, "sdb.get", "sdb://plain/db", "{user: app, ports: [2]}")
	env.Expect(t, "sdb.get", "sdb://plain/db:none", "null")
	env.Expect(t, "sdb.get", "sdb://lists/db:ports", "[1, 2]")
	env.ExpectError(t, "sdb.get", "sdb://bad/a", "/bad: got list, want a map")
	env.ExpectError(t, "sdb.get", "sdb://vault/a", "'vault' is not available")
}
