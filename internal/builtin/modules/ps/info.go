package ps

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/account"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/textedit"
)

const (
	ticksPerSecond = 100 // in /proc, whatever the kernel's own rate
	maxShortName   = 15
)

// Places in a process's stat file, after its name.
const state, parent, userTime, nice, threads, started = 0, 1, 11, 16, 17, 19

// A proc is one process, as /proc showed it.
type proc struct {
	dir, short  string
	stat, words []string
}

func text(path string) string {
	content, _ := os.ReadFile(path) // A process may end at any moment.
	return string(content)
}

func read(pid int) (p proc, exists bool) {
	p.dir = "/proc/" + strconv.Itoa(pid) + "/"
	stat := text(p.dir + "stat")
	first, last := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	if first < 0 || last < first {
		return p, false
	}
	p.short, p.stat = stat[first+1:last], strings.Fields(stat[last+1:])
	if line := strings.TrimRight(text(p.dir+"cmdline"), "\x00"); line != "" {
		for word := range strings.SplitSeq(line, "\x00") {
			p.words = append(p.words, textedit.Legible(word))
		}
	}
	return p, len(p.stat) > started
}

// name completes one that the kernel has cut short.
func (p proc) name() string {
	if len(p.short) >= maxShortName && len(p.words) > 0 && strings.HasPrefix(filepath.Base(p.words[0]), p.short) {
		return filepath.Base(p.words[0])
	}
	return textedit.Legible(p.short)
}

func number(word string) int {
	n, _ := strconv.Atoi(word)
	return n
}

// numbersAfter returns the first count numbers on the line of a file that starts with label.
func numbersAfter(path, label string, count int) []int {
	numbers := make([]int, count)
	for line := range strings.Lines(text(path)) {
		if rest, found := strings.CutPrefix(line, label); found {
			words := strings.Fields(rest)
			for i := range min(count, len(words)) {
				numbers[i] = number(words[i])
			}
			break
		}
	}
	return numbers
}

func (p proc) user() string {
	uid := numbersAfter(p.dir+"status", "Uid:", 1)[0]
	accounts, _ := account.Load("") // Without them, the number stands for the name.
	user, _ := accounts.UserByID(uint32(uid))
	return cmp.Or(user.Name, strconv.Itoa(uid))
}

func (p proc) seconds(place int) float64 { return float64(number(p.stat[place])) / ticksPerSecond }

func (p proc) link(name string) data.Value {
	target, err := os.Readlink(p.dir + name)
	if err != nil {
		return nil
	}
	return textedit.Legible(target)
}

// describe uses psutil's names. It leaves out the environment, which holds secrets.
func (p proc) describe(pid int) *data.Map {
	pages, memory := numbersAfter(p.dir+"statm", "", 7), &data.List{}
	for _, i := range []int{1, 0, 2, 3, 4, 5, 6} { // rss, vms, shared, text, lib, data, dirty
		memory.Items = append(memory.Items, pages[i]*os.Getpagesize())
	}
	totalMemory := max(1, numbersAfter("/proc/meminfo", "MemTotal:", 1)[0]<<10)
	var descriptors data.Value
	if open, err := os.ReadDir(p.dir + "fd"); err == nil {
		descriptors = len(open)
	}
	states := map[string]string{
		"R": "running", "S": "sleeping", "D": "disk-sleep", "T": "stopped", "t": "tracing-stop", "Z": "zombie", "X": "dead", "I": "idle", "P": "parked",
	}
	return data.MapOf(
		"cmdline", data.ListOf(p.words...),
		"cpu_times", data.ListOf(p.seconds(userTime), p.seconds(userTime+1), p.seconds(userTime+2), p.seconds(userTime+3)),
		"create_time", float64(numbersAfter("/proc/stat", "btime", 1)[0])+p.seconds(started),
		"cwd", p.link("cwd"),
		"exe", p.link("exe"),
		"gids", data.ListOf(numbersAfter(p.dir+"status", "Gid:", 3)...),
		"memory_info", memory,
		"memory_percent", 100*float64(pages[1]*os.Getpagesize())/float64(totalMemory),
		"name", p.name(),
		"nice", number(p.stat[nice]),
		"num_fds", descriptors,
		"num_threads", number(p.stat[threads]),
		"pid", pid,
		"ppid", number(p.stat[parent]),
		"status", cmp.Or(states[p.stat[state]], "?"),
		"uids", data.ListOf(numbersAfter(p.dir+"status", "Uid:", 3)...),
		"username", p.user(),
	)
}

type infoArgs struct {
	PID   int      `arg:"pid,required" doc:"the id of the process"`
	Attrs []string `arg:"attrs" doc:"the keys to return; all if none is given"`
}

func procInfo(_ context.Context, _ fn.Env, a infoArgs) (data.Value, error) {
	p, exists := read(a.PID)
	if !exists {
		return nil, fmt.Errorf("there is no process %d", a.PID)
	}
	all, chosen := p.describe(a.PID), &data.Map{}
	if len(a.Attrs) == 0 {
		return all, nil
	}
	for _, name := range a.Attrs {
		value, known := all.GetText(name)
		if !known {
			return nil, fmt.Errorf("attrs: got %q, want some of %s", name, data.Repr(data.ListOf(all.Keys()...)))
		}
		chosen.Set(name, value)
	}
	return chosen, nil
}
