package e2e

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/brine-fleet/brine/internal/fleet/link"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// saltKey writes a new RSA key as Salt does: the private key to the first file, and the public key to the others.
func (w *world) saltKey(paths []string) {
	private, public := newSaltKey()
	w.write([]string{paths[0], private})
	for _, path := range paths[1:] {
		w.write([]string{path, strings.TrimSpace(public)})
	}
}

func newSaltKey() (privatePEM, publicPEM string) {
	key, _ := rsa.GenerateKey(rand.Reader, 2048) // The system's random source does not fail.
	public, _ := link.RSAKey(&key.PublicKey)
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})), link.PublicPEM(public)
}

func TestAClusterTakesSaltsKeysFromAJoiningMember(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, data.MapOf("auto_accept", false))
	private, public := newSaltKey()
	c.write("minions/a/etc/salt/pki/minion/minion.pem", private)
	c.write("m0/etc/salt/pki/master/minions/a", public)
	c.write("m0/etc/salt/pki/master/minions/gone", public)
	c.want(0, 0, "  accepted keys: 2", "brine", "migrate", "master")
	c.start()
	c.startMinion("a", 1)
	c.await(2, "a: True", "salt", "--out=txt", "a", "test.ping")
	c.want(2, 0, "retired", "salt-key", "-y", "--retire", "a")
	c.want(2, 0, "deleted", "salt-key", "-y", "-d", "gone")

	c.write("m0/etc/salt/pki/master/minions/later", public)
	must(t, c.Members[0].Master.Stop())
	c.want(0, 1, "in a cluster", "brine", "migrate", "master")
	for _, folder := range []string{"cluster", "store"} {
		must(t, os.RemoveAll(filepath.Join(filepath.Dir(c.KeyPath(0)), folder)))
	}
	c.want(0, 0, "  accepted keys: 3", "brine", "migrate", "master")
	c.start()
	c.await(1, "Accepted Keys:\na\nlater\nDenied", "salt-key")
	c.await(0, "a: True", "salt", "--out=txt", "a", "test.ping")
	c.want(0, 1, "does not match", "salt-key", "-y", "--retire", "a")
}

// saltCache writes a file of Salt's cache that is some days old.
func (w *world) saltCache(args []string) {
	path := w.MkAbs(args[0])
	days, err := strconv.Atoi(args[1])
	w.Check(err)
	value, err := data.ParseJSON([]byte(args[2]))
	w.Check(err)
	packed, err := data.Pack(value)
	w.Check(err)
	w.Check(os.MkdirAll(filepath.Dir(path), 0o755))
	w.Check(os.WriteFile(path, packed, 0o600))
	written := time.Now().Add(-time.Duration(days) * 24 * time.Hour)
	w.Check(os.Chtimes(path, written, written))
}

// guide runs the commands under a heading of the migration guide, with a daemon's folder as the host's root.
func (w *world) guide(args []string) {
	page, err := os.ReadFile("../docs/migration.md")
	w.Check(err)
	found := regexp.MustCompile("(?s)# " + regexp.QuoteMeta(args[1]) + "\n[^#]*?```sh\n(.*?)```").FindSubmatch(page)
	if found == nil {
		w.Fatalf("the guide has no commands under %q", args[1])
	}
	root := w.daemon(args[0]).Dir
	commands := regexp.MustCompile(`([ >=])(/etc/|/srv/|/usr/)`).ReplaceAllString(string(found[1]), "${1}"+root+"${2}")
	path := filepath.Join(root, "usr/local/bin") + string(os.PathListSeparator) + w.Getenv("PATH")
	w.Check(w.Exec("env", "SALT_CONFIG_DIR="+root, "PATH="+path, "sh", "-ec", commands))
}
