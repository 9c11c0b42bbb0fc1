package accounts

import (
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/lang/passhash"
)

// The hashes are those of libxcrypt 4.4.
func TestHashesAreThoseOfCrypt(t *testing.T) {
	for _, hashed := range []string{
		"$1$abcdefgh$6qENbeetgn0exf.OCTQaP0",
		"$5$abc$SBW/q3xGsmBeeQeQlRsZf5ffKUqPQLf7cPOsqBr8VS/",
		"$6$abcdefghijklmnop$PgfBRn5NkXbA2XZtilnguWKQpJpfJShmLyZHZeZDGfPC0OAI0h9GDSq13PAh4FBaE5zk5GFVxj.FP0gNFfKla1",
		"$6$rounds=1000$abc$pmdT.Iy0JHnXj49NFD.bzR.jLOjkfuLDpJ1STI.kzmS0B9VZKSGzJn3.B0//pn/4iIMu57P0YkZqcRnbp5TKM/",
		"$2b$04$abcdefghijklmnopqrstuum174eFeoTj0DHmtuueFaS3Wde4P7wHG",
		"$y$j75$abcdefgh$Lbzf4wnUUxk0NqqqU7jPVuNNFoHuI2oej3gjRRzgJ07",
	} {
		if !passhash.Matches("pässword", hashed) || passhash.Matches("password", hashed) {
			t.Errorf("%s does not match only its password", hashed)
		}
	}
	for _, hashed := range []string{"", "!", "*", "$6$", "$2b$", "$y$", "$6$rounds=x$a$b"} {
		if passhash.Matches("", hashed) {
			t.Errorf("%q matches the empty password", hashed)
		}
	}
}

func TestNewHashesHaveRandomSalts(t *testing.T) {
	for algorithm, prefix := range map[string]string{"md5": "$1$", "sha256": "$5$", "sha512": "$6$"} {
		one, err := Hash("secret", "", algorithm)
		if other, _ := Hash("secret", "", algorithm); err != nil || one == other || !strings.HasPrefix(one, prefix) || !passhash.Matches("secret", one) {
			t.Errorf("%s gave %s and %s, %v", algorithm, one, other, err)
		}
	}
	if hashed, err := Hash("secret", "04$abcdefghijklmnopqrstuu", "blowfish"); err != nil || !strings.HasPrefix(hashed, "$2b$04$") {
		t.Errorf("blowfish gave %s, %v", hashed, err)
	}
	for salt, algorithm := range map[string]string{"a:b": "sha512", "ab": "crypt", "short": "blowfish"} {
		if hashed, err := Hash("secret", salt, algorithm); err == nil {
			t.Errorf("%s with the salt %q gave %s", algorithm, salt, hashed)
		}
	}
}
