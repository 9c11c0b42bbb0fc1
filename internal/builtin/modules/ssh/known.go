package ssh

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
)

// KnownHosts is a known_hosts file.
type KnownHosts struct {
	keyFile
	Config string // as it was given, or the default
}

// OpenKnownHosts reads a user's known hosts or, without a user, the system's.
func OpenKnownHosts(user, config string) (*KnownHosts, error) {
	if user == "" {
		config = cmp.Or(config, "/etc/ssh/ssh_known_hosts")
	}
	config = cmp.Or(config, ".ssh/known_hosts")
	if user == "" && config[0] != '/' {
		return nil, errors.New(`if not specifying a "user", specify an absolute "config"`)
	}
	file, err := openKeyFile(user, func(*process.Account) (string, error) { return config, nil })
	return &KnownHosts{file, config}, err
}

const defaultPort = 22

// hostName returns the name under which ssh looks a host up.
func hostName(host string, port int) string {
	if host = strings.ToLower(host); port == 0 || port == defaultPort {
		return host
	}
	return fmt.Sprintf("[%s]:%d", host, port)
}

const hashMark = "|1|"

// hashName is OpenSSH's hash of a name, for which the file format fixes SHA-1.
func hashName(name string, salt []byte) string {
	mac := hmac.New(sha1.New, salt)
	mac.Write([]byte(name))
	return hashMark + base64.StdEncoding.EncodeToString(salt) + "|" + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func newHash(name string) string {
	salt := make([]byte, sha1.Size)
	_, _ = rand.Read(salt) // It never fails.
	return hashName(name, salt)
}

func (k HostKey) isPattern() bool { return strings.ContainsAny(k.Names, "*?!") }

// covers reports whether ssh would use the key for a name.
func (k HostKey) covers(name string) (covered bool) {
	if hashed, isHashed := strings.CutPrefix(k.Names, hashMark); isHashed {
		encoded, _, _ := strings.Cut(hashed, "|")
		salt, err := base64.StdEncoding.DecodeString(encoded)
		return err == nil && hashName(name, salt) == k.Names
	}
	for pattern := range strings.SplitSeq(strings.ToLower(k.Names), ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if pattern == name || k.isPattern() && glob.Match(strings.ReplaceAll(pattern, "[", "[[]"), name) {
			if covered = !negated; negated {
				break
			}
		}
	}
	return covered
}

func (k *KnownHosts) find(name string) (keys []HostKey) {
	for _, line := range k.lines {
		if key, ok := parseHostKey(line); ok && key.covers(name) {
			keys = append(keys, key)
		}
	}
	return keys
}

// remove removes the lines that name a host and are unwanted. A pattern is for other hosts too, so it stays.
func (k *KnownHosts) remove(name string, unwanted func(HostKey) bool) (removed []HostKey) {
	for i, line := range k.lines {
		if key, ok := parseHostKey(line); ok && !key.isPattern() && key.covers(name) && unwanted(key) {
			k.lines[i], removed = "", append(removed, key)
		}
	}
	return removed
}

// Remove removes a host, with the other names on its lines, and describes the keys that it had.
func (k *KnownHosts) Remove(host string, port int) data.Value {
	first, _, _ := strings.Cut(host, ",")
	return describeHostKeys(k.remove(hostName(first, port), func(HostKey) bool { return true }), sha256.New())
}

// hashAll gives each name its own line, under a hash. Patterns cannot be hashed.
func (k *KnownHosts) hashAll() {
	for i, line := range k.lines {
		key, ok := parseHostKey(line)
		if !ok || key.isPattern() || strings.HasPrefix(key.Names, hashMark) {
			continue
		}
		_, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), key.Names)
		k.lines[i] = ""
		for name := range strings.SplitSeq(strings.ToLower(key.Names), ",") {
			k.lines[i] += newHash(name) + rest + "\n"
		}
	}
}

// put adds keys for names, in place of those of the same types, and returns them as they were written.
func (k *KnownHosts) put(names []string, keys []HostKey, hashed bool) (written []HostKey) {
	for _, name := range names {
		k.remove(name, func(old HostKey) bool {
			return slices.ContainsFunc(keys, func(key HostKey) bool { return key.Type == old.Type })
		})
	}
	if !hashed {
		names = []string{strings.Join(names, ",")}
	}
	for _, key := range keys {
		for _, key.Names = range names {
			if hashed && !key.isPattern() {
				key.Names = newHash(key.Names)
			}
			k.add(key.Names + " " + key.Type + " " + key.Data)
			written = append(written, key)
		}
	}
	return written
}
