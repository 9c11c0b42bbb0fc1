package alternatives

import (
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
)

func TestShowCurrent(t *testing.T) {
	env := fntest.New(module{tooltest.Root(t, map[string]string{"editor": "-> /usr/bin/vi", "README": ""})}.register)
	env.Expect(t, "alternatives.show_current", "editor", "/usr/bin/vi")
	env.Expect(t, "alternatives.show_current", "README", "false")
	env.Expect(t, "alternatives.show_current", "pager", "false")
	env.ExpectError(t, "alternatives.show_current", "../editor", "no slash")
}
