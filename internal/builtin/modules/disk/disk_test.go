package disk

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
)

const (
	dfSample = `Filesystem     1024-blocks  Used Available Capacity Mounted on
/dev/vda              1000   400       600      40% /
//nas/my share           0     0         0        - /mnt/my share`
	blkidSample = `/dev/vda1: LABEL="my \"boot\"" UUID="12-ab" TYPE="vfat"`
)

// install puts first in PATH a program that prints output if it is given exactly these arguments.
func install(t *testing.T, name, arguments, output string) {
	t.Helper()
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	script := "#!/bin/sh\n[ \"$*\" = '" + arguments + "' ] && printf '%s\\n' '" + output + "'"
	if err := os.WriteFile(filepath.Join(bin, name), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
}

func TestUsage(t *testing.T) {
	env := fntest.New(Register)
	install(t, "df", "-Pk", dfSample)
	env.Expect(t, "disk.usage", "", `{
		/: {filesystem: /dev/vda, 1K-blocks: '1000', used: '400', available: '600', capacity: 40%},
		/mnt/my share: {filesystem: //nas/my share, 1K-blocks: '0', used: '0', available: '0', capacity: '-'}}`)
	env.Expect(t, "disk.percent", "", "{/: 40%, /mnt/my share: '-'}")
	env.Expect(t, "disk.percent", "/", "40%")
	env.Expect(t, "disk.percent", "/nowhere", "{}")

	install(t, "df", "-Pkil", "/dev/vda 10 4 6 40% /")
	env.Expect(t, "disk.inodeusage", "l", "{/: {inodes: '10', used: '4', free: '6', use: 40%, filesystem: /dev/vda}}")
}

func TestBlkid(t *testing.T) {
	env := fntest.New(Register)
	install(t, "blkid", "-t TYPE=vfat", blkidSample)
	env.Expect(t, "disk.blkid", "null, TYPE=vfat", `{/dev/vda1: {LABEL: 'my "boot"', UUID: 12-ab, TYPE: vfat}}`)
	env.Expect(t, "disk.blkid", "/dev/none", "{}")
}

func TestOptionsAreRefused(t *testing.T) {
	for _, c := range [][3]string{{"disk.usage", "a-a", "invalid flag"}, {"disk.blkid", "-V", "dash"}} {
		if _, err := fntest.New(Register).Call(t, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %s: got %v", c[0], c[1], err)
		}
	}
}

func FuzzParsers(f *testing.F) {
	f.Add(dfSample)
	f.Add(blkidSample)
	f.Fuzz(func(t *testing.T, text string) {
		parseBlkid(text)
		for _, m := range parseDF(text) {
			if !strings.HasPrefix(m.path, "/") {
				t.Errorf("mount point %q is not absolute", m.path)
			}
		}
	})
}
