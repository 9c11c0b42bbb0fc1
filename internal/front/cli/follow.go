//go:build linux

package cli

import (
	"bytes"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brine-fleet/brine/internal/fleet/master/jobs"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/front/output"
)

// maxLabelWidth keeps one long id from pushing every minion's lines to the right.
const maxLabelWidth = 24

// addFollow puts --follow in a request. With a jid as its only argument, it attaches to that job.
func (f *execFlags) addFollow(command *cobra.Command, args []string, request *wire.JobRequest) (err error) {
	if request.Follow = f.follow; !f.follow {
		return nil
	}
	if _, err := oneOf(command, "follow", "async", "preview-target", "explain"); err != nil {
		return err
	}
	if len(args) != 1 {
		return nil
	}
	if _, wellFormed := jobs.StartTime(args[0]); !wellFormed {
		return usageError(command, "--follow takes a target and a function, or the jid of a job")
	}
	pacing := pflag.NewFlagSet("", pflag.ContinueOnError)
	new(rolloutFlags).add(pacing)
	command.Flags().Visit(func(flag *pflag.Flag) {
		if pacing.Lookup(flag.Name) != nil {
			err = usageError(command, "--%s cannot change a job that has been sent", flag.Name)
		}
	})
	request.Attach = args[0]
	return err
}

// A follower prints output as it comes. It uses standard error, so that results stay fit for a pipe.
type follower struct {
	offsets map[string]int64 // by minion
	width   int
}

func newFollower(selection *wire.Selection) *follower {
	return &follower{offsets: map[string]int64{}, width: labelWidth(selection.GetMatch())}
}

func labelWidth(ids []string) (width int) {
	for _, id := range ids {
		width = max(width, min(len(id), maxLabelWidth))
	}
	return width
}

func (f *follower) print(pieces []*wire.Output) {
	if len(pieces) > 0 {
		_, _ = os.Stderr.Write(f.format(pieces)) // There is nowhere to say that it failed.
	}
}

func (f *follower) format(pieces []*wire.Output) (shown []byte) {
	for _, piece := range pieces {
		id := output.Text(piece.GetId())
		text, missed, end := piece.After(f.offsets[id])
		if f.offsets[id] = end; missed > 0 {
			shown = fmt.Appendf(shown, "notice: %s: %d bytes of its output are not shown here\n", id, missed)
		}
		for line := range bytes.Lines(text) {
			shown = fmt.Appendf(shown, "%-*s | %s\n", f.width, id, output.Lines(string(bytes.TrimRight(line, "\r\n"))))
		}
	}
	return shown
}
