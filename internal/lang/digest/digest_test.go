package digest

import (
	"strings"
	"testing"
)

func TestNamesMeanWhatTheyDoInPython(t *testing.T) {
	for name, start := range map[string]string{
		"md5":      "900150983cd24fb0",
		"sha1":     "a9993e364706816a",
		"sha224":   "23097d223405d822",
		"sha256":   "ba7816bf8f01cfea",
		"sha384":   "cb00753f45a35e8b",
		"sha512":   "ddaf35a193617aba",
		"sha3_224": "e642824c3f8cf24a",
		"sha3_256": "3a985da74fe225b2",
		"sha3_384": "ec01498288516fc9",
		"sha3_512": "b751850b1a57168a",
	} {
		if got, err := Hex(name, []byte("abc")); err != nil || !strings.HasPrefix(got, start) {
			t.Errorf("%s: got %s, %v; want %s...", name, got, err, start)
		}
	}
	if _, err := Hex("crc32", nil); err == nil {
		t.Error("crc32 was accepted")
	}
}
