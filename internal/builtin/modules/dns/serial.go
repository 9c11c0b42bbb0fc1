package dns

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type serialArgs struct {
	Zone   string `arg:"zone" doc:"the zone; each has a number of its own"`
	Update bool   `arg:"update" doc:"store and return the next number"`
}

// serial counts from today's date followed by 01.
func serial(ctx context.Context, env fn.Env, a serialArgs) (data.Value, error) {
	grain := "dnsserial"
	if a.Zone != "" {
		grain += "_" + a.Zone
	}
	next := time.Now().Format("20060102") + "01"
	if !a.Update {
		if stored := env.Grains().Value(grain); data.Truthy(stored) {
			return stored, nil
		}
		return next, nil
	}
	err := env.EditGrains(ctx, func() (fn.GrainsEdit, error) {
		if stored := env.Grains().Value(grain); data.Truthy(stored) {
			last, err := strconv.Atoi(data.Str(stored))
			if err != nil {
				return fn.GrainsEdit{}, fmt.Errorf("the grain %s is not a serial number", grain)
			}
			today, _ := strconv.Atoi(next)
			next = strconv.Itoa(max(today, last+1))
		}
		return fn.GrainsEdit{Set: data.MapOf(grain, next)}, nil
	})
	return next, err
}
