// Package saltcrypt is the cryptography of Salt's own protocol, as stock minions require it. Brine's link uses none of it.
package saltcrypt

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
)

const (
	cipherKeySize = 24 // AES-192
	keySize       = cipherKeySize + sha256.Size
	prefix        = "pickle::" // leads every plaintext, although msgpack follows
)

var (
	errForged    = errors.New("the message was not sealed with this key")
	errMalformed = errors.New("the sealed message is malformed")
	errNonce     = errors.New("the sealed message answers another request")
)

// A Key seals messages with AES-192-CBC and HMAC-SHA256. The zero Key opens nothing.
type Key struct {
	secret [keySize]byte
}

// NewKey returns a random key.
func NewKey() Key {
	var k Key
	rand.Read(k.secret[:])
	return k
}

// ParseKey reads what Text returns.
func ParseKey(text string) (Key, error) {
	secret, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(secret) != keySize {
		return Key{}, fmt.Errorf("not a Salt key: want %d bytes in base64", keySize)
	}
	return Key{secret: [keySize]byte(secret)}, nil
}

// Text returns the key as Salt sends it.
func (k Key) Text() string { return base64.StdEncoding.EncodeToString(k.secret[:]) }

// Format keeps the key out of logs.
func (Key) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "(secret key)") }

// Seal encrypts and authenticates packed. A reply bears its request's nonce; other messages have none.
func (k Key) Seal(nonce string, packed []byte) []byte {
	size := len(prefix) + len(nonce) + len(packed)
	padding := aes.BlockSize - size%aes.BlockSize
	sealed := make([]byte, aes.BlockSize, aes.BlockSize+size+padding+sha256.Size)
	rand.Read(sealed)
	sealed = append(append(append(sealed, prefix...), nonce...), packed...)
	for range padding {
		sealed = append(sealed, byte(padding))
	}
	iv, body := sealed[:aes.BlockSize], sealed[aes.BlockSize:]
	cipher.NewCBCEncrypter(k.block(), iv).CryptBlocks(body, body)
	return append(sealed, k.mac(sealed)...)
}

// Open undoes Seal. It decrypts nothing that is not authentic, and leaves sealed as it is, for another key to try.
func (k Key) Open(nonce string, sealed []byte) (packed []byte, err error) {
	end := len(sealed) - sha256.Size
	if end < 2*aes.BlockSize || end%aes.BlockSize != 0 {
		return nil, errMalformed
	}
	var zero Key // Anyone could seal with it.
	if !hmac.Equal(k.mac(sealed[:end]), sealed[end:]) || hmac.Equal(k.secret[:], zero.secret[:]) {
		return nil, errForged
	}
	plain := make([]byte, end-aes.BlockSize)
	cipher.NewCBCDecrypter(k.block(), sealed[:aes.BlockSize]).CryptBlocks(plain, sealed[aes.BlockSize:end])
	padding := int(plain[len(plain)-1])
	if padding == 0 || padding > aes.BlockSize {
		return nil, errMalformed
	}
	packed, ok := bytes.CutPrefix(plain[:len(plain)-padding], []byte(prefix))
	if !ok {
		return nil, errMalformed
	}
	if packed, ok = bytes.CutPrefix(packed, []byte(nonce)); !ok {
		return nil, errNonce
	}
	return packed, nil
}

func (k Key) block() cipher.Block {
	block, _ := aes.NewCipher(k.secret[:cipherKeySize]) // It fails only for a key of the wrong size.
	return block
}

func (k Key) mac(message []byte) []byte {
	h := hmac.New(sha256.New, k.secret[cipherKeySize:])
	h.Write(message)
	return h.Sum(nil)
}
