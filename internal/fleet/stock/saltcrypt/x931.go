package saltcrypt

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"math/big"
)

// SignRaw signs a short message itself, not its hash, with the padding of ANSI X9.31, which crypto/rsa lacks.
//
// math/big does not run in constant time. The message is blinded, but a server should still sign once and
// keep the result, which never varies, rather than sign at a peer's request.
func SignRaw(key *rsa.PrivateKey, message []byte) ([]byte, error) {
	block, ok := padX931(&key.PublicKey, message)
	if !ok {
		return nil, rsa.ErrMessageTooLong
	}
	var blind, unblind *big.Int
	for unblind == nil {
		var err error
		if blind, err = rand.Int(rand.Reader, key.N); err != nil {
			return nil, err
		}
		unblind = new(big.Int).ModInverse(blind, key.N)
	}
	s := blind.Exp(blind, big.NewInt(int64(key.E)), key.N)
	s.Mul(s, block).Mod(s, key.N)
	s.Exp(s, key.D, key.N)
	s.Mul(s, unblind).Mod(s, key.N)
	if other := new(big.Int).Sub(key.N, s); other.Cmp(s) < 0 {
		s = other
	}
	signature := s.FillBytes(make([]byte, key.Size()))
	if !VerifyRaw(&key.PublicKey, message, signature) {
		return nil, errors.New("the private key does not sign for its public key")
	}
	return signature, nil
}

// VerifyRaw checks what SignRaw returns.
func VerifyRaw(key *rsa.PublicKey, message, signature []byte) bool {
	block, ok := padX931(key, message)
	if !ok || len(signature) != key.Size() {
		return false
	}
	s := new(big.Int).SetBytes(signature)
	if s.Cmp(key.N) >= 0 {
		return false
	}
	s.Exp(s, big.NewInt(int64(key.E)), key.N)
	return s.Cmp(block) == 0 || s.Sub(key.N, s).Cmp(block) == 0
}

func padX931(key *rsa.PublicKey, message []byte) (block *big.Int, ok bool) {
	fill := key.Size() - len(message) - 3
	if fill < 0 {
		return nil, false
	}
	padded := append([]byte{0x6b}, bytes.Repeat([]byte{0xbb}, fill)...)
	padded = append(append(append(padded, 0xba), message...), 0xcc)
	return new(big.Int).SetBytes(padded), true
}
