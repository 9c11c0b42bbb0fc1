package file

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Times are those of touch, in seconds since 1970.
type Times struct {
	Atime *float64 `arg:"atime" doc:"the time of the last read, in seconds since 1970; by default now"`
	Mtime *float64 `arg:"mtime" doc:"the time of the last change, in seconds since 1970; by default now"`
}

func timeOf(seconds *float64) time.Time {
	if seconds == nil {
		return time.Time{}
	}
	return time.UnixMicro(int64(*seconds * 1e6))
}

// HeldBy reports whether any time is given, and a file has all that are.
func (t Times) HeldBy(st *files.Stat) bool {
	return t != Times{} && (t.Atime == nil || timeOf(t.Atime).Equal(time.Unix(st.Atim.Unix()))) &&
		(t.Mtime == nil || timeOf(t.Mtime).Equal(time.Unix(st.Mtim.Unix())))
}

// Touch makes an empty file if there is nothing at path, and sets its times.
func Touch(path string, t Times) error {
	return At(path, true, func(p files.Place) error {
		if f, err := p.Open(os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err == nil {
			_ = f.Close()
		} else if !errors.Is(err, os.ErrExist) {
			return err
		}
		return p.SetTimes(timeOf(t.Atime), timeOf(t.Mtime))
	})
}

type touchArgs struct {
	Name string `arg:"name,required" doc:"a path on the minion"`
	Times
}

func touch(_ context.Context, _ fn.Env, a touchArgs) (data.Value, error) {
	return true, Touch(ExpandHome(a.Name), a.Times)
}
