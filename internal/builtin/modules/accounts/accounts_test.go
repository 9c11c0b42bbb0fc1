package accounts

import (
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
)

func TestAccountsOfARoot(t *testing.T) {
	root := tooltest.Root(t, map[string]string{
		"etc/passwd": "zoe:x:1000:100:Zoë,12,555,,a,b:/home/zoe:/bin/sh\nlone:*:7:77::/:\n",
		"etc/group":  "wheel:x:10:zoe,ann\nusers:x:100:zoe\nnone:!:5:\n",
	})
	env := fntest.New(Register)
	env.Expect(t, "user.info", "zoe, "+root, `{name: zoe, passwd: x, uid: 1000, gid: 100, groups: [users, wheel], home: /home/zoe,
		shell: /bin/sh, fullname: Zoë, roomnumber: '12', workphone: '555', homephone: '', other: 'a,b'}`)
	env.Expect(t, "user.info", "ann, "+root, "{}")
	env.Expect(t, "user.list_users", root, "[lone, zoe]")
	env.Expect(t, "user.list_groups", "zoe, "+root, "[users, wheel]")
	env.Expect(t, "user.list_groups", "ann, "+root, "[]")
	env.Expect(t, "user.primary_group", "zoe, "+root, "users")
	env.Expect(t, "user.primary_group", "lone, "+root, "'77'")
	env.ExpectError(t, "user.primary_group", "ann, "+root, "no such user")
	env.Expect(t, "group.info", "wheel, "+root, "{name: wheel, passwd: x, gid: 10, members: [zoe, ann]}")
	env.Expect(t, "group.info", "none, "+root, "{name: none, passwd: '!', gid: 5, members: []}")
	env.Expect(t, "group.info", "zoe, "+root, "{}")
}

func TestShadow(t *testing.T) {
	root := tooltest.Root(t, map[string]string{"etc/shadow": "zoe:$6$a$b:19000:0:99999:7:::\r\nann:!"})
	env := fntest.New(Register)
	env.Expect(t, "shadow.info", "zoe, "+root, "{name: zoe, passwd: $6$a$b, lstchg: 19000, min: 0, max: 99999, warn: 7, inact: -1, expire: -1}")
	env.Expect(t, "shadow.info", "zo, "+root, "{name: '', passwd: '', lstchg: '', min: '', max: '', warn: '', inact: '', expire: ''}")
	env.Expect(t, "shadow.list_users", root, "[ann, zoe]")
}

func TestAHashIsInNoArgumentOrError(t *testing.T) {
	stub := tooltest.Install(t, "chpasswd", `echo "bad line $(cat)" >&2; exit 1`)
	err := System{}.SetHash(t.Context(), "zoe", "$6$a$b")
	if err == nil || !strings.HasSuffix(err.Error(), "bad line zoe:"+Redacted) {
		t.Errorf("got %v", err)
	}
	stub.ExpectLast(t, "--encrypted")
	if err := (System{}).SetHash(t.Context(), "zoe", "$6$a$b\nann:x"); err == nil || strings.Contains(err.Error(), "$6$") || len(stub.Calls(t)) != 1 {
		t.Errorf("got %v for a hash of two lines", err)
	}
}
