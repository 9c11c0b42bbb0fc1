//go:build linux

package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brine-fleet/brine/internal/builtin"
	"github.com/brine-fleet/brine/internal/fleet/wire"
)

// targetKinds are the flags that choose a target's type.
var targetKinds = []struct{ flag, letter, meaning string }{
	{"pcre", "E", "a regular expression on ids"},
	{"list", "L", "a list of ids"},
	{"grain", "G", "a grain and a glob, such as os:Deb*"},
	{"grain-pcre", "P", "a grain and a regular expression"},
	{"pillar", "I", "a pillar key and a glob"},
	{"pillar-pcre", "J", "a pillar key and a regular expression"},
	{"ipcidr", "S", "an address or a network"},
	{"nodegroup", "N", "a nodegroup"},
	{"compound", "C", "a compound expression, such as 'G@role:db and not web*'"},
}

type execFlags struct {
	masterFlags
	arguments argumentFlags
	rollout   rolloutFlags

	delimiter, separator, explain string
	timeout, deadline             secondsFlag

	preview, strict, async, static, doc, noProgress bool
	verbose, showJID, summary, hideTimeout, follow  bool
}

func execCommand() *cobra.Command {
	f := &execFlags{}
	command := &cobra.Command{Use: "exec [flags] TARGET FUNCTION [ARGUMENT...]", Short: "Run a function on minions", RunE: f.run}
	command.ValidArgsFunction = completeWords(f.acceptedIDs, namesIn(builtin.Modules))
	flags := command.Flags()
	f.addJobFlags(flags)
	f.arguments.add(flags)
	f.rollout.add(flags)
	flags.StringVar(&f.separator, "args-separator", ",", "the `text` that separates the arguments of several functions")
	flags.BoolVar(&f.preview, "preview-target", false, "list the minions that the job would go to, and send nothing")
	flags.StringVar(&f.explain, "explain", "", "show why the target does or does not match this `minion` (a glob), and send nothing")
	flags.Var(&f.deadline, "deadline", "stop waiting after this long; the job goes on")
	flags.BoolVar(&f.async, "async", false, "print the jid, and do not wait")
	flags.BoolVar(&f.follow, "follow", false, "show output as it comes, on standard error; given only a jid, attach to that job")
	flags.BoolVarP(&f.static, "static", "s", false, "print all results together, at the end")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "print the jid first")
	flags.BoolVar(&f.showJID, "show-jid", false, "print the jid first, on one line")
	flags.BoolVar(&f.summary, "summary", false, "print counts of the outcomes last")
	flags.BoolVar(&f.hideTimeout, "hide-timeout", false, "do not print minions that did not return; the exit code still counts them")
	flags.BoolVar(&f.noProgress, "no-progress", false, "show no progress bar")
	flags.Bool("progress", false, "ignored: a long job on a terminal shows its progress")
	flags.BoolVarP(&f.doc, "doc", "d", false, "print the documentation of a module or function")
	return command
}

// addJobFlags adds the flags of any command that runs a job. It leaves alone a letter that is taken.
func (f *execFlags) addJobFlags(flags *pflag.FlagSet) {
	f.config.add(flags, "l")
	f.output.add(flags)
	f.login.add(flags)
	for _, kind := range targetKinds {
		if flags.ShorthandLookup(kind.letter) != nil {
			kind.letter = ""
		}
		flags.BoolP(kind.flag, kind.letter, false, "the target is "+kind.meaning)
	}
	flags.StringVar(&f.delimiter, "delimiter", ":", "the `text` that separates the parts of a grain or pillar target")
	flags.BoolVar(&f.strict, "strict", false, "refuse the job if it is unknown whether some minion matches")
	flags.VarP(&f.timeout, "timeout", "t", "how long a connected minion has to acknowledge the job")
}

func (f *execFlags) run(command *cobra.Command, args []string) error {
	args, err := f.arguments.words(args)
	if err != nil {
		return err
	}
	if f.doc {
		args = append([]string{"*", "sys.doc"}, args[max(0, len(args)-1):]...)
	}
	request := &wire.JobRequest{TimeoutMs: f.timeout.milliseconds(), Strict: f.strict, Async: f.async}
	if err := f.rollout.addTo(command, request); err != nil {
		return err
	}
	send := func(c *console) error { return f.runJob(command.Context(), c, request) }
	if err := f.addFollow(command, args, request); err != nil {
		return err
	} else if request.GetAttach() != "" {
		return f.withMaster(command, send)
	}
	looking := f.preview || f.explain != ""
	if request.GetRetry() != "" {
		if len(args) > 0 || looking {
			return usageError(command, "--retry takes the target and the function from the earlier job")
		}
		return f.withMaster(command, send)
	}
	if len(args) == 0 || (len(args) == 1 && !looking) {
		return usageError(command, "give a target and a function")
	}
	target, err := f.target(command, args[0])
	if err != nil {
		return err
	}
	if looking {
		return f.withMaster(command, func(c *console) error {
			reply, err := c.Preview(command.Context(), &wire.PreviewRequest{Target: target, Strict: f.strict, Explain: wire.Text(f.explain)})
			if err != nil {
				return targetError(err)
			}
			return c.showPreview(reply)
		})
	}

	request.Target = target
	if request.Calls, err = f.calls(args[1], args[2:]); err != nil {
		return usageError(command, "%v", err)
	}
	return f.withMaster(command, send)
}

func (f *execFlags) target(command *cobra.Command, expr string) (*wire.Target, error) {
	names := make([]string, len(targetKinds))
	for i, kind := range targetKinds {
		names[i] = kind.flag
	}
	kind, err := oneOf(command, names...)
	if err == nil && (!utf8.ValidString(expr) || !utf8.ValidString(f.delimiter)) {
		err = usageError(command, "the target is not UTF-8 text")
	}
	return &wire.Target{Type: strings.ReplaceAll(kind, "-", "_"), Expr: expr, Delimiter: f.delimiter}, err
}

// calls returns the job's calls: one, or several for "cmd.run,test.echo 'uptime',hello".
func (f *execFlags) calls(names string, words []string) ([]*wire.Call, error) {
	functions := strings.Split(names, ",")
	groups := [][]string{words}
	if len(functions) > 1 {
		groups = splitWords(words, f.separator, len(functions))
	}
	if len(groups) > len(functions) {
		return nil, errors.New("there are more groups of arguments than functions")
	}
	groups = append(groups, make([][]string, len(functions)-len(groups))...)
	calls := make([]*wire.Call, len(functions))
	size := 0
	for i, function := range functions {
		if slices.Contains(functions[:i], function) {
			return nil, errors.New(function + " is named twice, so one result would hide the other")
		}
		var err error
		if calls[i], err = wire.NewCall(function, f.arguments.parse(groups[i])); err != nil {
			return nil, err
		}
		if size += len(calls[i].GetPositional()) + len(calls[i].GetKeyword()); size > wire.MaxValue {
			return nil, errors.New("the arguments are larger than 64 MiB")
		}
	}
	return calls, nil
}

// splitWords splits arguments among functions. As in Salt, separators count inside words too,
// unless there are exactly enough that stand alone.
func splitWords(words []string, separator string, functions int) [][]string {
	alone := len(words) - len(slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == separator }))
	groups := [][]string{nil}
	for _, word := range words {
		parts := []string{word}
		if separator != "" && (word == separator || alone != functions-1) {
			parts = strings.Split(word, separator)
		}
		for i, part := range parts {
			if i > 0 {
				groups = append(groups, nil)
			}
			if part != "" || len(parts) == 1 {
				groups[len(groups)-1] = append(groups[len(groups)-1], part)
			}
		}
	}
	return groups
}

func (f *execFlags) runJob(ctx context.Context, c *console, request *wire.JobRequest) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()

	stream, err := c.Run(ctx, request)
	var first *wire.JobUpdate
	if err == nil {
		first, err = stream.Recv()
	}
	if ctx.Err() != nil && err != nil {
		return errors.New("stopped before the master had answered; salt-run jobs.list_jobs shows whether the job was sent")
	} else if err != nil {
		return targetError(err)
	}
	notify("", first.GetSelection().GetNotices()...)
	notify("", first.GetNotices()...)

	r := newJobReport(f, c, request, first)
	switch {
	case first.GetJid() == "" && request.GetRetry() != "":
		c.say("Nothing to retry. No command was sent, no jid was assigned.")
		return nil
	case first.GetJid() == "":
		return r.noMatch(request.GetTarget())
	case f.async:
		c.say("Executed command with job ID: " + first.GetJid())
		return nil
	}
	if f.deadline > 0 {
		defer time.AfterFunc(time.Duration(f.deadline), stopWaiting).Stop()
	}
	r.begin()
	live := newFollower(first.GetSelection())
	stopBar := func() {}
	if !f.noProgress {
		stopBar = r.bar.show(r.progress)
	}
	for {
		update, err := stream.Recv()
		if err != nil {
			stopBar()
		}
		switch {
		case errors.Is(err, io.EOF):
		case err != nil && ctx.Err() != nil:
			r.giveUp(wire.Outcome_RUNNING, "")
		case err != nil && r.rollout:
			notify("", describe(err))
			r.giveUp(wire.Outcome_RUNNING, "")
		case err != nil:
			r.giveUp(wire.Outcome_LOST, "The master stopped while the job was out.")
		default:
			r.bar.aside(func() {
				live.print(update.GetOutput())
				r.add(update.GetOutcomes())
			})
			continue
		}
		return r.end()
	}
}
