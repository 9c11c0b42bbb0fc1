// Package passhash makes and checks the password hashes of crypt(3) and htpasswd.
package passhash

import (
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"errors"
	"fmt"
	"hash"
	"strconv"
	"strings"

	"github.com/go-crypt/x/bcrypt"
	"github.com/go-crypt/x/crypt"
	"github.com/go-crypt/x/yescrypt"
)

// Matches reports whether a hash is that of password.
func Matches(password, hashed string) bool {
	again, err := Like(password, hashed)
	return err == nil && subtle.ConstantTimeCompare([]byte(again), []byte(hashed)) == 1
}

// Like is crypt(3): setting is a hash, or its start, and gives the method, its cost and the salt.
func Like(password, setting string) (string, error) {
	id, rest, _ := strings.Cut(strings.TrimPrefix(setting, "$"), "$")
	prefix := "$" + id + "$"
	switch id {
	case "1":
		salt := saltOf(rest, 8)
		return prefix + salt + "$" + string(crypt.KeyMD5Crypt([]byte(password), []byte(salt))), nil
	case "2a", "2b", "2y":
		return blowfish(password, prefix, rest)
	case "5":
		return shaCrypt(sha256.New, password, prefix, rest)
	case "6":
		return shaCrypt(sha512.New, password, prefix, rest)
	case "y":
		hashed, err := yescrypt.Hash([]byte(password), []byte(setting))
		return string(hashed), err
	}
	return "", errors.New("unknown kind of hash")
}

func saltOf(text string, limit int) string {
	salt, _, _ := strings.Cut(text, "$")
	return salt[:min(len(salt), limit)]
}

func shaCrypt(digest func() hash.Hash, password, prefix, rest string) (string, error) {
	rounds := 5000
	if given, found := strings.CutPrefix(rest, "rounds="); found {
		given, rest, _ = strings.Cut(given, "$")
		if rounds, _ = strconv.Atoi(given); rounds < 1000 || rounds > 999_999_999 {
			return "", errors.New("the salt's rounds must be from 1000 to 999999999")
		}
		prefix += "rounds=" + given + "$"
	}
	salt := saltOf(rest, 16)
	return prefix + salt + "$" + string(crypt.KeySHACrypt(digest, []byte(password), []byte(salt), rounds)), nil
}

func blowfish(password, prefix, rest string) (string, error) {
	const saltLength = 22
	costText, rest, _ := strings.Cut(rest, "$")
	cost, costErr := strconv.Atoi(costText)
	salt, saltErr := bcrypt.Base64Decode([]byte(saltOf(rest, saltLength)))
	if costErr != nil || saltErr != nil || len(rest) < saltLength || cost < bcrypt.MinCost {
		return "", errors.New("a salt for blowfish is a cost such as 12, a $, and 22 letters or digits")
	}
	key, err := bcrypt.Key([]byte(password), salt, cost)
	return fmt.Sprintf("%s%02d$%s%s", prefix, cost, bcrypt.Base64Encode(salt), key), err
}
