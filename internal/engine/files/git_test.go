package files_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/brine-fleet/brine/internal/engine/files"
)

const gitOnly = "fileserver_backend: [gitfs]\n"

func git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	command := exec.CommandContext(t.Context(), "git", append([]string{"-C", dir + "/repo", "-c", "user.name=t", "-c", "user.email=t@example.com"}, args...)...)
	command.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null")
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// commit records entries in dir/repo, and returns the commit's id.
func commit(t testing.TB, dir string, entries ...string) string {
	t.Helper()
	plant(t, dir+"/repo", entries...)
	git(t, dir, "init", "-qb", "master")
	git(t, dir, "add", ".")
	git(t, dir, "commit", "-qm", "change")
	return git(t, dir, "rev-parse", "HEAD")
}

func expectFailure(t *testing.T, s files.Source, want string) {
	t.Helper()
	if got := read(t, s, "base", "x"); !strings.Contains(got, want) || strings.Contains(got, "s3cret") {
		t.Errorf("got %q, want an error with %q and no password", got, want)
	}
}

func TestRefsAreEnvironments(t *testing.T) {
	dir := t.TempDir()
	first := commit(t, dir, "x=1", "sub/x=sub")
	git(t, dir, "tag", "-am", "release", "v1")
	git(t, dir, "branch", "feature/a")
	commit(t, dir, "x=2")
	for settings, want := range map[string][]string{
		"":                                     {"base feature/a v1", "base:x=2", "v1:x=1", "feature/a:x=1", first + ":x=1", first[:9] + ":x=1", "no:x=missing"},
		"base: v1":                             {"base feature/a master", "base:x=1"},
		"base: " + first:                       {"base feature/a master v1", "base:x=1"},
		"ref_types: [branch]":                  {"base feature/a", "v1:x=missing", first + ":x=missing"},
		"saltenv_blacklist: [feat*]":           {"base v1", "feature/a:x=missing"},
		"saltenv_whitelist: ['v\\d']":          {"v1", "base:x=missing"},
		"fallback: v1":                         {"base feature/a v1", "no:x=1"},
		"all_saltenvs: v1":                     {"base feature/a v1", "base:x=1", "no:x=1"},
		"disable_saltenv_mapping: True":        {"base", "v1:x=missing"},
		"root: sub, mountpoint: 'salt://m/n'":  {"base feature/a v1", "base:m/n/x=sub", "base:x=missing", "base:m/nx=missing"},
		"saltenv: [old: [ref: v1, root: sub]]": {"base feature/a old", "old:x=sub", "base:x=2"},
	} {
		t.Run(strings.ReplaceAll(settings, first, "id"), func(t *testing.T) {
			s := serve(t, dir, gitOnly+"gitfs_remotes: [{'file://$D/repo': ["+settings+"]}]")
			expectEnvs(t, s, want[0])
			expect(t, s, want[1:]...)
		})
	}
}

func TestLinksInGitStayInTheCommit(t *testing.T) {
	dir := plant(t, t.TempDir(), "secret=s", "roots/m/x=roots", "roots/only=roots")
	commit(t, dir, "shared/y=y", "s/x=git", "s/lf->x", "s/ld->../shared", "s/out->../../secret", "s/abs->"+dir+"/secret", "s/loop->loop")
	s := serve(t, dir, "fileserver_backend: [git, roots]\nfile_roots: {base: [$D/roots]}\ngitfs_root: s\ngitfs_mountpoint: m\ngitfs_remotes: [$D/repo]")
	expect(t, s, "base:m/x=git", "base:only=roots", "base:m/lf=git", "base:m/ld/y=y", "base:m/x/y=missing", "base:m=missing",
		"base:m/out=missing", "base:m/abs=missing", "base:m/loop=missing", "base:../shared/y=refused")
	expectList(t, s, "base", "", "[m/lf m/x only] [m] map[m/abs:"+dir+"/secret m/ld:../shared m/lf:x m/loop:loop m/out:../../secret]")
}

func TestAFolderOfGitIsListedFromEitherSideOfItsMountpoint(t *testing.T) {
	dir := t.TempDir()
	commit(t, dir, "s/x=x", "s/d/e/y=y", "s/l->d", "other/z=z")
	s := serve(t, dir, gitOnly+"gitfs_root: s\ngitfs_mountpoint: m/n\ngitfs_remotes: [$D/repo]")
	expectList(t, s, "base", "m", "[m/n/d/e/y m/n/x] [m/n m/n/d m/n/d/e] map[m/n/l:d]")
	expectList(t, s, "base", "m/n/d", "[m/n/d/e/y] [m/n/d/e] map[]")
	for _, empty := range []string{"m/nd", "m/n/x", "m/n/l", "m/n/none", "other"} {
		expectList(t, s, "base", empty, "[] [] map[]")
	}
}

func TestGitOutlivesItsRemoteAndItsCache(t *testing.T) {
	const text = gitOnly + "gitfs_remotes: ['file://$D/repo']"
	dir, large := t.TempDir(), strings.Repeat("large\n", 400_000)
	s := serve(t, dir, text)
	expectFailure(t, s, "cannot fetch git remote")

	commit(t, dir, "x=1", "y=y", "z=z", "large="+large)
	git(t, dir, "branch", "gone")
	must(t, s.Update(t.Context()))
	expect(t, s, "gone:x=1")
	git(t, dir, "branch", "-D", "gone")
	plant(t, dir, "repo/x=2")
	git(t, dir, "commit", "-qa", "--amend", "-m", "rewritten")
	must(t, s.Update(t.Context()))
	expect(t, s, "base:x=2", "gone:x=missing")

	must(t, os.RemoveAll(dir+"/cache"))
	expect(t, s, "base:y=y", "base:large="+large)

	must(t, os.RemoveAll(dir+"/cache"))
	expect(t, s, git(t, dir, "rev-parse", "HEAD")+":x=2")

	must(t, os.Rename(dir+"/repo", dir+"/away"))
	if s.Update(t.Context()) == nil || s.ClearCache(t.Context()) == nil {
		t.Error("fetched a remote that is away")
	}
	expect(t, s, "base:z=z")
	expect(t, serve(t, dir, text), "base:x=2", "base:large="+large)
}

func TestManyFetchesLeaveFewPacks(t *testing.T) {
	dir := t.TempDir()
	first := commit(t, dir, "x=first", "y=y")
	s := serve(t, dir, gitOnly+"gitfs_remotes: ['file://$D/repo']")
	for n := range 55 {
		plant(t, dir, fmt.Sprint("repo/x=", n))
		git(t, dir, "commit", "-qam", "change")
		must(t, s.Update(t.Context()))
		expect(t, s, fmt.Sprint("base:x=", n))
	}
	if packs, _ := filepath.Glob(dir + "/cache/*/*/objects/pack/*.pack"); len(packs) != 5 {
		t.Errorf("there are %d packs, want 5", len(packs))
	}
	expect(t, s, "base:y=y", first+":x=first")
}

func TestGitIsReadWhileItIsFetched(t *testing.T) {
	dir, large := t.TempDir(), strings.Repeat("large\n", 200_000)
	commit(t, dir, "x=x", "large="+large)
	s := serve(t, dir, gitOnly+"gitfs_remotes: [$D/repo]")
	var readers sync.WaitGroup
	for i := range 6 {
		readers.Go(func() { expect(t, s, "base:x=x", "base:large="+large, "base:x=x") })
		commit(t, dir, fmt.Sprint("other=", i))
		must(t, s.Update(t.Context()))
	}
	readers.Wait()
	expect(t, s, "base:other=5")
}

func TestGitOverHTTPSChecksTheCertificate(t *testing.T) {
	dir := t.TempDir()
	commit(t, dir, "x=1")
	backend := &cgi.Handler{Path: git(t, dir, "--exec-path") + "/git-http-backend", Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"}}
	site := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "s3cret" {
			http.Error(w, "", http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	site.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, 0)
	site.StartTLS()
	defer site.Close()
	plant(t, dir, "ca="+string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw})))
	host := site.Listener.Addr().String()
	remote := func(url, settings, more string) *files.Server {
		must(t, os.RemoveAll(dir+"/cache"))
		return serve(t, dir, gitOnly+"gitfs_remotes: [{'"+url+host+"/repo': ["+settings+"]}]\n"+more)
	}
	expectFailure(t, remote("https://me:s3cret@", "", ""), "unknown authority")
	expectFailure(t, remote("https://me:s3cret@", "", "gitfs_ssl_verify: False"), "unknown authority")
	expectFailure(t, remote("https://", "ssl_verify: False", ""), "authentication required")
	expectFailure(t, remote("http://me:s3cret@", "", ""), "insecure_auth")
	expect(t, remote("https://me:s3cret@", "ssl_verify: False", ""), "base:x=1")
	s := remote("https://", "user: me", "gitfs_password: s3cret\nca_bundle: $D/ca")
	expect(t, s, "base:x=1")
	commit(t, dir, "x=2")
	must(t, s.Update(t.Context()))
	expect(t, s, "base:x=2")
}

// serveSSH answers every command with git's upload-pack of repo.
func serveSSH(listener net.Listener, settings *ssh.ServerConfig, repo string) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		_, channels, requests, err := ssh.NewServerConn(conn, settings)
		if err != nil {
			continue
		}
		go ssh.DiscardRequests(requests)
		for offered := range channels {
			channel, commands, _ := offered.Accept()
			_ = (<-commands).Reply(true, nil)
			command := exec.Command("git", "upload-pack", repo)
			input, _ := command.StdinPipe()
			go func() { _, _ = io.Copy(input, channel); _ = input.Close() }()
			command.Stdout = channel
			_, _ = command.Run(), channel.Close()
		}
	}
}

func TestGitOverSSHChecksTheHostKey(t *testing.T) {
	dir := t.TempDir()
	commit(t, dir, "x=1")
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	host, _ := ssh.NewSignerFromKey(key)
	other, _ := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed([]byte(strings.Repeat("x", ed25519.SeedSize))))
	locked, err := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("s3cret"))
	must(t, err)
	settings := &ssh.ServerConfig{PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) { return nil, nil }}
	settings.AddHostKey(host)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	go serveSSH(listener, settings, dir+"/repo")

	address := listener.Addr().String()
	t.Setenv("SSH_KNOWN_HOSTS", dir+"/known")
	remote := func(known string) *files.Server {
		plant(t, dir, "known="+known)
		return serve(t, dir, gitOnly+"gitfs_remotes: [{'ssh://git@"+address+"/repo': [privkey: $D/key, passphrase: s3cret]}]")
	}
	expectFailure(t, remote(""), "no such file")
	plant(t, dir, "key="+string(pem.EncodeToMemory(locked)))
	expectFailure(t, remote(""), "key is unknown")
	expectFailure(t, remote(knownhosts.Line([]string{address}, other.PublicKey())), "key mismatch")
	expect(t, remote(knownhosts.Line([]string{address}, host.PublicKey())), "base:x=1")
}

func TestASilentRemoteIsGivenUp(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	text := gitOnly + "http_connect_timeout: 0.05\ngitfs_remotes: ['git://" + listener.Addr().String() + "/repo']"
	expectFailure(t, serve(t, t.TempDir(), text), "no answer within")
}

func BenchmarkGitReadFile(b *testing.B) {
	dir := b.TempDir()
	commit(b, dir, "app/init.sls=x")
	s := serve(b, dir, gitOnly+"gitfs_remotes: [$D/repo]")
	expect(b, s, "base:app/init.sls=x")
	for b.Loop() {
		_, _ = s.ReadFile(b.Context(), "base", "app/init.sls")
	}
}
