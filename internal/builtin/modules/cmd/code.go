package cmd

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type codeArgs struct {
	Lang    string    `arg:"lang,required" doc:"the interpreter, such as python3"`
	Code    string    `arg:"code,required" doc:"the source code"`
	Cwd     string    `arg:"cwd" doc:"absolute path to run in; by default the user's home"`
	Args    []string  `arg:"args" doc:"one argument for the code, or a list of them"`
	Options *data.Map `arg:"**kwargs" doc:"other arguments of cmd.run_all"`
}

func execCode(ctx context.Context, env fn.Env, a codeArgs) (data.Value, error) {
	result, err := runCode(ctx, env, a)
	if all, ok := result.Value.(*data.Map); ok {
		result.Value = all.Value("stdout")
	}
	return result, err
}

func execCodeAll(ctx context.Context, env fn.Env, a codeArgs) (data.Value, error) {
	return runCode(ctx, env, a)
}

func runCode(ctx context.Context, env fn.Env, a codeArgs) (fn.Result, error) {
	words, pattern := []string{a.Lang}, "brine-code-*"
	if strings.HasPrefix(strings.ToLower(a.Lang), "powershell") {
		if words, pattern = append(words, "-File"), pattern+".ps1"; hostos.Windows {
			words = inPowerShell(a.Lang, "-File")
		}
	}
	file, err := hostos.CreateTemp("", pattern)
	if err != nil {
		return fn.Result{}, err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(a.Code)
	if err := errors.Join(err, giveTo(file, cmp.Or(a.Options.Value("runas"), data.Value(process.UserOf(ctx)))), file.Close()); err != nil {
		return fn.Result{}, err
	}

	options := a.Options.Copy()
	options.Set("python_shell", false)
	words = append(append(words, file.Name()), a.Args...)
	return env.Functions().Call(ctx, env, "cmd.run_all", fn.Args{
		Positional: []data.Value{data.ListOf(words...), a.Cwd},
		Keyword:    options,
	})
}

// giveTo lets user, if there is one, read a file that only its owner can.
func giveTo(file *os.File, user data.Value) error {
	if !data.Truthy(user) {
		return nil
	}
	account, err := findAccount(text(user), "")
	if err != nil {
		return err
	}
	return file.Chown(int(account.UID), -1)
}
