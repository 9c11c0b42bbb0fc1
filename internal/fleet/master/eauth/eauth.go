// Package eauth checks the passwords of external_auth. It says who someone is; what they may do is decided elsewhere.
package eauth

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// ErrDenied reports wrong credentials, or an account that may not log in. What wraps it is for the master's log only.
var ErrDenied = errors.New("wrong user name or password")

// A Backend is one way to log in. It is safe for concurrent use.
type Backend interface {
	// Authenticate returns the user's groups. An error that is not ErrDenied means that the back end
	// could not tell, and refuses the login too. No error holds the password.
	Authenticate(ctx context.Context, user, password string) (groups []string, err error)
}

// New returns the named back end. settings is its section of external_auth, of which it reads the keys
// that start with ^, and opts is the master's configuration. It contacts no server.
func New(name string, settings, opts *data.Map) (Backend, error) {
	var backend Backend
	var err error
	switch name {
	case "file":
		backend, err = newFile(settings)
	case "ldap":
		backend, err = newLDAP(opts)
	case "pam":
		backend, err = newPAM(opts)
	case "sharedsecret":
		backend, err = newSharedSecret(opts)
	default:
		err = errors.New("no such back end; want file, ldap, pam or sharedsecret")
	}
	if err != nil {
		return nil, fmt.Errorf("external_auth %s: %w", name, err)
	}
	return screened{backend}, nil
}

// These bound the work of a hash, whose cost may grow with the square of the password's length.
const (
	maxUserLength     = 256
	maxPasswordLength = 1024
)

// screened refuses what no back end should see. To LDAP an empty password asks for an
// anonymous bind, which succeeds, and C libraries end a string at its first NUL.
type screened struct{ Backend }

func (s screened) Authenticate(ctx context.Context, user, password string) ([]string, error) {
	switch {
	case user == "" || len(user) > maxUserLength || !utf8.ValidString(user) ||
		strings.ContainsFunc(user, data.IsControl) || user != strings.TrimSpace(user):
		return nil, denied("the user name is malformed")
	case password == "" || len(password) > maxPasswordLength || strings.Contains(password, "\x00"):
		return nil, denied("the password is empty or malformed")
	}
	return s.Backend.Authenticate(ctx, user, password)
}

func denied(reason string) error { return fmt.Errorf("%w: %s", ErrDenied, reason) }

// sameSecret compares in a time that tells nothing of either text, even whether their lengths agree.
func sameSecret(a, b string) bool {
	sumA, sumB := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(sumA[:], sumB[:]) == 1
}
