package grains

import (
	"encoding/binary"
	"hash/adler32"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// serverID must equal Salt's, because people number database replicas with it.
func serverID(id string, useCRC data.Value) int {
	switch {
	case useCRC == "crc32":
		return int(crc32.ChecksumIEEE([]byte(id)))
	case data.Truthy(useCRC):
		return int(adler32.Checksum([]byte(id)))
	case id == "":
		return 0
	}
	return int(sipHash13(pythonBytes(id)) % (1 << 31))
}

// pythonBytes lays text out as Python does in memory: each character as wide as the widest.
func pythonBytes(text string) []byte {
	runes := []rune(text)
	width := 1
	if widest := slices.Max(runes); widest > 0xffff {
		width = 4
	} else if widest > 0xff {
		width = 2
	}
	var raw []byte
	for _, r := range runes {
		raw = binary.LittleEndian.AppendUint32(raw, uint32(r))[:len(raw)+width]
	}
	return raw
}

// sipHash13 is SipHash-1-3 with a zero key: Python 3.11's hash under PYTHONHASHSEED=0.
func sipHash13(message []byte) uint64 {
	var v0, v1, v2, v3 uint64 = 0x736f6d6570736575, 0x646f72616e646f6d, 0x6c7967656e657261, 0x7465646279746573
	round := func() {
		v0, v2 = v0+v1, v2+v3
		v1, v3 = bits.RotateLeft64(v1, 13)^v0, bits.RotateLeft64(v3, 16)^v2
		v0, v2 = bits.RotateLeft64(v0, 32)+v3, v2+v1
		v1, v3 = bits.RotateLeft64(v1, 17)^v2, bits.RotateLeft64(v3, 21)^v0
		v2 = bits.RotateLeft64(v2, 32)
	}
	padded := slices.Concat(message, make([]byte, 7-len(message)%8), []byte{byte(len(message))})
	for block := range slices.Chunk(padded, 8) {
		word := binary.LittleEndian.Uint64(block)
		v3 ^= word
		round()
		v0 ^= word
	}
	v2 ^= 0xff
	for range 3 {
		round()
	}
	return v0 ^ v1 ^ v2 ^ v3
}
