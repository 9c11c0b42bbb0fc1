package cmd

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/spelling"
)

// A request holds the arguments that the functions share. It is made of parts because several
// of them leave some out of Salt's order of positions.
type request struct {
	commandArgs
	stdinArg
	userArgs
	shellArg
	envArgs
	templateArg
	rstripArg
	options
}

type commandArgs struct {
	Cmd data.Value `arg:"cmd,required" doc:"the command line; or, with python_shell=False, a list of words"`
	cwdArg
}

type cwdArg struct {
	Cwd string `arg:"cwd" doc:"absolute path to run in; by default the user's home"`
}

type stdinArg struct {
	Stdin data.Value `arg:"stdin" doc:"text for standard input, in which \\n stands for a newline"`
}

type userArgs struct {
	Runas string `arg:"runas" doc:"user to run as, with their login environment"`
	Group string `arg:"group" doc:"primary group to run with"`
	Shell string `arg:"shell" doc:"path of the shell; by default the shell grain"`
}

type shellArg struct {
	PythonShell bool `arg:"python_shell" default:"true" doc:"pass cmd to the shell; if False, split it into words"`
}

type envArgs struct {
	variablesArg
	CleanEnv bool `arg:"clean_env" doc:"leave out the minion's own variables"`
}

type variablesArg struct {
	Env data.Value `arg:"env" doc:"variables to set, as a map or a list of maps"`
}

type templateArg struct {
	Template string `arg:"template" doc:"render cmd and cwd first, with this engine: jinja"`
}

type rstripArg struct {
	Rstrip bool `arg:"rstrip" default:"true" doc:"remove white space from the end of the output"`
}

type options struct {
	Umask *string `arg:"umask" doc:"file mode mask, in octal"`

	// From here on Salt's order differs for each function, so the rest can be given only by name.

	PrependPath       string        `arg:"prepend_path,keyword" doc:"directories to put at the front of PATH"`
	ResetSystemLocale bool          `arg:"reset_system_locale,keyword" default:"true" doc:"set LANGUAGE and the LC_ variables to C"`
	Timeout           time.Duration `arg:"timeout,keyword" doc:"seconds after which the whole process group is killed and the call fails"`
	Background        bool          `arg:"bg,keyword" doc:"do not wait for the command or its output"`
	StdinRawNewlines  bool          `arg:"stdin_raw_newlines,keyword" doc:"leave \\n in stdin as it is"`
	EncodedCmd        bool          `arg:"encoded_cmd,keyword" doc:"cmd is in base64; only if the shell is PowerShell"`
	OutputEncoding    string        `arg:"output_encoding,keyword" doc:"character set of the output; by default UTF-8"`
	HideOutput        bool          `arg:"hide_output,keyword" doc:"return empty output"`
	IgnoreRetcode     bool          `arg:"ignore_retcode,keyword" doc:"let the call succeed whatever the exit code"`
	SuccessRetcodes   data.Value    `arg:"success_retcodes,keyword" doc:"exit codes that count as 0"`
	SuccessStdout     data.Value    `arg:"success_stdout,keyword" doc:"texts that mean success if standard output holds one"`
	SuccessStderr     data.Value    `arg:"success_stderr,keyword" doc:"texts that mean success if standard error holds one"`

	Saltenv   string    `arg:"saltenv,keyword" doc:"the environment of salt:// files and of a template's imports"`
	Pillarenv string    `arg:"pillarenv,keyword" doc:"give the template the pillar of this environment"`
	Pillar    *data.Map `arg:"pillar,keyword" alias:"pillar_override" doc:"laid over the template's pillar"`

	OutputLoglevel data.Value `arg:"output_loglevel,keyword" doc:"quiet keeps the output from salt --follow; it is never logged"`
	LogCallback    data.Value `arg:"log_callback,keyword" doc:"ignored: commands and their output are never logged"`
	UseVT          data.Value `arg:"use_vt,keyword" doc:"ignored: salt --follow streams output"`
	Password       data.Value `arg:"password,keyword" doc:"ignored: it is for runas on Windows"`

	Stray *data.Map `arg:"**kwargs" doc:"ignored with a warning, unless one is a likely slip"`

	forState    bool
	mergeStderr bool
	anyUmask    bool   // even 0
	scratchDir  string // removed when a command in the background ends
}

// checkStray refuses the undeclared arguments that Salt would act on, and warns of the others.
func (o options) checkStray(env fn.Env) error {
	var names []string
	for name, value := range o.Stray.All() {
		switch name {
		case "with_communicate", "stdout", "stderr":
			if value != nil {
				return fmt.Errorf("unknown argument %q: Salt acts on it, and Brine does not", name)
			}
		default:
			// A slip in one of these would run the command as someone else, or somewhere else.
			guarded := []string{"runas", "group", "cwd", "timeout", "umask", "clean_env", "python_shell", "hide_output"}
			if meant := spelling.Within(data.Str(name), guarded, 1+len(data.Str(name))/5); meant != "" {
				return fmt.Errorf("unknown argument %q; did you mean %q?", name, meant)
			}
			names = append(names, data.Str(name))
		}
	}
	if len(names) > 0 {
		env.Notify("cmd: ignored unknown arguments: " + strings.Join(names, ", ") +
			" (if that was part of the command, pass it as cmd='...')")
	}
	return nil
}

// umask reads the digits as octal even if they came as a number, so that 22 and '022' agree.
func (o options) umask() (*fs.FileMode, error) {
	if o.Umask == nil {
		return nil, nil
	}
	digits := strings.TrimLeft(*o.Umask, "0")
	if digits == "" && o.anyUmask {
		return new(fs.FileMode(0)), nil
	}
	if digits == "" {
		return nil, fn.SaltError("Zero umask is not allowed.")
	}
	mask, err := strconv.ParseUint(strings.TrimPrefix(digits, "o"), 8, 12)
	if err != nil {
		return nil, fn.SaltError("Invalid umask: '%s'", *o.Umask)
	}
	return new(fs.FileMode(mask)), nil
}

func (r request) stdin() []byte {
	switch {
	case r.Stdin == nil:
		return nil
	case r.StdinRawNewlines:
		return []byte(text(r.Stdin))
	}
	return []byte(strings.ReplaceAll(text(r.Stdin), `\n`, "\n"))
}

func (o options) successRetcodes() ([]int, error) {
	var codes []int
	for _, item := range commaList(o.SuccessRetcodes) {
		code, err := strconv.Atoi(item)
		if err != nil {
			return nil, errors.New("success_retcodes must be a list of integers")
		}
		codes = append(codes, code)
	}
	return codes, nil
}

// commaList reads a list, or text whose items are separated by commas. As in Salt, an empty item counts.
func commaList(v data.Value) []string {
	if v == nil {
		return nil
	}
	if items, ok := data.Items(v); ok {
		return texts(items)
	}
	parts := strings.Split(text(v), ",")
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
	}
	return parts
}

// text is data.Str, except that bytes stand for themselves.
func text(v data.Value) string {
	if b, ok := v.([]byte); ok {
		return string(b)
	}
	return data.Str(v)
}

func texts(items []data.Value) []string {
	result := make([]string, len(items))
	for i, item := range items {
		result[i] = text(item)
	}
	return result
}
