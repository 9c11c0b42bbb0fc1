package passhash

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/subtle"
	"encoding/base64"
	"strings"

	crypt64 "github.com/go-crypt/x/base64"
)

// MatchesApache is Matches with the two kinds that only htpasswd writes, and an error for a hash that cannot be read.
func MatchesApache(password, hashed string) (match bool, err error) {
	var again string
	if rest, found := strings.CutPrefix(hashed, apr1Prefix); found {
		again = apr1([]byte(password), saltOf(rest, 8))
	} else if strings.HasPrefix(hashed, "{SHA}") {
		sum := sha1.Sum([]byte(password))
		again = "{SHA}" + base64.StdEncoding.EncodeToString(sum[:])
	} else if again, err = Like(password, hashed); err != nil {
		return false, err
	}
	return subtle.ConstantTimeCompare([]byte(again), []byte(hashed)) == 1, nil
}

const apr1Prefix = "$apr1$"

// apr1 is htpasswd's default. It is MD5 crypt with another prefix, which the library has built in.
func apr1(password []byte, salt string) string {
	secret := string(password)
	sum := md5.Sum([]byte(secret + salt + secret))
	text := []byte(secret + apr1Prefix + salt)
	for i := range password {
		text = append(text, sum[i%md5.Size])
	}
	for bits := len(password); bits > 0; bits >>= 1 {
		if bits&1 == 1 {
			text = append(text, 0)
		} else {
			text = append(text, password[0])
		}
	}
	sum = md5.Sum(text)
	for round := range 1000 {
		first, last := sum[:], password
		if round%2 == 1 {
			first, last = last, first
		}
		text = append(text[:0], first...)
		if round%3 != 0 {
			text = append(text, salt...)
		}
		if round%7 != 0 {
			text = append(text, password...)
		}
		sum = md5.Sum(append(text, last...))
	}
	text = text[:0]
	for _, i := range []int{12, 6, 0, 13, 7, 1, 14, 8, 2, 15, 9, 3, 5, 10, 4, 11} {
		text = append(text, sum[i])
	}
	return apr1Prefix + salt + "$" + string(crypt64.EncodeCrypt(text))
}
