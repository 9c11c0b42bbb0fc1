package ssh

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"hash"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/textedit"
)

// scanAttempts allows for a busy sshd, which drops some new connections.
const scanAttempts = 3

// ErrNoAnswer reports a host that offered no keys.
var ErrNoAnswer = errors.New("Unable to receive remote host keys") //nolint:staticcheck // Salt's words.

// HostArgs say by which key a host is to be known, and where.
type HostArgs struct {
	Fingerprint string `arg:"fingerprint" doc:"that of the key to fetch from the host: hexadecimal pairs, or SHA256:... as ssh prints it; unused if key is given"`
	Key         string `arg:"key" doc:"the key in base64, instead; the host is then not asked"`
	Port        int    `arg:"port" doc:"the port, if not 22"`
	Enc         string `arg:"enc" doc:"the type of the key; needed with key"`
	KnownConfigArg
	Hashed  bool `arg:"hash_known_hosts" default:"true" doc:"write the host's name as a hash"`
	Timeout int  `arg:"timeout" default:"5" doc:"seconds to wait for the host"`
	HashArg
}

// KnownConfigArg names the file of known hosts.
type KnownConfigArg struct {
	Config string `arg:"config" doc:"the file, absolute or within the home; by default .ssh/known_hosts, or without a user /etc/ssh/ssh_known_hosts"`
}

// An Enrolment makes one host known.
type Enrolment struct {
	File *KnownHosts

	args    HostArgs
	host    string   // the one that is asked
	names   []string // as they are written
	hash    hash.Hash
	stored  []HostKey
	offered []HostKey // nil until the host has been asked
}

// Enrol reads the known hosts of a user, or of the system. hosts is a name, or several parted by commas.
func Enrol(user, hosts string, a HostArgs) (_ *Enrolment, err error) {
	if err := cmp.Or(textedit.CheckWord("the host name", hosts, "#@|"), hosttool.CheckOperand("the host name", hosts)); err != nil {
		return nil, err
	}
	a.Key = strings.TrimSpace(a.Key)
	e := &Enrolment{args: a}
	e.host, _, _ = strings.Cut(hosts, ",")
	for host := range strings.SplitSeq(hosts, ",") {
		e.names = append(e.names, hostName(host, a.Port))
	}
	if e.hash, err = a.hash(); err != nil {
		return nil, err
	}
	if e.File, err = OpenKnownHosts(user, a.Config); err != nil {
		return nil, err
	}
	e.stored = e.File.find(e.names[0])
	return e, nil
}

// Pinned reports whether the key is named, rather than taken on trust from the host.
func (e *Enrolment) Pinned() bool { return e.args.Key != "" || e.args.Fingerprint != "" }

func (e *Enrolment) accepts(k HostKey) bool {
	if e.args.Key != "" {
		return k.Data == e.args.Key
	}
	if encoded, isSSH := strings.CutPrefix(e.args.Fingerprint, "SHA256:"); isSSH {
		return strings.TrimRight(encoded, "=") == base64.RawStdEncoding.EncodeToString(sum(sha256.New(), k.Data))
	}
	return !e.Pinned() || strings.EqualFold(e.args.Fingerprint, fingerprint(e.hash, k.Data))
}

// stores judges by the file alone.
func (e *Enrolment) stores() Need {
	switch {
	case len(e.stored) == 0:
		return Add
	case slices.ContainsFunc(e.stored, e.accepts):
		return Exists
	}
	return Update
}

// Need says what there is to do. It asks the host only if that is known already, by a key that is not pinned.
func (e *Enrolment) Need(ctx context.Context) (Need, error) {
	need := e.stores()
	if e.args.Key != "" && need != Exists {
		return need, e.fetch(ctx) // It only checks the key.
	}
	if need != Exists || e.Pinned() {
		return need, nil
	}
	if err := e.fetch(ctx); err != nil {
		return Exists, err
	}
	for _, offered := range e.offered {
		if slices.ContainsFunc(e.stored, func(k HostKey) bool { return k.Data == offered.Data }) {
			return Exists, nil
		}
	}
	return Update, nil
}

// fetch finds the keys to write. With a fingerprint that is only its key, since nothing vouches for the others.
func (e *Enrolment) fetch(ctx context.Context) (err error) {
	a := e.args
	if a.Key != "" {
		if _, ok := decodeKey(a.Key); !ok {
			return ErrInvalidKey
		} else if a.Enc == "" {
			return errors.New(`required argument "enc" if using "key" argument`)
		}
		enc, err := keyType(a.Enc)
		e.offered = []HostKey{{Type: enc, Data: a.Key}}
		return err
	}
	for attempt := 0; e.offered == nil; attempt++ {
		if attempt == scanAttempts {
			return ErrNoAnswer
		}
		if e.offered, err = (scanArgs{Hostname: e.host, Enc: a.Enc, Port: a.Port, Timeout: a.Timeout}).scan(ctx); err != nil {
			return err
		}
	}
	if e.offered = slices.DeleteFunc(e.offered, func(k HostKey) bool { return !e.accepts(k) }); len(e.offered) == 0 {
		return fn.SaltError("Remote host public keys found but none of their fingerprints match the one you have provided")
	}
	return nil
}

// Apply writes the host's keys. It returns the old ones and the new, and says which is the first of those.
func (e *Enrolment) Apply(ctx context.Context) (changes *data.Map, which string, err error) {
	if err := cmp.Or(e.File.missing, e.fetch(ctx)); err != nil {
		return nil, "", err
	}
	written := e.File.put(e.names, e.offered, e.args.Hashed)
	added, which := describeHostKeys(written, e.hash), "fingerprint: "+fingerprint(e.hash, written[0].Data)
	if e.args.Key != "" {
		given := data.MapOf("hostname", e.host, "enc", written[0].Type, "key", e.args.Key)
		if e.args.Port != 0 && e.args.Port != defaultPort {
			given.Set("port", e.args.Port)
		}
		added, which = data.ListOf(given), "key: "+e.args.Key
	}
	return data.MapOf("old", describeHostKeys(e.stored, e.hash), "new", added), which, e.File.Save(ctx)
}
