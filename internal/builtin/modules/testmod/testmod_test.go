package testmod

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestAgreesWithSalt(t *testing.T) {
	fntest.Replay(t, "testdata/salt.yaml", func(testing.TB) *fntest.Env { return fntest.New(Register) })
}

func TestLongFunctionsStopWithTheJob(t *testing.T) {
	env := fntest.New(Register)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, name := range []string{"test.sleep", "test.fib"} {
		if _, err := env.Registry.Call(ctx, env, name, fn.Args{Positional: []data.Value{1 << 30}}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestSeries(t *testing.T) {
	env := fntest.New(Register)
	for _, c := range [][3]string{
		{"test.fib", "0", "0"},
		{"test.fib", "10", "55"},
		{"test.fib", "100", "'354224848179261915075'"},
		{"test.collatz", "3", "[3, 10, 5.0, 16.0, 8.0, 4.0, 2.0]"},
	} {
		if got, err := env.Call(t, c[0], c[1]); err != nil || data.Repr(got.Value.(data.Tuple)[0]) != c[2] {
			t.Errorf("%s(%s) = %v, %v; want %s", c[0], c[1], data.Repr(got.Value), err, c[2])
		}
	}
	env.ExpectError(t, "test.collatz", "0", "1 or more")
}

func TestRetcodePassesThroughCrossTest(t *testing.T) {
	got, err := fntest.New(Register).Call(t, "test.cross_test", "test.retcode, [3]")
	if err != nil || got.Value != true || got.Retcode != 3 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestRandomHash(t *testing.T) {
	env := fntest.New(Register)
	env.Expect(t, "test.random_hash", "0", "cfcd208495d565ef66e7dff9f98764da")
	env.ExpectError(t, "test.random_hash", "1, crc", "hash_type")
	if _, err := fn.Call(t.Context(), env, "test.random_hash", math.MaxInt); err != nil {
		t.Errorf("the largest size: %v", err)
	}
}

func TestVersionsReportNamesBothVersions(t *testing.T) {
	got, err := fntest.New(Register).Call(t, "test.versions_report", "")
	if text := data.Str(got.Value); err != nil || !strings.Contains(text, " Salt: 3006.0\n") || !strings.Contains(text, " Brine: ") {
		t.Errorf("got %q, %v", text, err)
	}
}
