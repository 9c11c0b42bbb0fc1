package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/front/output"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// outputFlags choose how and where results are printed.
type outputFlags struct {
	format              string
	indent              int
	file                string
	appendFile          bool
	noColor, forceColor bool

	stateOutput, stateVerbose string
	onlyChanges               bool
}

func (f *outputFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.format, "out", "", "the `format`: nested, highstate, summary, json, jsonl, yaml, txt, raw, pprint, quiet or newline_values_only")
	flags.IntVar(&f.indent, "out-indent", 0, "indent by this many `spaces`; negative for none")
	flags.StringVar(&f.file, "out-file", "", "write results to this `file`")
	flags.BoolVar(&f.appendFile, "out-file-append", false, "add to the --out-file instead of replacing it")
	flags.BoolVar(&f.noColor, "no-color", false, "print no colour")
	flags.BoolVar(&f.forceColor, "force-color", false, "print colour, on a terminal or not")
	flags.StringVar(&f.stateOutput, "state-output", "", "the `mode` for states: full, terse, mixed, changes or filter, perhaps with _id")
	flags.StringVar(&f.stateVerbose, "state-verbose", "", "`False` leaves out the states that succeeded without changes")
	flags.BoolVar(&f.onlyChanges, "output-diff", false, "the same as --state-verbose=False")
}

func (f *outputFlags) stateOptions(cfg config.StateOutput) (o output.StateOptions, err error) {
	verbose := cfg.StateVerbose == nil || *cfg.StateVerbose
	if f.stateVerbose != "" {
		if verbose, err = strconv.ParseBool(f.stateVerbose); err != nil {
			return o, fmt.Errorf("--state-verbose: got %q, want True or False", f.stateVerbose)
		}
	}
	return output.StateOptions{
		Mode: cmp.Or(strings.ToLower(f.stateOutput), cfg.StateOutputMode), Quiet: !verbose || f.onlyChanges || cfg.StateOutputDiff,
		NoProfile: cfg.StateOutputProfile != nil && !*cfg.StateOutputProfile, Tabular: cfg.StateTabular, Percent: cfg.StateOutputPercent,
		Exclude: strings.Join(cfg.StateOutputExclude, ","), Terse: strings.Join(cfg.StateOutputTerse, ","),
	}, nil
}

// A screen gathers a command's results, and writes them out when it is flushed.
type screen struct {
	options output.Options
	chosen  *output.Printer // for the user's format, or the default
	file    *os.File
	replace bool // the file's old content has yet to be dropped
	buf     []byte
	err     error
}

// open checks the flags and opens the file, so that a mistake in them shows before anything is done.
func (f *outputFlags) open(command *cobra.Command, cfg *config.Common) (*screen, error) {
	s := &screen{file: os.Stdout, options: output.Options{Format: cmp.Or(f.format, cfg.Output), Indent: cfg.OutputIndent}}
	if command.Flags().Changed("out-indent") {
		s.options.Indent = &f.indent
	}
	onTerminal := f.file == "" && term.IsTerminal(int(os.Stdout.Fd()))
	if onTerminal {
		s.options.Width, _, _ = term.GetSize(int(os.Stdout.Fd()))
	}
	s.options.Color = f.forceColor || (onTerminal && cfg.Color && !f.noColor && os.Getenv("NO_COLOR") == "" && showsColor(os.Stdout))
	var err error
	if s.options.States, err = f.stateOptions(cfg.StateOutput); err == nil {
		s.chosen, err = output.New(s.options)
	}
	if err != nil {
		return nil, usageError(command, "%v", err)
	}
	if f.file != "" {
		err = s.redirect(f.file, f.appendFile, 0o666)
	}
	return s, err
}

// redirect sends results to a file. It keeps what is in it until there is something to write.
func (s *screen) redirect(path string, appending bool, mode os.FileMode) (err error) {
	s.replace = !appending
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if hostos.Windows && s.replace { // There a file that is open for appending cannot be emptied.
		flags &^= os.O_APPEND
	}
	s.file, err = os.OpenFile(path, flags, mode)
	return err
}

// show prints a result in the user's format, or else in the one that suits it.
func (s *screen) show(result fn.Result) {
	printer := s.chosen
	if s.options.Format == "" && result.Outputter != "" {
		options := s.options
		options.Format = result.Outputter
		if suited, err := output.New(options); err == nil { // A newer minion may name one that is unknown here.
			printer = suited
		}
	}
	var err error
	s.buf, err = printer.Append(s.buf, result.Value, result.Retcode != 0)
	s.err = cmp.Or(s.err, err)
}

// showUnder prints a result under the name of whoever gave it.
func (s *screen) showUnder(name string, result fn.Result) {
	result.Value = data.MapOf(name, result.Value)
	s.show(result)
}

// showDocs prints a map of functions' documentation.
func (s *screen) showDocs(docs *data.Map) {
	for name, doc := range docs.Sorted().All() {
		s.buf = append(s.buf, output.Lines(data.Str(name)+":\n\n"+data.Str(doc)+"\n\n")...)
	}
}

// say prints one of the command's own sentences. As in Salt, these never go to the --out-file.
func (s *screen) say(line string) {
	if s.file == os.Stdout {
		s.buf = append(append(s.buf, line...), '\n')
	} else {
		_, err := os.Stdout.WriteString(line + "\n")
		s.err = cmp.Or(s.err, err)
	}
}

func (s *screen) flush() {
	if len(s.buf) == 0 {
		return
	}
	s.dropOldContent()
	_, err := s.file.Write(s.buf)
	s.buf, s.err = s.buf[:0], cmp.Or(s.err, err)
}

func (s *screen) dropOldContent() {
	if s.replace {
		s.replace = false
		if info, err := s.file.Stat(); err == nil && info.Mode().IsRegular() {
			s.err = cmp.Or(s.err, s.file.Truncate(0))
		}
	}
}

// finish writes what is left, and returns the command's error, or else the screen's own.
func (s *screen) finish(err error) error {
	if s.flush(); err == nil {
		s.dropOldContent()
	}
	if s.file != os.Stdout {
		s.err = errors.Join(s.err, s.file.Close())
	}
	return cmp.Or(s.err, err)
}
