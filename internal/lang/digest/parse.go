package digest

import (
	"encoding/hex"
	"errors"
	"strings"
)

var kindByDigits = map[int]string{32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}

var errFormat = errors.New("want a hash in hexadecimal, alone or after its type and an equals sign")

// Parse reads HEX or TYPE=HEX. The length of a bare hash tells its type.
func Parse(text string) (kind string, sum []byte, err error) {
	kind, digits, named := strings.Cut(strings.ToLower(text), "=")
	if kind, digits = strings.TrimSpace(kind), strings.TrimSpace(digits); !named {
		kind, digits = kindByDigits[len(kind)], kind
	}
	h, err := New(kind)
	sum, notHex := hex.DecodeString(digits)
	if err != nil || notHex != nil || len(sum) != h.Size() {
		return "", nil, errFormat
	}
	return kind, sum, nil
}
