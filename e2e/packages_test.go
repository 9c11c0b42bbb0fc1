package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

const (
	firstVersion, nextVersion = "1.0.0-rc.1", "1.0.0" // The second must sort higher.
	installPage               = "docs/install.md"
)

// A packageFormat is how deb or rpm does what the tests need. The packages are in /dist/first and /dist/next.
type packageFormat struct {
	name    string
	needs   []string
	setup   string
	manager string // as the manual's commands start
	add     string // installs or upgrades files, and removes nothing
	brine   string // a glob for the package brine
	names   string // and for brine-salt
	remove  string // both, and all that the manager would call theirs
	verify  string // prints any file that is not as it was packed
	notices string
}

func packageFormats() []packageFormat {
	return []packageFormat{{
		name: "deb", needs: []string{"apt-get", "dpkg-deb", "deb-systemd-helper"}, manager: "apt-get",
		setup: "rm -rf /etc/apt/sources.list* /var/lib/apt/lists/* /etc/dpkg/dpkg.cfg.d/* /var/lib/man-db/auto-update /usr/sbin/policy-rc.d",
		add:   "dpkg -i", brine: "brine_*.deb", names: "brine-salt_*.deb", remove: "dpkg --purge brine-salt brine",
		verify: "dpkg --verify brine brine-salt", notices: "/usr/share/doc/brine/copyright",
	}, {
		name: "rpm", needs: []string{"dnf", "rpmbuild"}, manager: "dnf",
		setup: `mkdir -p /etc/rpm /etc/salt/minion.d
			echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros.suite
			printf '[main]\nreleasever=1\ngpgcheck=0\nplugins=0\n' >/etc/dnf/dnf.conf
			echo 'grains: {os_family: RedHat, os: Fedora, osarch: '$(uname -m)'}' >/etc/salt/minion.d/rpm.conf`,
		add: "rpm -U --replacepkgs", brine: "brine-[0-9]*.rpm", names: "brine-salt-*.rpm", remove: "rpm -e brine-salt brine",
		verify: "rpm -V brine brine-salt", notices: "/usr/share/licenses/brine/NOTICES",
	}}
}

// buildReleases returns a folder with two, in first and next.
func buildReleases(t *testing.T) string {
	t.Helper()
	dependOnSources(t)
	dist, builder := t.TempDir(), filepath.Join(t.TempDir(), "packaging")
	for _, words := range [][]string{
		{"go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", builder, "./packaging"},
		{builder, "-quick", "-targets", "linux/" + runtime.GOARCH, "-version", firstVersion, "-out", filepath.Join(dist, "first")},
		{builder, "-quick", "-targets", "linux/" + runtime.GOARCH, "-version", nextVersion, "-out", filepath.Join(dist, "next")},
	} {
		command := exec.Command(words[0], words[1:]...)
		command.Dir, command.Env = "..", append(os.Environ(), "CGO_ENABLED=0", "SOURCE_DATE_EPOCH=1700000000")
		if got := run(t, command); got.exit != 0 {
			t.Fatalf("%q: %s", words, got.stderr)
		}
	}
	return dist
}

// A host is a throwaway root that runs systemd, and is its own master.example.com.
type host struct {
	*throwaway
	packageFormat
}

func newHost(t *testing.T, format packageFormat, dist string) host {
	t.Helper()
	for _, program := range format.needs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("this takes ", program)
		}
	}
	h := host{newThrowaway(t, "/", dist+":/dist"), format}
	h.sh("clearing the root", `rm -rf /etc/salt /srv/salt /var/lib/brine /etc/hosts /etc/resolv.conf /usr/local/bin/salt* /usr/local/bin/brine
		echo 127.0.0.1 localhost master.example.com >/etc/hosts
		echo nameserver 127.0.0.1 >/etc/resolv.conf
		`+format.setup)
	h.boot()
	return h
}

func (h host) explainFailure() {
	if h.t.Failed() {
		h.t.Log(h.run("", "sh", "-c", "systemctl status 'brine*' 'salt*'; tail -n 30 /var/log/salt/*").stdout)
	}
}

// follow runs an example of the manual in the folder of a release, with the answer yes to any question.
func (h host) follow(page, text, release string) {
	h.t.Helper()
	h.sh(text, "cd /dist/"+release+"; yes | {\n"+exampleIn(h.t, page, text)+"}")
}

func (h host) pid(unit string) string { return h.sh("asking", "systemctl show -p MainPID "+unit) }

func TestPackages(t *testing.T) {
	t.Parallel()
	if err := noThrowaways(); err != nil {
		t.Skip("a throwaway root takes root, namespaces and overlayfs: ", err)
	}
	dist := buildReleases(t)
	for _, format := range packageFormats() {
		for name, try := range map[string]func(host){"is installed, upgraded and removed": host.lifeCycle, "takes over from Salt": host.takeOver} {
			t.Run(format.name+" "+name, func(t *testing.T) {
				t.Parallel()
				h := newHost(t, format, dist)
				defer h.explainFailure()
				try(h)
			})
		}
	}
	t.Run("the archive runs", func(t *testing.T) {
		t.Parallel()
		w := newThrowaway(t, "/", dist+":/dist")
		w.want(`\A(brine.*: OK\n){5}\z`, "cd /dist/next; sha256sum -c SHA256SUMS")
		w.sh("unpacking", "cp /dist/next/*.tar.gz /run; cd /run\n"+exampleIn(t, installPage, "tar "))
		w.want(`^salt-key 3006.0 \(Brine `+nextVersion+`\)`, "salt-key --version")
		w.want("Apache License", "cat /run/brine-*/LICENSE; test -s /run/brine-*/NOTICES; systemd-analyze verify --man=no brine-minion.service")
	})
}

func (h host) lifeCycle() {
	h.follow(installPage, h.manager+" install", "first")
	h.want(`\A(inactive\ndisabled\n){4}\z`, "for role in master minion api syndic; do systemctl is-active brine-$role || :; systemctl is-enabled brine-$role || :; done")
	h.want(`\A\z`, h.verify+"; systemd-analyze verify --man=no /usr/lib/systemd/system/brine-*.service 2>&1")
	h.want(`(?s)== Go ==.*nats-server/v2@v.*Apache License`, "cat "+h.notices)
	h.checkHelp()

	h.follow(installPage, "enable --now brine-master", "first")
	h.want("Accepted Keys", "salt-key") // At once: the start has waited for the master.
	h.follow(installPage, "enable --now brine-minion", "first")
	h.await("web1", "salt-key -l unaccepted")
	h.follow(installPage, "salt-key -a", "first")
	h.await("web1", "salt-run manage.alived")
	h.want(`Succeeded: 1 \(changed=1\)`, "salt web1 grains.setval role web\n"+exampleIn(h.t, installPage, "state.apply motd"))
	h.want(`\ANOTIFY_SOCKET=\n`, `echo "NOTIFY_SOCKET=$(salt web1 environ.get NOTIFY_SOCKET --out=newline_values_only)"`)

	// Salt's name for the unit answers for the unit itself.
	h.want("True\n.*False", "salt web1 service.enabled salt-minion --out=txt; salt web1 service.enabled salt-api --out=txt || :")
	// What a job started to last outlives the minion.
	lasting := strings.TrimSpace(h.sh("starting", `salt web1 cmd.run_bg 'exec sleep 600' python_shell=True --out=json | sed -n 's/.*"pid": \([0-9]*\).*/\1/p'`))
	minion := h.pid("brine-minion")
	h.want("True", "salt web1 service.restart salt-minion; kill -0 "+lasting)
	if h.pid("brine-minion") == minion {
		h.t.Error("service.restart left the minion running")
	}

	const data = "salt-key -F; cat /etc/salt/minion /etc/salt/minion_id /etc/salt/grains; salt-run jobs.last_run target=kernel:Linux"
	before, master := h.sh("looking", data), h.pid("brine-master")
	h.upgradeFromAJob()
	if h.pid("brine-master") == master {
		h.t.Error("the upgrade left the old master running")
	}
	h.want("^inactive\ninactive\n$", "systemctl is-active brine-api brine-syndic || :")

	// A minion that could not start again is left running.
	minion = h.pid("brine-minion")
	h.write("/etc/salt/minion.d/broken.conf", "grains: [")
	h.want("could not restart brine-minion", "cd /dist/next; "+h.add+" "+h.brine+" 2>&1; rm /etc/salt/minion.d/broken.conf")
	if h.pid("brine-minion") != minion {
		h.t.Error("a minion with a broken configuration was restarted")
	}

	h.want(`\A\z`, h.remove+` >/dev/null; pgrep -a brine || :
		find /usr/bin /usr/lib/systemd /usr/share/doc /usr/share/man /usr/share/brine /etc/systemd /etc/logrotate.d -name 'brine*' -o -name salt-key 2>/dev/null || :`)
	h.sh("installing again", "cd /dist/next; "+h.add+" "+h.brine+" "+h.names+"; systemctl start salt-master salt-minion")
	h.await("web1: True", "salt -G role:web test.ping --out=txt")
	if after := h.sh("looking", data); after != before {
		h.t.Errorf("keys, configuration and jobs were\n%s\nand are now\n%s", before, after)
	}
}

// upgradeFromAJob has a state run upgrade its own minion, and go on afterwards. The master, on the same host, restarts under it.
func (h host) upgradeFromAJob() {
	h.t.Helper()
	files := strings.Fields(h.sh("listing", "cd /dist/next; ls $PWD/"+h.brine+"; ls $PWD/"+h.names))
	h.write("/srv/salt/upgrade.sls", fmt.Sprintf(`
upgrade: {pkg.installed: [sources: [brine: %q, brine-salt: %q], skip_verify: True]}
/run/went-on: {file.touch: [require: [pkg: upgrade]]}
`, files[0], files[1]))
	jid := regexp.MustCompile(`\d{20}`).FindString(h.sh("upgrading", "salt web1 state.apply upgrade --async"))
	h.await(`Succeeded: 2 \(changed=2\)`, "salt-run jobs.lookup_jid "+jid)
	h.want(`web1: `+nextVersion+"\n", "salt web1 grains.get brineversion --out=txt")
}

// checkHelp reads man pages, and asks each shell that is there for completions.
func (h host) checkHelp() {
	h.t.Helper()
	h.want(`(?s)\.TH SALT 1 2023-11-14 "Brine `+firstVersion+`".*preview\\-target.*salt \\\(aq\*\\\(aq test.ping`, "zcat /usr/share/man/man1/salt.1.gz")
	for program, script := range map[string]string{
		"/usr/bin/mandoc": `for page in /usr/share/man/man1/brine* /usr/share/man/man1/salt.1.gz; do zcat $page | mandoc -T lint -W warning; done; echo test.ping`,
		"/usr/bin/fish":   `fish -c 'complete -C "salt web1 test.pi"'`,
		"/usr/bin/zsh":    `zsh -n /usr/share/zsh/*/_salt && zsh -fc 'head -1 /usr/share/zsh/*/_salt' | grep -qx '#compdef salt' && echo test.ping`,
		"/usr/share/bash-completion/bash_completion": `bash -c '. /usr/share/bash-completion/bash_completion; . /usr/share/bash-completion/completions/brine
			COMP_WORDS=(brine call test.pi) COMP_CWORD=2 COMP_LINE="brine call test.pi" COMP_POINT=18; __start_brine; echo "${COMPREPLY[@]}"'`,
	} {
		if _, err := os.Stat(program); err == nil {
			h.want(`\Atest.ping\n\z`, script)
		} else {
			h.t.Log("not tried, for want of ", program)
		}
	}
}

// takeOver follows the migration guide on a host with stand-ins for Salt's packages, whose daemons only sleep.
func (h host) takeOver() {
	script, err := os.ReadFile("testdata/saltpackages.sh")
	must(h.t, err)
	h.sh("installing Salt", "format="+h.name+"\n"+string(script))
	private, public := newSaltKey()
	h.write("/etc/salt/pki/minion/minion.pem", private)
	h.write("/etc/salt/pki/master/minions/web1", public)
	h.sh("configuring Salt", "chmod 600 /etc/salt/pki/minion/minion.pem; printf 'id: web1\nmaster: master.example.com\n' >/etc/salt/minion") // The master's stays as it was packed.

	salts := h.pid("salt-master salt-minion")
	h.sh("installing beside Salt", fmt.Sprintf("cd /dist/first; %[1]s %[2]s; if %[1]s %[3]s; then exit 1; fi", h.add, h.brine, h.names))
	if now := h.pid("salt-master salt-minion"); now != salts {
		h.t.Errorf("installing restarted Salt: %q, then %q", salts, now)
	}

	const guide = "docs/migration.md"
	h.follow(guide, "systemctl stop salt-master", "first")
	// Salt's minion would run the state, whose last step this is.
	h.want("Brine has connected", `brine migrate state /srv; brine migrate minion; sh /srv/brine/convert.sh salt-minion /usr/bin/brine /etc/salt "" 30 0`)
	h.want("web1: "+firstVersion, "salt web1 grains.get brineversion --out=txt")

	h.sh("upgrading", "cd /dist/next; "+h.add+" "+h.brine)
	h.want("web1: "+nextVersion+"\n", "salt web1 grains.get brineversion --out=txt")
	h.want(`\Ainactive\ninactive\n\z`, "systemctl is-active brine-master brine-minion || :")

	h.follow(guide, h.manager+" install", "next")
	h.await("web1: True", "salt web1 test.ping --out=txt")
	h.want(`\A(active\n){4}(enabled\n){2}brine\ntimeout: 60\nid: web1\n`, `systemctl is-active brine-master brine-minion salt-master salt-minion
		systemctl is-enabled brine-master brine-minion; readlink /usr/bin/salt-minion; cat /etc/salt/master /etc/salt/minion`)
}

func TestGoInstallNeedsNoCloneAfterwards(t *testing.T) {
	t.Parallel()
	dependOnSources(t)
	if allowed, _ := condition("namespaces"); !allowed || exec.Command("git", "rev-parse", "HEAD").Run() != nil {
		t.Skip("this takes a private mount namespace, and a git repository")
	}
	// The clone stands in the repository's place, where Go's cache knows it. Then both are hidden, with the modules.
	command := exec.Command("unshare", "-rm", "sh", "-ec", `top=$PWD modules=$(go env GOMODCACHE)
		git clone -q . "$WORK/clone"; mount --bind "$WORK/clone" "$top"; cd "$top"
		`+exampleIn(t, installPage, "go install")+`
		cd "$WORK"; umount "$top"; rm -rf clone
		mount -t tmpfs gone "$top"; mount -t tmpfs gone "$modules"
		TMPDIR=$WORK bin/brine demo`)
	work := t.TempDir()
	command.Dir, command.Env = "..", append(os.Environ(), "WORK="+work, "GOBIN="+filepath.Join(work, "bin"))
	if got := run(t, command); got.exit != 0 || !strings.Contains(got.stdout, "no facts for db1") || !strings.Contains(got.stdout, "/console/") {
		t.Errorf("exit status %d\n%s%s", got.exit, got.stdout, got.stderr)
	}
}
