// Package ssh is Salt's ssh module, for OpenSSH's keys.
package ssh

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"hash"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/digest"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "ssh.auth_keys", "Return the authorized keys of a user, or of several.", listAuthorized)
	fn.Add(r, "ssh.check_key", "Say what setting an authorized key would take: add, update or exists.", checkKey)
	fn.Add(r, "ssh.check_key_file", "Say that for each key of a file.", checkKeyFile)
	fn.Add(r, "ssh.set_auth_key", "Authorize a key, and return new, replace or no change.", textfile.Function(setKey))
	fn.Add(r, "ssh.set_auth_key_from_file", "Authorize the keys of a file.", textfile.Function(setKeyFile))
	fn.Add(r, "ssh.rm_auth_key", "Remove an authorized key.", textfile.Function(removeKey))
	fn.Add(r, "ssh.rm_auth_key_from_file", "Remove the authorized keys that are in a file.", textfile.Function(removeKeyFile))

	fn.Add(r, "ssh.recv_known_host_entries", "Return the keys that a host offers, unverified, or None.", receiveHostKeys)
	fn.Add(r, "ssh.get_known_host_entries", "Return the keys that a host is known by, or None.", getKnown)
	fn.Add(r, "ssh.check_known_host", "Say what making a host known would take: add, update or exists.", checkKnown)
	fn.Add(r, "ssh.set_known_host", "Make a host known by a given key, or by those that it offers.", textfile.Function(setKnown))
	fn.Add(r, "ssh.rm_known_host", "Remove a host's keys from the known hosts.", textfile.Function(removeKnown))
	fn.Add(r, "ssh.hash_known_hosts", "Replace the names of the known hosts by hashes.", textfile.Function(hashKnown))

	fn.Add(r, "ssh.host_keys", "Return this machine's own host keys.", hostKeys)
	fn.Add(r, "ssh.user_keys", "Return the key pairs in users' .ssh folders.", userKeys)
}

// HashArg says how fingerprints are made.
type HashArg struct {
	HashType string `arg:"fingerprint_hash_type" default:"sha256" doc:"the kind of hash in fingerprints"`
}

func (a HashArg) hash() (hash.Hash, error) {
	return digest.New(strings.ToLower(cmp.Or(a.HashType, "sha256")))
}

func decodeKey(key string) (raw []byte, ok bool) {
	raw, err := base64.StdEncoding.DecodeString(key)
	return raw, err == nil && key != "" && !strings.ContainsAny(key, "\r\n") // The decoder skips line breaks.
}

func sum(h hash.Hash, key string) []byte {
	raw, _ := decodeKey(key)
	h.Reset()
	h.Write(raw)
	return h.Sum(nil)
}

// fingerprint is in Salt's form: pairs of hexadecimal digits, parted by colons.
func fingerprint(h hash.Hash, key string) string {
	return strings.ReplaceAll(fmt.Sprintf("% x", sum(h, key)), " ", ":")
}

func isKeyType(word string) bool {
	startsWith := func(prefix string) bool { return strings.HasPrefix(word, prefix) }
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789@.-"
	return slices.ContainsFunc([]string{"ssh-", "ecdsa-", "sk-", "rsa-sha2-"}, startsWith) && strings.Trim(word, letters) == ""
}

// keyType returns the full name of a type that may be given in short, as "ed25519" is.
func keyType(enc string) (string, error) {
	switch enc {
	case "r", "rsa":
		return "ssh-rsa", nil
	case "d", "dsa", "dss":
		return "ssh-dss", nil
	case "e", "ecdsa":
		return "ecdsa-sha2-nistp256", nil
	case "ed25519":
		return "ssh-ed25519", nil
	}
	if !isKeyType(enc) {
		return "", fmt.Errorf("incorrect encryption key type %q", enc)
	}
	return enc, nil
}
