package config

import (
	_ "embed" // for saltKeys
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/spelling"
)

// saltKeys lists the names of Salt's options, one on each line.
//
//go:embed salt_keys.txt
var saltKeys string

// warnAboutKeys reports the keys that will not have the effect that their author expects.
func (l *loader) warnAboutKeys() {
	known := strings.Fields(saltKeys)
	for _, s := range l.sources {
		for key, value := range s.values.All() {
			name := data.Str(key)
			var problem string
			switch {
			case slices.Contains(l.declared, name):
			case slices.Contains(known, name):
				if effect := ignoredEffect(name, value); effect != "" && data.Truthy(l.opts.Value(name)) {
					problem = fmt.Sprintf("Brine ignores %s: %s", name, effect)
				}
			default:
				if meant := meantKey(name, l.declared, known); meant != "" {
					problem = fmt.Sprintf("unknown key %q; did you mean %q?", name, meant)
				}
			}
			if problem != "" {
				l.warn(s.path, s.lines.Of(name), problem)
			}
		}
	}
}

// meantKey returns the key that name is a slip for, or "". Users keep their own data in these
// files, so a short name, or one that is near only a key that Brine does not use, must be closer.
func meantKey(name string, declared, known []string) string {
	// Case, dashes and two swapped letters are slips at any length.
	plain := strings.ReplaceAll(strings.ToLower(name), "-", "_")
	for _, key := range slices.Concat(declared, known) {
		if plain == key || swapped(plain, key) {
			return key
		}
	}
	if len(name) < 5 || strings.Contains(name, ".") { // a dotted key belongs to a module
		return ""
	}
	if meant := spelling.Within(name, declared, min(2, 1+len(name)/9)); len(meant) >= 5 {
		return meant
	}
	if len(name) < 7 {
		return ""
	}
	return spelling.Within(name, known, 1)
}

// swapped reports whether a is b with two neighbouring letters exchanged.
func swapped(a, b string) bool {
	if len(a) != len(b) || len(a) < 4 {
		return false
	}
	for i := range len(a) - 1 {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}

// ignoredEffect says what happens instead, for the Salt keys that are unsafe to ignore in silence.
func ignoredEffect(key string, value data.Value) string {
	if !data.Truthy(value) {
		return ""
	}
	switch key {
	case "open_mode":
		return "every minion's key is still checked"
	case "client_acl", "client_acl_blacklist":
		return "it neither grants nor limits access; its name is now " + strings.Replace(key, "client", "publisher", 1)
	case "sudo_acl":
		return "whoever can run commands as root has every right"
	case "keep_acl_in_token", "eauth_acl_module":
		return "a user's rules come from external_auth, on each use of a token"
	case "verify_master_pubkey_sign", "always_verify_signature":
		return "a minion trusts the first master key that it sees, unless master_finger is set"
	case "ssl", "fips_mode":
		return "the link is always TLS 1.3 with Ed25519 keys"
	case "sudo_user":
		return "functions run as the minion's own user"
	case "master_tops":
		return "only top files give states to minions"
	case "disabled_requisites":
		return "every requisite is heeded"
	case "snapper_states":
		return "no snapshots are taken around a state run"
	case "module_executors":
		return "functions are called directly"
	case "source_interface_name":
		return "set source_address to choose where connections come from"
	case "id_function":
		return "set id, or the id comes from minion_id or the host's name"
	case "append_minionid_config_dirs":
		return "give each minion on a host its own root_dir"
	case "key_pass", "signing_key_pass":
		return "private keys are protected by file permissions only"
	case "process_count_max", "modules_max_memory":
		if limit, _ := data.Number(value); limit > 0 {
			return "jobs run without this limit"
		}
	}
	return ""
}
