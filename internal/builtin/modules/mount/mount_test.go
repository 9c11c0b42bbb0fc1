package mount

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
)

const table = `22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw,errors=remount-ro
30 22 0:30 / /srv/my\040cache rw,nosuid,noexec,relatime - tmpfs none rw,size=1048576k,mode=750
31 22 0:31 / /net ro,relatime - nfs4 files:/export rw,vers=4.2,hard,proto=tcp
32 22 0:32 / /bare rw - tmpfs  rw
33 22 0:33 / /odd rw - cifs //files/a\043b rw
`

func TestOnlyOptionsThatPlainlyDifferAreLacking(t *testing.T) {
	mounts := parseTable(table)
	for _, c := range []struct{ point, wanted, lacking string }{
		{"/", "defaults,exec,acl,nofail,x-systemd.device-timeout=5,errors=remount-ro", ""},
		{"/", "noatime,ro", "noatime,ro"},
		{"/srv/my cache", "size=1G,mode=0750,uid=root,nosuid", ""},
		{"/srv/my cache", "size=50%", ""},
		{"/srv/my cache", "size=2g,exec,mode=1777", "size=2097152k,exec,mode=1777"},
		{"/bare", "mode=1777,password=a,,b", ""},
		{"/net", "nfsvers=4,tcp,_netdev,bg,ro", ""},
		{"/net", "vers=3,rw", "vers=3,rw"},
	} {
		if got := strings.Join(at(mounts, c.point).Lacks(strings.Split(c.wanted, ","), Quirks{}), ","); got != c.lacking {
			t.Errorf("%s with %s lacks %q, want %q", c.point, c.wanted, got, c.lacking)
		}
	}
	stale, flags := mounts[1].Undoing([]string{"rw", "noexec", "nosuid", "size=1g", "nofail"}, []string{"nosuid", "size=2g"})
	if got := fmt.Sprint(stale, flags); got != "[noexec] [exec]" {
		t.Errorf("got %s to undo", got)
	}
}

func TestServes(t *testing.T) {
	root := tooltest.Root(t, map[string]string{"disk": "", "other": "", "alias": "-> disk", "dir/": ""})
	tooltest.Install(t, "blkid", `[ "$2" = LABEL=data ] && printf '%s\n' `+root+"/other "+root+"/disk")
	disk, mounts := Mount{Device: root + "/disk", Point: root + "/dir"}, parseTable(table)
	for _, c := range []struct {
		m    Mount
		e    Entry
		want string
	}{
		{disk, Entry{Device: root + "/alias"}, "true"},
		{disk, Entry{Device: root + "/other"}, "false"},
		{disk, Entry{Device: root + "/typo"}, "error"},
		{disk, Entry{Device: `LABEL="data"`}, "true"},
		{disk, Entry{Device: "UUID=none-such"}, "error"},
		{disk, Entry{Device: root + "/dir", Options: []string{"bind"}}, "true"},
		{disk, Entry{Device: root, Options: []string{"bind"}}, "false"},
		{mounts[1], Entry{Device: "tmpfs", Type: "tmpfs"}, "true"},
		{mounts[2], Entry{Device: "files:/export/", Type: "nfs"}, "true"},
		{mounts[4], Entry{Device: "//files/a#b", Type: "cifs"}, "true"},
		{mounts[2], Entry{Device: "files:/other", Type: "nfs4"}, "false"},
	} {
		serves, err := c.m.Serves(t.Context(), c.e)
		if (err != nil) != (c.want == "error") || serves != (c.want == "true") {
			t.Errorf("%v for %v: got %v, %v, want %s", c.m, c.e, serves, err, c.want)
		}
	}
}

func TestFstab(t *testing.T) {
	const before = "# a b c d\r\n/dev/a /a/ ext4 rw,noatime 0 2 # data\r\n/dev/a /again ext4 ro\n/dev/b none swap sw"
	path := tooltest.Root(t, map[string]string{"fstab": before}) + "/fstab"
	env := fntest.New(Register)
	env.Expect(t, "mount.set_fstab", "/a, /dev/a, ext4, 'noatime,rw', 0, 2, "+path, "present")
	env.Expect(t, "mount.set_fstab", "/again, /dev/a, ext4, rw, 0, 0, "+path, "change")
	env.Expect(t, "mount.set_fstab", `"/my c\n", /dev/c, xfs, [ro, nodev], 0, 0, `+path, "new")
	env.Expect(t, "mount.rm_fstab", "none, /dev/b, "+path, "true")
	env.ExpectError(t, "mount.set_fstab", "/a, /dev/a, ext4, rw, 0, 0, "+path+", false, colour", "match_on")
	want := "# a b c d\r\n/dev/a /a/ ext4 rw,noatime 0 2 # data\r\n/dev/a\t\t/again\text4\trw\t0 0\n/dev/c\t\t/my\\040c\\012\txfs\tro,nodev\t0 0\n"
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Errorf("got %q", got)
	}
}

func TestASharesPasswordIsNoArgument(t *testing.T) {
	stub := tooltest.Install(t, "mount", `[ "$PASSWD" = secret ]`)
	fntest.New(Register).Expect(t, "mount.mount", "/share, //files/share, false, cifs, 'user=ann,password=secret'", "true")
	stub.ExpectLast(t, "-o", "user=ann", "-t", "cifs", "//files/share", "/share")
}
