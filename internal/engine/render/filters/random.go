package filters

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"math/big"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/digest"
	"github.com/brine-fleet/brine/internal/lang/jinja"
	"github.com/brine-fleet/brine/internal/lang/pyrandom"
)

func randomFilters() []definition {
	return []definition{
		define("random_str(size=32)", randomText),
		define("random_hash(size=9999999999, hash_type=None)", randomHash),
		define("rand_str(size=9999999999, hash_type=None)", randomHash),
		define("random_sample(value, size, seed=None)", sample),
		define("random_shuffle(value, seed=None)", func(items []data.Value, seed data.Value) (data.Value, error) {
			return sample(items, len(items), seed)
		}),
		define("gen_mac(prefix='AC:DE:48')", func(prefix string) string {
			b := randomBytes(3)
			return fmt.Sprintf("%s:%02X:%02X:%02X", prefix, b[0], b[1], b[2])
		}),
	}
}

func randomBytes(count int) []byte {
	b := make([]byte, count)
	rand.Read(b)
	return b
}

func randomText(c *jinja.Context, size int) (string, error) {
	if size < 0 {
		return "", misuse("the size is negative")
	}
	if err := c.ReserveText(size); err != nil {
		return "", err
	}
	return base64.StdEncoding.EncodeToString(randomBytes(size))[:size], nil
}

// randomHash hashes a random number from 0 to limit.
func randomHash(limit int, kind data.Value) (string, error) {
	if limit < 0 {
		return "", misuse("the size is negative")
	}
	if !data.Truthy(kind) {
		kind = "md5"
	}
	n, err := rand.Int(rand.Reader, new(big.Int).SetUint64(uint64(limit)+1))
	if err != nil {
		return "", err
	}
	return digest.Hex(data.Str(kind), []byte(n.String()))
}

// sample draws what Salt does from the same seed, which it hashes first.
func sample(items []data.Value, size int, seed data.Value) (_ data.Value, err error) {
	if seed != nil {
		if seed, err = digest.Hex("sha512", []byte(data.Str(seed))); err != nil {
			return nil, err
		}
	}
	source, err := pyrandom.New(seed)
	if err != nil {
		return nil, err
	}
	drawn, err := source.Sample(items, size)
	return &data.List{Items: drawn}, err
}
