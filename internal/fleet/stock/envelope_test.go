package stock

import (
	"bytes"
	"testing"

	"github.com/brine-fleet/brine/internal/fleet/stock/stocktest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// FuzzEnvelope checks that the short cut to a sealed load finds what decoding the whole message would.
func FuzzEnvelope(f *testing.F) {
	f.Add(stocktest.Pack(data.MapOf("enc", "aes", "load", "\xff\x00sealed", "version", 3, "id", "a", "enc_algo", "OAEP-SHA1")))
	f.Add(stocktest.Pack(data.MapOf("enc", "aes", "load", []byte("sealed"), "version", 2.5)))
	f.Add(stocktest.Pack(data.MapOf("enc", "clear", "load", data.MapOf("cmd", "_auth", "id", "a"), "version", 3)))
	f.Add([]byte("\x82\xa3enc\xa3aes\xa4load\xdb\xff\xff\xff\xff"))
	f.Add([]byte("\xdf\xff\xff\xff\xff\xd7\x4e20240101"))
	f.Fuzz(func(t *testing.T, message []byte) {
		before := bytes.Clone(message)
		e, err := parseEnvelope(message)
		if !bytes.Equal(message, before) {
			t.Fatal("the message was changed")
		}
		if err != nil {
			return
		}
		whole, err := unpackLoad(message)
		if err != nil || whole.text("id") != e.id || whole.number("version") != e.version {
			t.Fatalf("parsed as %+v, and decodes as %s, %v", e, data.Repr(whole.Map), err)
		}
		if isClear := whole.text("enc") == "clear"; isClear != (e.clear.Map != nil) || isClear != (e.sealed == nil) || !bytes.Contains(message, e.sealed) {
			t.Fatalf("parsed as %+v, from %s", e, data.Repr(whole.Map))
		}
	})
}

func TestOnlyASealedLoadMayBeLarge(t *testing.T) {
	large := make([]byte, 2*maxClear)
	if e, err := parseEnvelope(stocktest.Pack(data.MapOf("enc", "aes", "load", large, "version", 3))); err != nil || len(e.sealed) != len(large) {
		t.Errorf("a large sealed load: %v", err)
	}
	for _, outer := range []*data.Map{
		data.MapOf("enc", "aes", "load", "sealed", "id", large),
		data.MapOf("enc", "clear", "load", data.MapOf("cmd", "_auth", "pub", large)),
	} {
		if _, err := parseEnvelope(stocktest.Pack(outer)); err == nil {
			t.Errorf("%.60s was decoded", data.Repr(outer))
		}
	}
}
