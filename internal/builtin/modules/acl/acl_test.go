package acl

import (
	"os"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
)

func TestAUsersLinkGainsThemNoAccess(t *testing.T) {
	root := tooltest.Root(t, map[string]string{"roots/": "", "home/data": "-> ../roots"})
	stub, env := tooltest.Install(t, "setfacl", "true"), fntest.New(Register)
	env.Expect(t, "acl.modfacl", "user, '54321', rwx, "+root+"/home/data", "true")
	stub.ExpectLast(t, "--modify=user:54321:rwx", "--", root+"/roots")
	if os.Geteuid() != 0 || os.Lchown(root+"/home", 54321, -1) != nil || os.Lchown(root+"/home/data", 54321, -1) != nil {
		t.Skip("needs root")
	}
	env.ExpectError(t, "acl.modfacl", "user, '54321', rwx, "+root+"/home/data", "belongs to user 54321")
}
