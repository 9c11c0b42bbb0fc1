package e2e

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/brine-fleet/brine/internal/front/sandbox"
)

// An application is how a row of formulas.tsv is applied for real.
type application struct {
	sls    string   // if not the row's own
	setup  string   // sh
	pillar string   // laid over the row's
	unlike []string // globs for the files that no two runs leave the same
	shows  string   // sh that prints what must still be the same of those
}

var applications = map[string]application{
	"nginx-test": {
		sls:    "test_dep.create_dependency_file,nginx",
		setup:  "cp -r /srv/formula/test/salt/default/states/test_dep /srv/salt",
		pillar: "nginx: {dh_param: {mydhparam2.pem: {keysize: 512}}}", // Quick to make.
		unlike: []string{"/etc/nginx/ssl/mydhparam2.pem"},
	},
	"openssh-test": {
		sls:    "openssh,openssh.config,openssh.client,openssh.banner,openssh.known_hosts", // The keys of openssh.auth are not in the formula.
		setup:  "mkdir /run/sshd",                                                          // As a running init would have it.
		unlike: []string{"/etc/ssh/ssh_host_*_key*"},
	},
	"users-test": {
		setup: "DEBIAN_FRONTEND=noninteractive apt-get install -y openssh-server; useradd --create-home cuser",
		// The row's key is the word PUBLICKEY, which Salt writes and Brine refuses.
		pillar: "users: {buser: {ssh_known_hosts: {importanthost: {enc: ssh-ed25519, key: AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f}}}}",
		// A hashed name has a random salt, and Salt leaves the plain one beside it.
		unlike: []string{"/custom/buser/.ssh/known_hosts*"},
		shows:  "cd /custom/buser/.ssh; stat -c '%U %G %a' known_hosts; ssh-keygen -F importanthost -f known_hosts | cut -d ' ' -f 2-",
	},
	"sudoers-test": {},
	"cron-test": {
		pillar: "cron: {tasks: {task5: {minute: 5}}}",     // It is random.
		unlike: []string{"/var/spool/cron/crontabs/root"}, // Its header has the time.
		shows:  "crontab -l",
	},
}

// debianRoot returns a Debian system that debootstrap made, which is kept for later runs.
func debianRoot(t *testing.T) string {
	cache, err := os.UserCacheDir()
	must(t, err)
	root := filepath.Join(cache, "brine-e2e", "debian")
	if _, err := os.Stat(root); err == nil {
		return root
	}
	if _, err := exec.LookPath("debootstrap"); err != nil || noThrowaways() != nil {
		t.Skip("this takes debootstrap, root, namespaces and overlayfs")
	}
	must(t, os.MkdirAll(filepath.Dir(root), 0o700))
	build := exec.Command("unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "testdata/formulas/debian.sh", root)
	if got := run(t, build); got.exit != 0 {
		t.Fatalf("making %s:\n%s%s", root, got.stdout, got.stderr)
	}
	return root
}

// TestFormulasApply applies formulas to a new Debian system, under real Salt and under Brine.
func TestFormulasApply(t *testing.T) {
	formulas := readFormulas(t)
	root := debianRoot(t)
	for _, f := range formulas {
		a, chosen := applications[f.name]
		if !chosen {
			continue
		}
		if a.sls != "" {
			f.sls = a.sls
		}
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			got := a.try(f.install(t, root, ""), f.sls)
			wantUntouched(t, "test mode", got.start, got.dry.files)
			if got.real.exit != 0 || !got.real.any(stateResult.changed) {
				t.Errorf("the run should succeed with changes: %s", got.real)
			}
			wantIdle(t, "the second run", got.real.files, got.apply(packageLists, f.sls))

			salt := a.try(f.install(t, root, sandbox.SaltBin()), f.sls)
			if diff := cmp.Diff(verdicts(salt.real), verdicts(got.real)); diff != "" {
				t.Errorf("the states' results (-Salt +Brine):\n%s", diff)
			}
			// Packages and accounts are among the files: /var/lib/dpkg/status, /etc/passwd and the rest.
			got.wantSameFiles(t, salt, a.unlike)
			if diff := cmp.Diff(salt.sh("showing", a.shows), got.sh("showing", a.shows)); diff != "" {
				t.Errorf("%s (-Salt +Brine):\n%s", a.shows, diff)
			}
			t.Logf("%d states changed %d paths", len(got.real.states), len(got.real.files.changedSince(got.start)))
		})
	}
}

// packageLists are apt's own, which a look at what is to be had may bring up to date.
var packageLists = []string{"/var/lib/apt/lists"}

func (a application) try(m masterless, sls string) trial {
	m.write("/srv/pillar/last.sls", a.pillar)
	m.write("/usr/local/sbin/runlevel", "#!/bin/sh\necho N 2\n") // Salt needs it, and the root has no init.
	m.sh("standing in for init", "chmod +x /usr/local/sbin/runlevel")
	m.sh("setup", a.setup)
	return trial{m, m.snapshot(packageLists), m.apply(packageLists, sls, "test=True"), m.apply(packageLists, sls)}
}

// verdicts tells what came of each state, in the order that they ran.
func verdicts(r stateRun) (all []string) {
	inTurn := func(a, b string) int { return r.states[a].Turn - r.states[b].Turn }
	for _, key := range slices.SortedFunc(maps.Keys(r.states), inTurn) {
		state, verdict := r.states[key], "unchanged"
		if state.failed() {
			verdict = fmt.Sprint("failed: ", state.Comment)
		} else if state.changed() {
			verdict = "changed"
		}
		all = append(all, key+" "+verdict)
	}
	return all
}
