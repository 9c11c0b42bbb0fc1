package saltcrypt

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

const nonce = "0123456789abcdef0123456789abcdef"

var testKey = sync.OnceValue(func() *rsa.PrivateKey { return must(rsa.GenerateKey(rand.Reader, 2048)) })

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func asPEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

func TestAgreesWithOpenSSL(t *testing.T) {
	const python = "/usr/bin/python3" // the one that Debian's packages are for
	if exec.CommandContext(t.Context(), python, "-c", "import cryptography").Run() != nil {
		t.Skip("needs python3-cryptography")
	}
	private, keyFile := testKey(), filepath.Join(t.TempDir(), "master.pem")
	if err := os.WriteFile(keyFile, asPEM("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(private)), 0o600); err != nil {
		t.Fatal(err)
	}
	type values struct {
		Plain, Sealed, Wrapped, Signature, RawSignature []byte `json:",omitempty"`
	}
	for hash, message := range map[string]string{"SHA1": "fills a!", "SHA224": "\x00\xffblock"} {
		algorithms, key := must(ParseAlgorithms("OAEP-"+hash, "PKCS1v15-"+hash)), NewKey()
		ours := values{Sealed: key.Seal(nonce, []byte(message)), Wrapped: must(algorithms.WrapFor(&private.PublicKey, []byte(key.Text())))}
		reference := exec.CommandContext(t.Context(), python, "testdata/reference.py", keyFile, hash)
		reference.Stdin, reference.Stderr = bytes.NewReader(must(json.Marshal(ours))), t.Output()
		var theirs values
		if out, err := reference.Output(); err != nil || json.Unmarshal(out, &theirs) != nil {
			t.Fatalf("%s: %v: %s", hash, err, out)
		}
		plain := []byte("pickle::" + nonce + message)
		for what, agrees := range map[string]bool{
			"Seal and WrapFor": bytes.Equal(theirs.Plain, plain),
			"Open":             string(must(key.Open(nonce, theirs.Sealed))) == message,
			"Unwrap":           must(ParseKey(string(must(algorithms.Unwrap(private, theirs.Wrapped))))) == key,
			"Signature":        bytes.Equal(must(algorithms.Signature(private, plain)), theirs.Signature),
			"Verify":           algorithms.Verify(&private.PublicKey, plain, theirs.Signature) == nil,
			"SignRaw":          bytes.Equal(must(SignRaw(private, plain)), theirs.RawSignature),
			"VerifyRaw":        VerifyRaw(&private.PublicKey, plain, theirs.RawSignature),
			"SignName":         algorithms.SignName() == "PKCS1v15-"+hash,
		} {
			if !agrees {
				t.Errorf("%s: OpenSSL disagrees with %s", hash, what)
			}
		}
	}
}

func TestOpenRefusesAnyChange(t *testing.T) {
	key := NewKey()
	sealed := key.Seal(nonce, []byte("a message"))
	for i := range sealed {
		changed := slices.Clone(sealed)
		changed[i] ^= 1
		for _, bad := range [][]byte{changed, sealed[:i], sealed[i+1:]} {
			if _, err := key.Open(nonce, bad); err == nil {
				t.Fatalf("opened a message that was changed or cut at %d", i)
			}
		}
	}
	if _, err := NewKey().Open(nonce, sealed); err == nil {
		t.Error("another key opened it")
	}
	if _, err := key.Open(strings.Repeat("f", 32), sealed); err == nil {
		t.Error("it passed as the reply to another request")
	}
	if _, err := (Key{}).Open("", Key{}.Seal("", nil)); err == nil {
		t.Error("the zero key opened a message")
	}
	if got, err := key.Open(nonce, sealed); err != nil || string(got) != "a message" {
		t.Errorf("after all that: got %q, %v", got, err)
	}
}

func TestKeyIsNotPrinted(t *testing.T) {
	key := NewKey()
	if got := fmt.Sprintf("%v %x %#v", key, key, &key); got != "(secret key) (secret key) (secret key)" {
		t.Error(got)
	}
	for _, text := range []string{"", key.Text()[4:], "AAAA" + key.Text(), "!" + key.Text()[1:]} {
		if _, err := ParseKey(text); err == nil {
			t.Errorf("%q passed as a key", text)
		}
	}
}

func TestSignaturesBindTheirMessage(t *testing.T) {
	private, message := testKey(), []byte("salt")
	public, raw := &private.PublicKey, must(SignRaw(private, message))
	if !VerifyRaw(public, message, raw) {
		t.Error("VerifyRaw refused the real one")
	}
	for _, bad := range [][]byte{nil, raw[1:], append([]byte{0}, raw...), make([]byte, len(raw)), public.N.Bytes(), must(SignRaw(private, []byte("salty")))} {
		if VerifyRaw(public, message, bad) {
			t.Errorf("VerifyRaw passed %x", bad)
		}
	}
	if _, err := SignRaw(private, make([]byte, private.Size()-2)); err == nil {
		t.Error("SignRaw signed a message that does not fit")
	}
	signature := must(Algorithms{}.Signature(private, message))
	if (Algorithms{}).Verify(public, []byte("salty"), signature) == nil || must(ParseAlgorithms("", "PKCS1v15-SHA224")).Verify(public, message, signature) == nil {
		t.Error("Verify passed another message or hash")
	}
	if err := must(ParseAlgorithms("", "")).Verify(public, message, signature); err != nil {
		t.Errorf("no algorithm should mean SHA-1: %v", err)
	}
}

func TestUnknownAlgorithms(t *testing.T) {
	if _, err := ParseAlgorithms("PKCS1v15-SHA1", ""); !errors.Is(err, ErrEncryption) {
		t.Errorf("got %v, want ErrEncryption", err)
	}
	if _, err := ParseAlgorithms("OAEP-SHA1", "PKCS1v15-MD5"); !errors.Is(err, ErrSignature) {
		t.Errorf("got %v, want ErrSignature", err)
	}
}

func TestParsePrivateKey(t *testing.T) {
	der := x509.MarshalPKCS1PrivateKey(testKey())
	pkcs1 := string(asPEM("RSA PRIVATE KEY", der))
	for _, text := range []string{
		pkcs1, strings.TrimSpace(pkcs1), "\ufeff" + strings.ReplaceAll(pkcs1, "\n", "\r\n"),
		string(asPEM("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(testKey())))),
	} {
		if key, err := ParsePrivateKey([]byte(text)); err != nil || !key.Equal(testKey()) {
			t.Errorf("%.40q: %v", text, err)
		}
	}
	notRSA := must(x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))
	for text, want := range map[string]string{
		pkcs1[:500]: "PEM",
		strings.Replace(pkcs1, "\n", "\nProc-Type: 4,ENCRYPTED\nDEK-Info: DES-EDE3-CBC,00\n\n", 1): "key_pass",
		string(asPEM("ENCRYPTED PRIVATE KEY", der)):                                                "key_pass",
		string(asPEM("RSA PRIVATE KEY", der[:99])):                                                 "damaged",
		string(asPEM("PRIVATE KEY", der[:99])):                                                     "damaged",
		string(asPEM("PUBLIC KEY", der)):                                                           `"PUBLIC KEY"`,
		string(asPEM("PRIVATE KEY", notRSA)):                                                       "not an RSA key",
	} {
		if _, err := ParsePrivateKey([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

// FuzzOpen also plays a peer that holds the key, and so can authenticate any plaintext.
func FuzzOpen(f *testing.F) {
	f.Add([]byte("pickle::abcdefg\x01"))
	f.Add([]byte("pickle::abcdefg\xff"))
	f.Add(bytes.Repeat([]byte{16}, 16))
	key := NewKey()
	f.Fuzz(func(t *testing.T, input []byte) {
		if _, err := key.Open("", input); err == nil {
			t.Fatal("opened a message that was never sealed")
		}
		if got, err := key.Open(nonce, key.Seal(nonce, input)); err != nil || !bytes.Equal(got, input) {
			t.Fatalf("got back %q, %v", got, err)
		}
		sealed := append(make([]byte, aes.BlockSize), input[:len(input)-len(input)%aes.BlockSize]...)
		cipher.NewCBCEncrypter(key.block(), sealed[:aes.BlockSize]).CryptBlocks(sealed[aes.BlockSize:], sealed[aes.BlockSize:])
		if got, err := key.Open("", append(sealed, key.mac(sealed)...)); err == nil && !bytes.HasPrefix(input, append([]byte(prefix), got...)) {
			t.Fatalf("opened as %q", got)
		}
	})
}
