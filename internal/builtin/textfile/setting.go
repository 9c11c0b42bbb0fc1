package textfile

import (
	"context"
	"fmt"

	"github.com/brine-fleet/brine/internal/engine/fn"
)

// ReadConfigured reads the system file that a setting such as hosts.file names. A new one is for all to read.
func ReadConfigured(ctx context.Context, env fn.Env, setting string) (*File, error) {
	value, err := fn.Call(ctx, env, "config.option", setting)
	if err != nil {
		return nil, err
	}
	path, _ := value.(string)
	if path == "" {
		return nil, fmt.Errorf("the setting %s must be a path", setting)
	}
	f, err := Read(path)
	if err == nil && !f.Exists() {
		f.Dest.Mode, f.Dest.ForceMode = 0o644, true
	}
	return f, err
}
