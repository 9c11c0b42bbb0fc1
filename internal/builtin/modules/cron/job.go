package cron

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/textedit"
)

// A Job is a command and when it runs.
type Job struct {
	Times      [5]string // minute, hour, day of month, month and day of week
	Special    string    // such as @reboot, instead of Times
	Command    string
	Identifier string  // if empty, the job is known by its command
	Comment    *string // nil for none or, in a wanted job, for the one that is there
	Commented  bool
}

// fields describes Times. Random days end at the 28th, which every month has.
var fields = [5]struct {
	name        string
	least, most int
}{{"minute", 0, 59}, {"hour", 0, 23}, {"daymonth", 1, 28}, {"month", 1, 12}, {"dayweek", 0, 6}}

func (j *Job) readComments(lines []string) {
	var texts []string
	for _, line := range lines {
		if strings.TrimSpace(line) == "" {
			continue
		}
		text, identifier, marked := strings.Cut(strings.TrimLeft(textedit.Chomp(line), "# "), identifierMark)
		if marked {
			j.Identifier = strings.TrimSpace(strings.TrimPrefix(identifier, ":"))
		}
		texts = append(texts, strings.TrimRight(text, " \t"))
	}
	if texts != nil {
		j.Comment = new(strings.Join(texts, "\n"))
	}
}

func (j Job) comment() string {
	if j.Comment == nil {
		return ""
	}
	return *j.Comment
}

func (j Job) id() string { return cmp.Or(strings.TrimSpace(j.Identifier), noIdentifier) }

func (j Job) text() string {
	var text string
	if comment := strings.TrimRight(j.comment(), textedit.Space); comment != "" {
		text = " " + strings.ReplaceAll(comment, "\n", "\n# ")
	}
	if j.Identifier != "" {
		text += " " + identifierMark + ":" + j.Identifier
	}
	if text != "" {
		text = "#" + text + "\n"
	}
	if j.Commented {
		text += disabledMark
	}
	return text + cmp.Or(j.Special, strings.Join(j.Times[:], " ")) + " " + j.Command + "\n"
}

// entry returns the job as it would be read back.
func (j Job) entry() entry { return Parse(managedLine + "\n" + j.text()).entries[0] }

func (j Job) check() error {
	err := cmp.Or(textedit.CheckOneLine("the command", j.Command), textedit.CheckOneLine("identifier", j.Identifier))
	switch {
	case err != nil:
		return err
	case j.Command == "":
		return errors.New("the command must not be empty")
	case strings.ContainsAny(j.comment(), "\r\x00") || strings.Contains(j.comment(), identifierMark):
		return errors.New("comment must not hold a carriage return or " + identifierMark)
	case j.Special != "" && j.Special[0] != '@':
		return fmt.Errorf("special %q must start with @, as @daily does", j.Special)
	case j.Special != "":
		return textedit.CheckWord("special", j.Special, "=")
	}
	for i, value := range j.Times {
		err = cmp.Or(err, textedit.CheckWord(fields[i].name, value, "=#@"))
	}
	return err
}

// choose returns the value of field i. For "random" or a range such as "10:20" it keeps old if that fits.
func choose(i int, wanted, old string) (string, error) {
	wanted = strings.ToLower(wanted)
	least, most := fields[i].least, fields[i].most
	if from, to, isRange := strings.Cut(wanted, ":"); isRange {
		a, errA := strconv.ParseUint(from, 10, 8)
		b, errB := strconv.ParseUint(to, 10, 8)
		if errA != nil || errB != nil {
			return "", fmt.Errorf("%s %q: want a range such as 10:20", fields[i].name, wanted)
		}
		least, most = int(min(a, b)), int(max(a, b))
		if n, err := strconv.Atoi(old); err == nil && least <= n && n <= most {
			return old, nil
		}
	} else if wanted != "random" {
		return wanted, nil
	} else if old != "" && old != "*" {
		return old, nil
	}
	return strconv.Itoa(least + rand.IntN(most-least+1)), nil
}

// is reports whether an entry is the wanted job. One without an identifier is known by its command.
func (e entry) is(wanted Job) bool {
	if e.job.id() == noIdentifier {
		return e.kind >= timed && e.job.Command == wanted.Command
	}
	return e.job.id() == wanted.id()
}

// SetJob adds a job, or brings it up to date.
func (t *Tab) SetJob(wanted Job) (_ Outcome, err error) {
	wanted.Command = strings.TrimSpace(wanted.Command)
	if err := wanted.check(); err != nil {
		return "", err
	}
	at := slices.IndexFunc(t.entries, func(e entry) bool { return e.is(wanted) && e.job.id() == wanted.id() })
	if at < 0 {
		at = slices.IndexFunc(t.entries, func(e entry) bool { return e.is(wanted) })
	}
	var old Job
	if at >= 0 {
		old = t.entries[at].job
	}
	wanted.Comment = cmp.Or(wanted.Comment, old.Comment)
	for i, value := range wanted.Times {
		if wanted.Times[i], err = choose(i, value, old.Times[i]); err != nil {
			return "", err
		}
	}
	e := wanted.entry()
	switch {
	case at < 0:
		t.add(e)
		return New, nil
	case e.job.text() == old.text():
		return Present, nil
	}
	t.entries = slices.Delete(t.entries, at, at+1)
	t.add(e)
	return Updated, nil
}

// RemoveJob removes a job, if it has those of Times and Special that are not empty.
func (t *Tab) RemoveJob(unwanted Job) Outcome {
	unwanted.Command = strings.TrimSpace(unwanted.Command)
	return t.remove(func(e entry) bool {
		for i, value := range unwanted.Times {
			has := e.job.Times[i]
			if value != "" && value != has && (!strings.EqualFold(value, "random") || has == "*") {
				return false
			}
		}
		return e.is(unwanted) && cmp.Or(unwanted.Special, e.job.Special) == e.job.Special
	})
}
