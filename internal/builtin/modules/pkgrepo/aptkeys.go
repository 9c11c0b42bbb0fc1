package pkgrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/cp"
	"github.com/brine-fleet/brine/internal/engine/fetch"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A wantedKey says where a key comes from, if anywhere, and where it goes.
type wantedKey struct {
	url, text string
	ids       []string
	server    string

	file  string // "" to trust it for every repository
	alone bool   // a key from url or text replaces all that file holds
}

// String names the origin, and is empty if there is none.
func (w wantedKey) String() string {
	switch {
	case len(w.ids) > 0:
		return strings.Join(w.ids, ", ")
	case w.url != "":
		return fetch.Redact(w.url)
	case w.text != "":
		return "key_text"
	}
	return ""
}

func (d Definition) wantedKey(s source) (w wantedKey, err error) {
	w = wantedKey{url: strings.TrimSpace(d.KeyURL), text: d.KeyText, server: d.KeyServer, alone: !d.AptKey}
	if signers := commaList(s.option("signed-by")); len(signers) > 0 && filepath.IsAbs(signers[0]) { // It may also give fingerprints.
		w.file = signers[0]
	}
	switch w.ids, err = keyIDs(d.KeyID); {
	case err != nil:
	case len(w.ids) > 0 && w.server == "":
		err = errors.New("both keyserver and keyid options required")
	case w.alone && w.file == "":
		err = errors.New("with aptkey False, the line needs a signed-by option that names the key's file")
	}
	return w, err
}

// keyIDs reads an id or a list of them. YAML makes a number of 0x1A2B3C4D, and of an id without letters.
func keyIDs(given data.Value) ([]string, error) {
	items, isList := data.Items(given)
	if !isList && data.Truthy(given) {
		items = []data.Value{given}
	}
	var ids []string
	for _, item := range items {
		id := strings.TrimPrefix(strings.ToUpper(strings.ReplaceAll(data.Str(item), " ", "")), "0X")
		if n, isNumber := item.(int); isNumber && len(id) != 8 && len(id) != 16 {
			id = fmt.Sprintf("%08X", n)
		}
		if len(id) < 8 || strings.Trim(id, "0123456789ABCDEF") != "" {
			return nil, fmt.Errorf("keyid %s: want at least 8 hexadecimal digits, in quotes", data.Repr(item))
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// keyrings lists the files in dir or, for "", those that apt trusts for every repository.
func (a *Apt) keyrings(dir string) []string {
	var paths []string
	if dir == "" {
		dir, paths = filepath.Join(a.dir, "trusted.gpg.d"), []string{filepath.Join(a.dir, "trusted.gpg")}
	}
	more, _ := filepath.Glob(filepath.Join(dir, "*"))
	return append(paths, slices.DeleteFunc(more, func(path string) bool { return !strings.HasSuffix(path, ".gpg") && !strings.HasSuffix(path, ".asc") })...)
}

// absent returns those ids that are not where w would put them.
func (a *Apt) absent(w wantedKey, ids []string) []string {
	paths := []string{w.file}
	if w.file == "" {
		paths = a.keyrings("")
	}
	ids = slices.Clone(ids)
	for i := 0; i < len(paths) && len(ids) > 0; i++ {
		keys, _ := readKeyring(paths[i])
		ids = slices.DeleteFunc(ids, func(id string) bool { return hasKey(keys, id) })
	}
	return ids
}

// lacks reports whether the key is known to be missing, without fetching anything.
func (a *Apt) lacks(w wantedKey) bool {
	ids := w.ids
	switch {
	case len(ids) > 0:
	case w.url != "":
		_, err := os.Stat(w.file)
		return w.file != "" && err != nil
	case w.text != "":
		keys, err := parseKeys([]byte(w.text))
		if err != nil {
			return true // addKey says what is wrong.
		}
		for _, k := range keys {
			ids = append(ids, k.fingerprints...)
		}
	}
	return len(a.absent(w, ids)) > 0
}

func (a *Apt) addKey(ctx context.Context, w wantedKey) error {
	keys, err := a.obtain(ctx, w)
	if err != nil {
		return fmt.Errorf("the key (%s): %w", w, err)
	} else if len(keys) == 0 {
		return nil
	}
	editing.Lock()
	defer editing.Unlock()
	if w.file == "" {
		for _, k := range keys {
			if err := writeKeyring(filepath.Join(a.dir, "trusted.gpg.d", k.fingerprints[0]+".gpg"), []key{k}); err != nil {
				return err
			}
		}
		return nil
	}
	var kept []key
	if !w.alone || len(w.ids) > 0 {
		if kept, err = readKeyring(w.file); err != nil {
			return err
		}
	}
	kept = slices.DeleteFunc(kept, func(k key) bool { return hasKey(keys, k.fingerprints[0]) })
	return writeKeyring(w.file, append(kept, keys...))
}

func (a *Apt) obtain(ctx context.Context, w wantedKey) (keys []key, err error) {
	if len(w.ids) > 0 {
		for _, id := range a.absent(w, w.ids) {
			k, err := a.receive(ctx, w.server, id)
			if err != nil {
				return nil, err
			}
			keys = append(keys, k)
		}
		return keys, nil
	}
	content := []byte(w.text)
	if w.url != "" {
		if content, err = (cp.Download{URL: w.url, Saltenv: a.saltenv}).Read(ctx, a.env); err == nil && len(content) == 0 {
			err = errNotAKey
		}
	}
	if err != nil {
		return nil, err
	}
	return parseKeys(content)
}

// receive asks a key server, and takes from the answer only the key that was asked for.
// Anyone can attach another's key to their own as a subkey, so a primary key goes before a subkey.
func (a *Apt) receive(ctx context.Context, server, id string) (key, error) {
	address, err := lookupURL(server, id)
	if err != nil {
		return key{}, err
	}
	answer, err := cp.Download{URL: address}.Read(ctx, a.env)
	if err != nil {
		return key{}, err
	}
	keys, err := parseKeys(answer)
	if err != nil {
		return key{}, err
	}
	matches := slices.DeleteFunc(slices.Clone(keys), func(k key) bool { return !strings.HasSuffix(k.fingerprints[0], id) })
	if len(matches) == 0 {
		matches = slices.DeleteFunc(keys, func(k key) bool { return !k.is(id) })
	}
	if len(matches) != 1 {
		return key{}, fmt.Errorf("the key server sent %d keys with the id %s, want one", len(matches), id)
	}
	return matches[0], nil
}

// lookupURL gives the HKP request for a key. For a bare host it follows GnuPG, which uses plain HKP.
func lookupURL(server, id string) (string, error) {
	if !strings.Contains(server, "://") {
		server = "hkp://" + server
	}
	u, err := url.Parse(server)
	if err != nil || u.Host == "" || !slices.Contains([]string{"hkp", "hkps", "http", "https"}, u.Scheme) {
		return "", errors.New("keyserver: want a host, or an hkp://, hkps://, http:// or https:// address")
	}
	if u.Scheme == "hkp" {
		u.Host = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "11371"))
	}
	u.Scheme, u.Path, u.RawQuery = strings.Replace(u.Scheme, "hkp", "http", 1), "/pks/lookup", "op=get&options=mr&search=0x"+id
	return u.String(), nil
}

// RemoveKey removes a key from the keyrings in dir, or from apt's own for "". Without an id, it is that of a ppa.
func (a *Apt) RemoveKey(ctx context.Context, ppa, id, dir string) (string, error) {
	ids, err := keyIDs(id)
	paths := a.keyrings(dir)
	if id == "" {
		var w wantedKey
		w, err = a.ppaKey(ctx, ppa, w)
		ids, id = w.ids, w.String()[max(0, len(w.String())-8):]
		owner, archive, _ := a.splitPPA(ppa)
		paths = append(paths, a.ppaKeyring(owner, archive))
	}
	if err != nil {
		return "", err
	}
	editing.Lock()
	defer editing.Unlock()
	for _, path := range paths {
		if keys, _ := readKeyring(path); hasKey(keys, ids[0]) {
			if err := writeKeyring(path, slices.DeleteFunc(keys, func(k key) bool { return k.is(ids[0]) })); err != nil {
				return "", err
			}
		}
	}
	return id, nil
}
