package pkgrepo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A key is an OpenPGP public key with its subkeys and signatures. Judging it is left to apt.
type key struct {
	packets      []byte
	fingerprints []string // its own, and then those of its subkeys
	facts        *data.Map
}

// Packet tags, from RFC 9580.
const (
	tagSecretKey = 5
	tagPublicKey = 6
	tagUserID    = 13
	tagSubkey    = 14
)

var errNotAKey = errors.New("not an OpenPGP public key")

// dearmor returns the packets in every armoured block, or content itself if it has none.
func dearmor(content []byte) ([]byte, error) {
	const begin = "-----BEGIN PGP "
	if len(content) == 0 || content[0] >= 0x80 && content[0] != 0xef { // A packet, and not a byte order mark.
		return content, nil
	}
	var packets []byte
	for _, text := range strings.Split(string(content), begin)[1:] {
		block, err := armor.Decode(strings.NewReader(begin + text))
		if err != nil {
			return nil, errNotAKey
		}
		body, err := io.ReadAll(block.Body)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errNotAKey, err)
		}
		packets = append(packets, body...)
	}
	if packets == nil {
		return nil, errNotAKey
	}
	return packets, nil
}

func parseKeys(content []byte) ([]key, error) {
	content, err := dearmor(content)
	if err != nil {
		return nil, err
	}
	var keys []key
	rest := bytes.NewReader(content)
	for reader := packet.NewOpaqueReader(rest); rest.Len() > 0; {
		start := len(content) - rest.Len()
		p, err := reader.Next()
		switch {
		case err == nil && p.Tag == tagSecretKey:
			return nil, errors.New("this is a secret key; give the public one")
		case err != nil || p.Tag != tagPublicKey && keys == nil:
			return nil, errNotAKey
		case p.Tag == tagPublicKey:
			keys = append(keys, key{facts: &data.Map{}})
		}
		k := &keys[len(keys)-1]
		k.packets = append(k.packets, content[start:len(content)-rest.Len()]...)
		if err := k.note(p); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// note records what a packet says about the key.
func (k *key) note(p *packet.OpaquePacket) error {
	if p.Tag == tagUserID && !k.facts.Has("uid") {
		k.facts.Set("uid", strings.ToValidUTF8(string(p.Contents), "?"))
	}
	if p.Tag != tagPublicKey && p.Tag != tagSubkey {
		return nil
	}
	parsed, _ := p.Parse()
	public, ok := parsed.(*packet.PublicKey)
	if !ok && p.Tag == tagPublicKey {
		return fmt.Errorf("%w of a known kind", errNotAKey)
	} else if !ok {
		return nil
	}
	bits, _ := public.BitLength()
	k.fingerprints = append(k.fingerprints, fmt.Sprintf("%X", public.Fingerprint))
	facts := data.MapOf("algorithm", int(public.PubKeyAlgo), "bits", int(bits), "date_creation", int(public.CreationTime.Unix()),
		"keyid", fmt.Sprintf("%016X", public.KeyId), "fingerprint", k.fingerprints[len(k.fingerprints)-1])
	if p.Tag == tagSubkey {
		k.facts.Set("subkey", facts)
	} else {
		k.facts.Update(facts)
	}
	return nil
}

// is reports whether id, in upper case, ends the fingerprint of the key or of a subkey.
func (k key) is(id string) bool {
	return slices.ContainsFunc(k.fingerprints, func(f string) bool { return strings.HasSuffix(f, id) })
}

func hasKey(keys []key, id string) bool {
	return slices.ContainsFunc(keys, func(k key) bool { return k.is(id) })
}

// readKeyring gives no keys for a file that does not exist.
func readKeyring(path string) ([]key, error) {
	content, err := readIfThere(path)
	if err != nil {
		return nil, err
	}
	keys, err := parseKeys([]byte(content))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return keys, nil
}

// editing is held from reading a keyring to writing it, since parallel states may share one.
var editing sync.Mutex

// writeKeyring writes armour or not as the name says, since that is how apt tells. Without keys, it removes the file.
func writeKeyring(path string, keys []key) error {
	if len(keys) == 0 {
		return os.Remove(path)
	}
	var packets []byte
	for _, k := range keys {
		packets = append(packets, k.packets...)
	}
	if !strings.HasSuffix(path, ".asc") {
		return write(path, string(packets))
	}
	var text strings.Builder
	encoder, err := armor.Encode(&text, "PGP PUBLIC KEY BLOCK", nil)
	if err != nil {
		return err
	}
	_, err = encoder.Write(packets)
	if err = errors.Join(err, encoder.Close()); err != nil {
		return err
	}
	return write(path, text.String()+"\n")
}

// write makes a new file and its folders readable by all whatever the umask, since apt reads keys as another user.
func write(path, content string) error {
	if err := file.MakeParents(path, file.Perms{Mode: file.ModeOf(0o755)}); err != nil {
		return err
	}
	_, err := os.Stat(path)
	return files.Dest{Path: path, Mode: 0o644, ForceMode: err != nil}.Replace([]byte(content))
}
