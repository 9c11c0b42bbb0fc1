package cmd

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/brine-fleet/brine/internal/builtin/modules/cp"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// scriptHead holds the arguments that come before template, whose default differs between the two functions.
type scriptHead struct {
	Source string     `arg:"source,required" doc:"a salt://, http:// or https:// URL, or a path on the minion"`
	Args   data.Value `arg:"args" doc:"the rest of the command line; or a list, of which each item is one argument"`
	cwdArg
	stdinArg
	userArgs
	shellArg
	variablesArg
}

type scriptTail struct {
	options
	CleanEnv bool      `arg:"clean_env,keyword" doc:"leave out the minion's own variables"`
	Rstrip   bool      `arg:"rstrip,keyword" default:"true" doc:"remove white space from the end of the output"`
	Defaults *data.Map `arg:"defaults,keyword" doc:"variables for the template, as any unknown argument is"`
	Context  *data.Map `arg:"context,keyword" doc:"variables for the template, which hide the defaults"`
}

type scriptArgs struct {
	scriptHead
	Template string `arg:"template" doc:"render the script first, with this engine: jinja"`
	scriptTail
}

type scriptRetcodeArgs struct {
	scriptHead
	Template *string `arg:"template" default:"jinja" doc:"render the script first, with this engine; None for none"`
	scriptTail
}

func script(ctx context.Context, env fn.Env, a scriptArgs) (data.Value, error) {
	o, err := a.run(ctx, env)
	return o.result(o.all()), err
}

func scriptRetcode(ctx context.Context, env fn.Env, a scriptRetcodeArgs) (data.Value, error) {
	full := scriptArgs{scriptHead: a.scriptHead, scriptTail: a.scriptTail}
	if a.Template != nil {
		full.Template = *a.Template
	}
	o, err := full.run(ctx, env)
	return o.result(o.retcode), err
}

func (a scriptArgs) run(ctx context.Context, env fn.Env) (outcome, error) {
	content, err := cp.Download{URL: a.Source, Saltenv: a.saltenv(env)}.Read(ctx, env)
	if errors.Is(err, fs.ErrNotExist) {
		env.Notify("cmd.script: " + err.Error())
		return outcome{retcode: 1, status: 1, scriptMissing: true}, nil
	}
	if err == nil && a.Template != "" {
		content, err = a.render(ctx, env, content)
		a.Stray = nil // They were the template's variables.
	}
	if err != nil {
		return outcome{}, err
	}

	dir, err := hostos.MkdirTemp("", "brine-script-*")
	if err != nil {
		return outcome{}, err
	}
	a.scratchDir = dir
	o, err := a.runIn(ctx, env, dir, content)
	if err != nil || !a.Background {
		_ = os.RemoveAll(dir) // The script has run, whatever it left there.
	}
	return o, err
}

func (a scriptArgs) render(ctx context.Context, env fn.Env, content []byte) ([]byte, error) {
	template, err := a.templateRequest(ctx, env)
	if err != nil {
		return nil, err
	}
	for _, variables := range []*data.Map{a.Stray, a.Defaults, a.Context} {
		template.Context.Update(variables)
	}
	if saltenv, name, served := files.ParseURL(a.Source, template.Saltenv); served {
		template.Saltenv, template.Path = saltenv, name
	}
	template.Text = append([]byte{}, content...) // Nil would ask for Path to be read.
	text, err := render.Text(ctx, a.Template, template)
	return []byte(text), err
}

// runIn hands dir to runas only when the script is complete, so that nobody can plant a link in it.
func (a scriptArgs) runIn(ctx context.Context, env fn.Env, dir string, content []byte) (outcome, error) {
	name, _, _ := strings.Cut(a.Source, "?")
	file, err := filepath.Abs(filepath.Join(dir, "script"+path.Ext(name)))
	if err != nil {
		return outcome{}, err
	}
	if err := writeProgram(file, content); err != nil {
		return outcome{}, err
	}
	if user := cmp.Or(a.Runas, process.UserOf(ctx)); user != "" {
		account, err := findAccount(user, "")
		if err != nil {
			return outcome{}, err
		}
		if err := errors.Join(os.Lchown(file, int(account.UID), -1), os.Lchown(dir, int(account.UID), -1)); err != nil {
			return outcome{}, err
		}
	}

	command, err := a.invocation(file)
	if err != nil {
		return outcome{}, err
	}
	return request{
		commandArgs{command, a.cwdArg}, a.stdinArg, a.userArgs, a.shellArg,
		envArgs{a.variablesArg, a.CleanEnv}, templateArg{}, rstripArg{a.Rstrip}, a.options,
	}.execute(ctx, env)
}

// writeProgram holds off other jobs' forks. A child that inherited the open file would make it "busy".
func writeProgram(file string, content []byte) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(file, content, 0o500)
}
