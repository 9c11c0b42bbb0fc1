package pillar_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A repository has the branches master and dev. In each, a.sls gives the branch and the environment.
type repository string

func newRepository(t *testing.T) repository {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git makes the repository")
	}
	r := repository(t.TempDir())
	r.git(t, "init", "-b", "master")
	r.commit(t, "top.sls", "{{ saltenv }}: {'*': [a]}", "a.sls", "master: {{ saltenv }}",
		"sub/top.sls", "base: {'*': [mounted.a]}")
	r.git(t, "checkout", "-b", "dev")
	r.commit(t, "a.sls", "dev: {{ saltenv }}")
	return r
}

func (r repository) git(t *testing.T, args ...string) string {
	command := exec.CommandContext(t.Context(), "git", append([]string{"-c", "user.name=t", "-c", "user.email=t@example.com"}, args...)...)
	command.Dir, command.Env = string(r), append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("git %s: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (r repository) commit(t *testing.T, files ...data.Value) {
	write(t, string(r), data.MapOf(files...))
	r.git(t, "add", ".")
	r.git(t, "commit", "-m", "change")
}

func (r repository) site(t *testing.T, remotes, settings string) *site {
	return newSite(t, "ext_pillar: [git: ["+strings.ReplaceAll(remotes, "URL", "file://"+string(r))+"]]\n"+settings)
}

func TestGitBranchesAreEnvironments(t *testing.T) {
	r := newRepository(t)
	for _, c := range []struct{ remotes, settings, pillarenv, want string }{
		{"URL", "", "", "master: base"},
		{"URL", "git_pillar_branch: dev\ngit_pillar_base: dev", "", "dev: base"},
		{"master URL, dev URL", "", "", "{master: base, dev: dev}"},
		{"master URL, dev URL", "", "dev", "dev: dev"},
		{"master URL", "", "dev", "{}"},
		{"dev URL: [env: qa]", "", "qa", "dev: qa"},
		{"__env__ URL", "", "", "master: base"},
		{"__env__ URL", "", "dev", "dev: dev"},
		{"__env__ URL", "", "qa", "{}"},
		{"__env__ URL", "", r.git(t, "rev-parse", "dev"), "{}"},
		{"__env__ URL: [fallback: dev]", "", "qa", "dev: qa"},
		{"__env__ URL: [all_saltenvs: master]", "", "dev", "master: dev"},
		{"master URL: [root: sub], dev URL: [env: base, mountpoint: 'salt://mounted']", "", "", "dev: base"},
	} {
		t.Run(c.remotes, func(t *testing.T) {
			r.site(t, c.remotes, c.settings).expect(t, "web1", fn.PillarRequest{Pillarenv: c.pillarenv}, c.want)
		})
	}
}

func TestGitFailuresAreErrors(t *testing.T) {
	r := newRepository(t)
	for _, c := range [][3]string{
		{"ghost URL", "", `no branch, tag or commit "ghost"`},
		{"master URL/gone", "", "cannot fetch"},
		{"master URL: [root: sub], dev URL: [env: base, mountpoint: mounted]", "git_pillar_includes: false", "at master: top.sls:1: SLS 'mounted.a'"},
	} {
		s := r.site(t, c[0], c[1])
		s.expectError(t, s.minion(t, "web1"), fn.PillarRequest{}, c[2])
	}
}

func TestUpdateFetchesOrKeepsTheLastContent(t *testing.T) {
	r := newRepository(t)
	s := r.site(t, "dev URL", "")
	s.expect(t, "web1", fn.PillarRequest{}, "dev: dev")
	r.commit(t, "a.sls", "new: 1")
	must(t, s.Update(t.Context()))
	s.expect(t, "web1", fn.PillarRequest{}, "new: 1")
	must(t, os.RemoveAll(filepath.Join(string(r), ".git")))
	if err := s.Update(t.Context()); err == nil {
		t.Error("a remote that is gone was fetched")
	}
	s.expect(t, "web1", fn.PillarRequest{}, "new: 1")
}
