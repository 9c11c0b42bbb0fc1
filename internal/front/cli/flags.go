package cli

import (
	"cmp"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// configFlags are the flags that every Salt command has.
type configFlags struct {
	dir          string
	logLevel     levelFlag
	logFile      string
	logFileLevel levelFlag
}

// add registers the flags. salt-key has another use for -l, so the letter is a parameter.
func (f *configFlags) add(flags *pflag.FlagSet, logLetter string) {
	flags.StringVarP(&f.dir, "config-dir", "c", config.DefaultDir(), "the `folder` that holds the configuration")
	flags.VarP(&f.logLevel, "log-level", logLetter, "what to log on standard error: quiet, error, warning, info or debug")
	flags.StringVar(&f.logFile, "log-file", "", "a daemon's log `file`")
	flags.Var(&f.logFileLevel, "log-file-level", "what to log in the file")
}

// warn prints what is odd about the configuration, unless the log level hides warnings.
func (f *configFlags) warn(cfg *config.Common) {
	if level, _ := levelNamed(cmp.Or(string(f.logLevel), cfg.LogLevel)); level <= slog.LevelWarn {
		notify("", cfg.Warnings...)
	}
}

// secondsFlag is a length of time: seconds, as in Salt, or with a unit such as 90s or 5m.
type secondsFlag time.Duration

func (s *secondsFlag) Type() string { return "seconds" }

func (s *secondsFlag) String() string {
	return strconv.FormatFloat(time.Duration(*s).Seconds(), 'f', -1, 64)
}

func (s *secondsFlag) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return errors.New("want a number of seconds, or a time such as 90s or 5m")
	}
	*s = secondsFlag(d)
	return nil
}

// milliseconds rounds up, since zero means the default.
func (s *secondsFlag) milliseconds() int64 {
	return (time.Duration(*s) + time.Millisecond - 1).Milliseconds()
}

// argumentFlags say how the words after a function's name become its arguments.
type argumentFlags struct {
	noParse []string
	stdin   bool
}

func (f *argumentFlags) add(flags *pflag.FlagSet) {
	flags.StringSliceVar(&f.noParse, "no-parse", nil, "keyword arguments to keep as text, by `names`")
	flags.BoolVar(&f.stdin, "args-stdin", false, "read more arguments from standard input, one a line")
}

// words returns the command's arguments, and those from standard input if they are asked for.
func (f *argumentFlags) words(args []string) ([]string, error) {
	if !f.stdin {
		return args, nil
	}
	text, err := config.ReadTextFrom(os.Stdin, wire.MaxValue)
	for line := range strings.Lines(string(text)) {
		args = append(args, strings.TrimSuffix(line, "\n"))
	}
	return args, err
}

func (f *argumentFlags) parse(words []string) fn.Args { return fn.ParseWords(words, f.noParse) }

// withExplainValue lets --explain stand alone, for every minion, though it also takes a value.
func withExplainValue(args []string) []string {
	i := slices.Index(args, "--explain")
	if i < 0 || slices.Contains(args[:i], "--") || (i+1 < len(args) && !strings.HasPrefix(args[i+1], "-")) {
		return args
	}
	return slices.Replace(slices.Clone(args), i, i+1, "--explain=*")
}

// oneOf returns which of some flags was given, or "". Giving two is an error. One that is turned off, as in --delete-all=false, does not count.
func oneOf(command *cobra.Command, names ...string) (string, error) {
	given := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		flag := command.Flag(name)
		return !flag.Changed || flag.Value.Type() == "bool" && flag.Value.String() == "false"
	})
	switch len(given) {
	case 0:
		return "", nil
	case 1:
		return given[0], nil
	}
	return "", usageError(command, "--%s and --%s cannot be used together", given[0], given[1])
}
