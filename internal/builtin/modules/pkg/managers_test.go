package pkg

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func openHost(t *testing.T, root, family, arch string) *Host {
	t.Helper()
	h, err := (&module{root: root}).open(newEnv(root, family, arch), Defaults())
	must(t, err)
	return h
}

func TestVersionConditions(t *testing.T) {
	h := openHost(t, t.TempDir(), "Debian", "amd64")
	for wanted, want := range map[string]bool{
		"1.2-3": true, "2:1.2-3": true, "1:1.2-3": false, "=1.2-3": true, "1.2*": true, "2:1.*": true, "1.3*": false, "1.2": false,
		">5": true, "<5": false, ">=2:1, <<2:2": true, ">=2:1,<2:1.2": false, "!=1.2-3": false, "!=1.3*": true,
	} {
		if got, err := h.Satisfies(t.Context(), []string{"2:1.2-3"}, wanted, false); got != want || err != nil {
			t.Errorf("%s: got %v, %v", wanted, got, err)
		}
	}
	h.Options.IgnoreEpoch = new(true)
	if got, _ := h.Satisfies(t.Context(), []string{"2:1.2-3"}, "<5", false); !got {
		t.Error("ignore_epoch was not applied to a comparison")
	}
	for _, bad := range []string{"=>1", ">", "1,", "1 2"} {
		if _, err := h.Satisfies(t.Context(), []string{"1"}, bad, false); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestTargets(t *testing.T) {
	h := openHost(t, t.TempDir(), "RedHat", "x86_64")
	got, err := h.Targets("label", "", data.ListOf[data.Value]("a.x86_64", "a", "b.i686", data.MapOf("c", 1.5, "d", nil), "e>=2", "python3.11"), nil)
	if text := strings.Join(Names(got), " "); err != nil || text != "a b.i686 c d e python3.11" || got[2].Version != "1.5" || got[4].Version != ">=2" {
		t.Errorf("got %v, %v", got, err)
	}
	for _, bad := range []data.Value{"-y", "vim-", "a b", "", nil, data.ListOf("a"), data.MapOf("a", 2)} {
		if _, err := h.Targets("", "", data.ListOf("a", bad), nil); err == nil {
			t.Errorf("%s was accepted", data.Repr(bad))
		}
	}
}

func TestWaitingForALockEndsWithTheJob(t *testing.T) {
	tooltest.Install(t, "apt-get", "echo 'E: Could not get lock /var/lib/apt/lists/lock' >&2; exit 100")
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := openHost(t, t.TempDir(), "Debian", "amd64").Refresh(ctx); err == nil || ctx.Err() == nil {
		t.Errorf("got %v before the job ended", err)
	}
}

func TestDNFListsAndLocks(t *testing.T) {
	tooltest.Install(t, "rpm", "")
	stub := tooltest.Install(t, "dnf", `printf '%s\n' 'Installed Packages' 'a.x86_64  1.0-1.el9  @base' 'Available Packages' \
		'a.x86_64  1:2.0-1.el9  updates' 'a.i686  3-1  updates' 'a-very-long-name.noarch' '      4-1  base' 'Obsoleting Packages' 'b.noarch 1-1 base'`)
	env := newEnv(tooltest.Root(t, map[string]string{
		"etc/yum/pluginconf.d/versionlock.list": "# Added lock on Fri Jan 1\n0:of-yum-1.0-1.el7.*\n",
		"etc/dnf/plugins/versionlock.list":      "\nof-dnf-3:1.0-1.*\n!excluded-0:1-1.*\n",
		"etc/dnf/versionlock.toml":              "version = \"1.0\"\n[[packages]]\nname = \"of-dnf5\"\n[[packages.conditions]]\nvalue = \"1-a-1\"\n",
	}), "RedHat", "x86_64")
	env.Expect(t, "pkg.list_upgrades", `false, "**": {fromrepo: 'x,y'}`, "{a: '1:2.0-1.el9', a.i686: 3-1, a-very-long-name: 4-1}")
	stub.ExpectLast(t, "-y", "--disablerepo=*", "--enablerepo=x", "--enablerepo=y", "--quiet", "check-update")
	env.Expect(t, "pkg.list_holds", "", "[of-dnf, of-dnf5, of-yum]")
	env.ExpectError(t, "pkg.unhold", "of-dnf", "left the hold on of-dnf as it was")
	stub.ExpectLast(t, "-y", "versionlock", "delete", "of-dnf")
}

func TestParallelQueriesOfATestKeepTheirMirror(t *testing.T) {
	root := tooltest.Root(t, map[string]string{"var/cache/dnf/base.solv": ""})
	tooltest.Install(t, "dnf", "cd "+root+"/var/cache/brine/pkg/dnf && mkdir mine && sleep 0.02 && test -e base.solv && rmdir mine")
	var states sync.WaitGroup
	for range 4 {
		h := openHost(t, root, "RedHat", "x86_64")
		h.ReadOnly = true
		states.Go(func() {
			if _, err := h.manager.available(t.Context(), []string{"a"}); err != nil {
				t.Error(err)
			}
		})
	}
	states.Wait()
}

// The answers are those of apk-tools 2.14, on packages made for the test.
func TestAPKInstallsAndUpgrades(t *testing.T) {
	root := tooltest.Root(t, map[string]string{"lib/apk/db/installed": "P:a\nV:1.0-r0\n\n"})
	stub := tooltest.Install(t, "apk", `case $1 in
		policy) printf 'a policy:\n  1.0-r0:\n    lib/apk/db/installed\n    /srv/repo\n  2.0-r0:\n    /srv/repo\n  3.0-r0:\n    @edge /srv/edge\n' ;;
		version) if [ $3 = $4 ]; then echo =; elif [ $3 \> $4 ]; then echo '>'; else echo '<'; fi ;;
		upgrade) printf '(1/1) Upgrading a (1.0-r0 -> 2.0-r0)\nOK: 0 MiB in 3 packages\n' ;;
		add) printf 'P:a\nV:2.0-r0\n\n' >`+root+`/lib/apk/db/installed ;; esac`)
	env := newEnv(root, "Alpine", "x86_64")
	env.Expect(t, "pkg.list_upgrades", "false", "{a: 2.0-r0}")
	env.Expect(t, "pkg.latest_version", `a, none, "**": {refresh: false}`, "{a: 2.0-r0, none: ''}")
	env.Expect(t, "pkg.install", `a, "**": {version: '>1.0-r0'}`, "{a: {old: 1.0-r0, new: 2.0-r0}}")
	stub.ExpectLast(t, "add", "--no-progress", "--", "a=2.0-r0")
	env.Expect(t, "pkg.purge", "'a,none'", "{}")
	stub.ExpectLast(t, "del", "--no-progress", "--purge", "--", "a")
	env.ExpectError(t, "pkg.hold", "a", "cannot be held on Alpine")
}
