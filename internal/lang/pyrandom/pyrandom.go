// Package pyrandom draws the numbers that Python's random module does from the same seed.
// Trees seed it with a minion's id to spread cron jobs, and those must not move. It is not for secrets.
package pyrandom

import (
	"crypto/sha512"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/brine-fleet/brine/internal/lang/data"
)

const stateWords = 624

// A Source is a Mersenne Twister, MT19937. It is not safe for concurrent use.
type Source struct {
	state [stateWords]uint32
	next  int
}

// New is Python's random.Random(seed), for text, bytes or a whole number. None gives a fresh seed.
func New(seed data.Value) (*Source, error) {
	number := new(big.Int)
	switch seed := seed.(type) {
	case nil:
		number.SetUint64(rand.Uint64())
	case int:
		number.SetInt64(int64(seed))
	case string:
		return New([]byte(seed))
	case []byte:
		sum := sha512.Sum512(seed)
		number.SetBytes(slices.Concat(seed, sum[:]))
	default:
		n, ok := data.Number(seed)
		if !ok || n != math.Trunc(n) || math.Abs(n) > 1<<53 {
			return nil, fmt.Errorf("seed: got %s, want text or a whole number", data.TypeName(seed))
		}
		number.SetInt64(int64(n))
	}
	magnitude := number.Bytes()
	slices.Reverse(magnitude)
	key := make([]uint32, max(1, (len(magnitude)+3)/4))
	for i, b := range magnitude {
		key[i/4] |= uint32(b) << (i % 4 * 8)
	}
	return fromKey(key), nil
}

// fromKey is the generator's standard init_by_array.
func fromKey(key []uint32) *Source {
	s := &Source{next: stateWords}
	state := &s.state
	folded := func(i int) uint32 { return state[i-1] ^ state[i-1]>>30 }
	state[0] = 19650218
	for i := 1; i < stateWords; i++ {
		state[i] = 1812433253*folded(i) + uint32(i)
	}
	i := 1
	advance := func() {
		if i++; i == stateWords {
			state[0], i = state[stateWords-1], 1
		}
	}
	for step := range max(stateWords, len(key)) {
		j := step % len(key)
		state[i] = (state[i] ^ folded(i)*1664525) + key[j] + uint32(j)
		advance()
	}
	for range stateWords - 1 {
		state[i] = (state[i] ^ folded(i)*1566083941) - uint32(i)
		advance()
	}
	state[0] = 1 << 31
	return s
}

// word renews one word of the state at a time, since most sources are asked for only a few.
func (s *Source) word() uint64 {
	i := s.next % stateWords
	s.next = i + 1
	joined := s.state[i]&(1<<31) | s.state[(i+1)%stateWords]&(1<<31-1)
	y := s.state[(i+397)%stateWords] ^ joined>>1 ^ joined&1*0x9908b0df
	s.state[i] = y
	y ^= y >> 11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return uint64(y ^ y>>18)
}

// Below is randrange(n), for a positive n.
func (s *Source) Below(n int) int {
	width := bits.Len(uint(n))
	for {
		drawn := s.word() >> max(0, 32-width)
		if width > 32 {
			drawn |= s.word() >> (64 - width) << 32
		}
		if drawn < uint64(n) {
			return int(drawn)
		}
	}
}

// Sample is random.sample: size different members of items, which it leaves unchanged.
func (s *Source) Sample(items []data.Value, size int) ([]data.Value, error) {
	if size < 0 || size > len(items) {
		return nil, errors.New("the sample is larger than the population, or negative")
	}
	// Python chooses between two methods by the memory that they need, and they draw differently.
	poolLimit := 21
	if size > 5 {
		poolLimit += 1 << (2 * int(math.Ceil(math.Log(float64(size*3))/math.Log(4))))
	}
	sample := make([]data.Value, 0, size)
	if len(items) <= poolLimit {
		for pool := slices.Clone(items); len(sample) < size; pool = pool[:len(pool)-1] {
			i := s.Below(len(pool))
			sample, pool[i] = append(sample, pool[i]), pool[len(pool)-1]
		}
		return sample, nil
	}
	for taken := map[int]bool{}; len(sample) < size; {
		if i := s.Below(len(items)); !taken[i] {
			sample, taken[i] = append(sample, items[i]), true
		}
	}
	return sample, nil
}
