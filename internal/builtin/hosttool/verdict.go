package hosttool

import (
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Verdict is the return of a function that in Salt gives only True or False for whether its tool
// succeeded. The reason for a False goes to the caller beside it.
func Verdict(env fn.Env, err error) (data.Value, error) {
	if err != nil {
		env.Notify(err.Error())
		return fn.Result{Value: false, Retcode: 1}, nil
	}
	return true, nil
}
