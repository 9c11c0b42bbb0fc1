package eauth

import (
	"context"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// sharedSecret admits whoever knows one secret, under any name.
type sharedSecret string

func newSharedSecret(opts *data.Map) (Backend, error) {
	// A number is refused, since YAML may have changed it: 0x10 would be the password 16.
	secret, _ := opts.Value("sharedsecret").(string)
	if secret == "" {
		return nil, &config.KeyError{Key: "sharedsecret", Problem: "want the secret, as text in quotes"}
	}
	return sharedSecret(secret), nil
}

func (s sharedSecret) Authenticate(_ context.Context, _, password string) ([]string, error) {
	if !sameSecret(password, string(s)) {
		return nil, ErrDenied
	}
	return nil, nil
}
