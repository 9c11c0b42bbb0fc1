package eauth

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/digest"
	"github.com/brine-fleet/brine/internal/lang/passhash"
)

// passwordFile checks against a file, which it reads at each login so that an edit counts at once.
type passwordFile struct {
	Path          string `key:"^filename"`
	Type          string `key:"^filetype" default:"text" oneof:"text htpasswd htdigest"`
	Realm         string `key:"^realm"`
	Hash          string `key:"^hashtype" default:"plaintext"`
	Separator     string `key:"^field_separator" default:"':'"`
	UserField     int    `key:"^username_field" default:"1" min:"1"`
	PasswordField int    `key:"^password_field" default:"2" min:"1"`
}

func newFile(settings *data.Map) (Backend, error) {
	f := &passwordFile{}
	if err := config.Decode(f, settings); err != nil {
		return nil, err
	}
	switch f.Type {
	case "htpasswd":
		f.Separator, f.UserField, f.PasswordField = ":", 1, 2
	case "htdigest":
		f.Separator, f.UserField, f.PasswordField = ":", 1, 3
	}
	// A misspelt ^hashtype would make each hash in the file a password.
	known := []string{"^filename", "^filetype", "^realm", "^hashtype", "^field_separator", "^username_field", "^password_field"}
	for key := range settings.All() {
		if name := data.Str(key); strings.HasPrefix(name, "^") && !slices.Contains(known, name) {
			return nil, &config.KeyError{Key: name, Problem: "unknown setting; want one of " + strings.Join(known, ", ")}
		}
	}
	_, hashErr := digest.New(f.Hash)
	switch {
	case !filepath.IsAbs(f.Path):
		return nil, &config.KeyError{Key: "^filename", Problem: "want the absolute path of the password file"}
	case f.Type == "htdigest" && f.Realm == "":
		return nil, &config.KeyError{Key: "^realm", Problem: "an htdigest file needs one"}
	case f.Hash != "plaintext" && hashErr != nil:
		return nil, &config.KeyError{Key: "^hashtype", Problem: hashErr.Error()}
	case f.Separator == "":
		return nil, &config.KeyError{Key: "^field_separator", Problem: "it is empty"}
	case f.UserField == f.PasswordField:
		return nil, &config.KeyError{Key: "^password_field", Problem: "it is the field of the user name"}
	}
	return f, nil
}

// An entry is one user's line.
type entry struct {
	user, stored string
	line         int
}

func (f *passwordFile) Authenticate(_ context.Context, user, password string) ([]string, error) {
	entries, err := f.read()
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, ErrDenied
	}
	// An unknown user costs a hash too, so that the time does not tell who exists.
	chosen, found := entries[0], false
	for _, e := range entries {
		if sameSecret(e.user, user) && !found {
			chosen, found = e, true
		}
	}
	match, err := f.matches(user, password, chosen.stored)
	switch {
	case found && err != nil:
		return nil, denied(fmt.Sprintf("%s:%d: %v; set the password again with htpasswd -B", f.Path, chosen.line, err))
	case !found || !match:
		return nil, ErrDenied
	}
	return nil, nil
}

func (f *passwordFile) read() (entries []entry, err error) {
	text, err := config.ReadGuarded(f.Path)
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(string(text), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		fields := strings.Split(line, f.Separator)
		if want := max(f.UserField, f.PasswordField); len(fields) < want {
			return nil, fmt.Errorf("%s:%d: want %d fields separated by %q", f.Path, i+1, want, f.Separator)
		}
		if f.Type != "htdigest" || fields[1] == f.Realm {
			entries = append(entries, entry{fields[f.UserField-1], fields[f.PasswordField-1], i + 1})
		}
	}
	return entries, nil
}

func (f *passwordFile) matches(user, password, stored string) (bool, error) {
	hash := f.Hash
	switch {
	case f.Type == "htpasswd":
		return passhash.MatchesApache(password, stored)
	case f.Type == "htdigest":
		hash, password = "md5", user+":"+f.Realm+":"+password
	case hash == "plaintext":
		return sameSecret(password, stored), nil
	}
	sum, err := digest.Hex(hash, []byte(password))
	return err == nil && sameSecret(sum, strings.ToLower(stored)), err
}
