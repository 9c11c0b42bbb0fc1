package testmod

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/digest"
)

type fibArgs struct {
	Num int `arg:"num,required" doc:"which number of the series; one past 64 bits is returned as text"`
}

// fib adds term by term on purpose: people use it to keep a minion busy.
func fib(ctx context.Context, _ fn.Env, a fibArgs) (data.Value, error) {
	if a.Num < 0 {
		return nil, fmt.Errorf("num is %d, want 0 or more", a.Num)
	}
	start := time.Now()
	current, next := big.NewInt(0), big.NewInt(1)
	for range a.Num {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		current, next = next, current.Add(current, next)
	}
	if !current.IsInt64() {
		return data.Tuple{current.String(), time.Since(start).Seconds()}, nil
	}
	return data.Tuple{int(current.Int64()), time.Since(start).Seconds()}, nil
}

type collatzArgs struct {
	Start int `arg:"start,required" doc:"the first number"`
}

// collatz turns to floats at the first halving, as Salt's division does.
func collatz(_ context.Context, _ fn.Env, a collatzArgs) (data.Value, error) {
	if a.Start < 1 {
		return nil, fmt.Errorf("start is %d, want 1 or more", a.Start)
	}
	start := time.Now()
	steps, halved := &data.List{}, false
	for n := float64(a.Start); n != 1; {
		if halved {
			steps.Items = append(steps.Items, n)
		} else {
			steps.Items = append(steps.Items, int(n))
		}
		if math.Mod(n, 2) == 0 {
			n, halved = n/2, true
		} else {
			n = 3*n + 1
		}
	}
	return data.Tuple{steps, time.Since(start).Seconds()}, nil
}

type randomHashArgs struct {
	Size     int    `arg:"size" default:"9999999999" doc:"the largest number to draw"`
	HashType string `arg:"hash_type" doc:"md5, sha1, sha224, sha256, sha384 or sha512; by default the hash_type option"`
}

func randomHash(_ context.Context, env fn.Env, a randomHashArgs) (data.Value, error) {
	if a.Size < 0 {
		return nil, fmt.Errorf("size is %d, want 0 or more", a.Size)
	}
	configured, _ := env.Opts().Value("hash_type").(string)
	sum, err := digest.Hex(strings.ToLower(cmp.Or(a.HashType, configured, "md5")), fmt.Append(nil, rand.N(uint64(a.Size)+1)))
	if err != nil {
		return nil, fmt.Errorf("hash_type: %w", err)
	}
	return sum, nil
}
