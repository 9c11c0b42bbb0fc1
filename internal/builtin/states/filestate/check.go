package filestate

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A checker lets a command judge new content before it is in place.
type checker struct {
	Commands []string `arg:"check_cmd" doc:"a command that must accept the new content, whose temporary path is added to it"`
	Dir      string   `arg:"tmp_dir" doc:"the folder of check_cmd's temporary file"`
	Suffix   string   `arg:"tmp_ext" doc:"the end of that file's name"`
}

func (k checker) check(ctx context.Context, env fn.Env, c *content, perms file.Perms) error {
	if strings.Join(k.Commands, "") == "" {
		return nil
	}
	f, err := hostos.CreateTemp(k.Dir, "brine-check-*"+k.Suffix)
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(fill(ctx, f, c, perms), f.Close()); err != nil {
		return err
	}
	for _, command := range k.Commands {
		line := command + " " + process.QuoteForShell(f.Name())
		result, err := env.Functions().CallNested(ctx, env, "cmd.run_all", fn.Args{Positional: []data.Value{line}})
		if err != nil {
			return fn.SaltError("check_cmd execution failed\n%w", err)
		}
		if all, _ := result.Value.(*data.Map); all.Value("retcode") != 0 {
			complaint := []string{"check_cmd execution failed"}
			for _, stream := range []string{"stdout", "stderr"} {
				if output := all.Value(stream); data.Truthy(output) {
					complaint = append(complaint, data.Str(output))
				}
			}
			return errors.New(strings.Join(complaint, "\n"))
		}
	}
	return nil
}

// fill gives access to the owner alone: what guards the real file may be its folder.
func fill(ctx context.Context, f *os.File, c *content, perms file.Perms) error {
	content, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer content.Close()
	if _, err := io.Copy(f, content); err != nil || hostos.Windows {
		return err
	}
	return errors.Join(f.Chown(perms.Owner().UID, perms.Owner().GID), f.Chmod(0o600|perms.Mode.FileMode()&0o100))
}
