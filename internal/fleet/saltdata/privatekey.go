package saltdata

import (
	"crypto/rsa"
	"errors"
	"fmt"
	"io/fs"

	"github.com/brine-fleet/brine/internal/fleet/stock/saltcrypt"
)

// ReadPrivateKey reads Salt's master.pem or minion.pem. It returns nil if there is no such file.
func ReadPrivateKey(path string) (*rsa.PrivateKey, error) {
	text, _, err := readFile(path, maxKeyFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil //nolint:nilnil // Most hosts have never had Salt.
	} else if err != nil {
		return nil, err
	}
	key, err := saltcrypt.ParsePrivateKey(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}
