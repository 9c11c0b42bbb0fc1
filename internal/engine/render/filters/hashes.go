package filters

import (
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/digest"
)

func hashFilters() []definition {
	definitions := []definition{
		define("base64_encode(instr)", func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }),
		define("base64_decode(instr)", DecodeBase64),
		define("hmac(string, shared_secret, challenge_hmac)", func(text, secret, challenge string) bool {
			return hmac.Equal([]byte(base64.StdEncoding.EncodeToString(sign(text, secret))), []byte(challenge))
		}),
		define("hmac_compute(string, shared_secret)", HexHMAC),
		define("uuid(val)", nameUUID),
	}
	for _, name := range []string{"md5", "sha1", "sha256", "sha512"} {
		definitions = append(definitions, define(name+"(instr)", func(text string) (string, error) { return digest.Hex(name, []byte(text)) }))
	}
	return definitions
}

// DecodeBase64 returns text, or bytes if they are not UTF-8. It passes over characters that are
// not base64, as Python does.
func DecodeBase64(text string) (data.Value, error) {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !strings.ContainsRune(alphabet, r) }), "")
	digits := strings.TrimRight(text, "=")
	raw, err := base64.RawStdEncoding.DecodeString(digits)
	switch {
	case err != nil || len(text) < base64.StdEncoding.EncodedLen(len(raw)):
		return nil, misuse("the text is not base64, or lacks its padding")
	case utf8.Valid(raw):
		return string(raw), nil
	}
	return raw, nil
}

// HexHMAC returns the HMAC-SHA256 of text, in hexadecimal.
func HexHMAC(text, secret string) string { return hex.EncodeToString(sign(text, secret)) }

func sign(text, secret string) []byte {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

// nameUUID returns the version 5 UUID of a name, in Salt's namespace.
func nameUUID(name string) string {
	const namespace = "\x91\x63\x3e\xbf\x1c\x86\x5e\x33\x93\x5a\x28\x06\x1f\x4b\x48\x0e"
	id := sha1.Sum([]byte(namespace + name))
	id[6], id[8] = id[6]&0x0f|0x50, id[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16])
}
