package status

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/regex"
)

// A process is one line of ps.
type process struct{ line, user, pid, command string }

// processes runs the usual value of the ps grain. The grain itself is never run: anyone who may
// set grains could then run anything.
func processes(ctx context.Context) ([]process, error) {
	options := "-efHww"
	if hostos.MacOS {
		options = "-efww"
	}
	output, err := hosttool.Read(ctx, "ps", options)
	if err != nil {
		return nil, err
	}
	var all []process
	for line := range strings.SplitSeq(output, "\n") {
		row := strings.Fields(line) // UID PID PPID C STIME TTY TIME CMD
		if len(row) < 8 || row[1] == "PID" {
			continue
		}
		if isOurPs := row[2] == strconv.Itoa(os.Getpid()) && row[len(row)-1] == options; !isOurPs {
			all = append(all, process{line, row[0], row[1], strings.Join(row[7:], " ")})
		}
	}
	return all, nil
}

func procs(ctx context.Context, _ fn.Env, _ struct{}) (data.Value, error) {
	all, err := processes(ctx)
	if err != nil {
		return nil, err
	}
	byID := &data.Map{}
	for _, p := range all {
		byID.Set(p.pid, data.MapOf("user", p.user, "cmd", p.command))
	}
	return byID, nil
}

type pidArgs struct {
	Pattern string `arg:"sig,required" doc:"a regular expression, sought in each line of ps"`
}

func pid(ctx context.Context, _ fn.Env, a pidArgs) (data.Value, error) {
	pattern, err := regex.Compile(a.Pattern, 0)
	if err != nil {
		return nil, fmt.Errorf("sig: %w", err)
	}
	all, err := processes(ctx)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, p := range all {
		match, err := pattern.Search(p.line)
		if err != nil {
			return nil, fmt.Errorf("sig: %w", err)
		}
		if match != nil && (p.pid != strconv.Itoa(os.Getpid()) || inDaemon(ctx)) {
			ids = append(ids, p.pid)
		}
	}
	return strings.Join(ids, "\n"), nil
}

// inDaemon tells the minion, which may find itself, from salt-call, whose own command line may hold the pattern.
func inDaemon(ctx context.Context) bool {
	daemon, ok := fn.DaemonOf(ctx)
	return ok && daemon.PID(ctx) == os.Getpid()
}

func w(ctx context.Context, _ fn.Env, _ struct{}) (data.Value, error) {
	output, err := hosttool.Read(ctx, "w", "-h")
	if err != nil {
		return nil, err
	}
	return parseW(output), nil
}

// parseW drops the column FROM, which only some builds of w print.
func parseW(output string) *data.List {
	isCPUTime := func(word string) bool { return word[0] >= '0' && word[0] <= '9' }
	users := &data.List{}
	for row := range rows(output, 7) {
		if len(row) > 7 && isCPUTime(row[6]) {
			row = slices.Delete(row, 2, 3)
		}
		users.Items = append(users.Items, data.MapOf(
			"idle", row[3], "jcpu", row[4], "login", row[2], "pcpu", row[5],
			"tty", row[1], "user", row[0], "what", strings.Join(row[6:], " "),
		))
	}
	return users
}
