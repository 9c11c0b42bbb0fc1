package accounts

import (
	"cmp"
	"crypto/rand"
	"fmt"

	"github.com/brine-fleet/brine/internal/lang/passhash"
)

// Hash hashes a password as crypt(3) does. An empty salt asks for a random one.
func Hash(password, salt, algorithm string) (string, error) {
	id := map[string]string{"md5": "1", "blowfish": "2b", "sha256": "5", "sha512": "6"}[algorithm]
	if id == "" {
		return "", fmt.Errorf("algorithm %q: want sha512, sha256, blowfish or md5", algorithm)
	}
	if err := CheckField("the salt", salt); err != nil {
		return "", err
	}
	if algorithm == "blowfish" {
		salt = cmp.Or(salt, "12$"+rand.Text())
	}
	return passhash.Like(password, "$"+id+"$"+cmp.Or(salt, rand.Text()))
}
