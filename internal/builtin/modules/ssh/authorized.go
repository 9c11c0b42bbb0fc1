package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/filesource"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/charset"
	"github.com/brine-fleet/brine/internal/lang/textedit"
)

// A Key is a line of an authorized_keys file.
type Key struct {
	Options string // parted by commas
	Type    string
	Data    string // in base64
	Comment string
}

// ErrInvalidKey reports a key that is not base64.
var ErrInvalidKey = errors.New("Invalid public ssh key, most likely has spaces or invalid syntax") //nolint:staticcheck // Salt's words.

// cutUnquoted cuts text at the first of chars that is outside double quotes.
func cutUnquoted(text, chars string) (before, after string) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], `\"`):
			i++
		case text[i] == '"':
			quoted = !quoted
		case !quoted && strings.IndexByte(chars, text[i]) >= 0:
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}

func cutField(text string) (field, rest string) {
	field, rest = cutUnquoted(text, " \t")
	return field, strings.TrimLeft(rest, " \t")
}

// ParseKey reads a line with a type and a key, and perhaps options and a comment.
func ParseKey(line string) (k Key, ok bool) {
	line = strings.TrimSpace(line)
	if k.Type, line = cutField(line); !isKeyType(k.Type) {
		k.Options = k.Type
		k.Type, line = cutField(line)
	}
	k.Data, k.Comment = cutField(line)
	return k, isKeyType(k.Type) && k.Data != "" && !strings.HasPrefix(k.Options, "#")
}

// Named returns k with what a state's name gives: a whole line, or a key and perhaps a comment.
func (k Key) Named(name string) Key {
	given, isLine := ParseKey(name)
	if !isLine {
		given = Key{}
		given.Data, given.Comment = cutField(strings.TrimSpace(name))
	}
	return Key{cmp.Or(given.Options, k.Options), cmp.Or(given.Type, k.Type), given.Data, cmp.Or(given.Comment, k.Comment)}
}

func (k Key) line() string {
	return strings.TrimPrefix(k.Options+" "+k.Type+" "+k.Data+" "+k.Comment, " ")
}

// checked returns the key as it is written, if that is one line that sshd would read as meant.
func (k Key) checked() (_ Key, err error) {
	if k.Type, err = keyType(k.Type); err != nil {
		return k, err
	}
	if _, ok := decodeKey(k.Data); !ok {
		return k, ErrInvalidKey
	}
	k.Comment = strings.TrimSpace(k.Comment)
	if err := cmp.Or(textedit.CheckOneLine("comment", k.Comment), textedit.CheckOneLine("options", k.Options)); err != nil {
		return k, err
	}
	if again, ok := ParseKey(k.line()); !ok || again != k {
		return k, errors.New("options must have spaces only inside double quotes, and close each quote")
	}
	return k, nil
}

func (k Key) same(other Key) bool {
	k.Comment, other.Comment = strings.Join(strings.Fields(k.Comment), " "), strings.Join(strings.Fields(other.Comment), " ")
	return k == other
}

func parseKeys(lines []string) (keys []Key) {
	for _, line := range lines {
		if k, ok := ParseKey(line); ok {
			keys = append(keys, k)
		}
	}
	return keys
}

// ReadKeys returns the keys in a source, which must have some. Those without options of their own get options.
func ReadKeys(ctx context.Context, env fn.Env, url, saltenv, options string) ([]Key, error) {
	source := filesource.Source{URL: url, Saltenv: saltenv, ETag: true} // A cached copy may hold a key that has been withdrawn.
	content, err := source.Read(ctx, env)
	if err != nil {
		return nil, err
	}
	keys := parseKeys(textedit.Lines(string(charset.Clean(content))))
	if len(keys) == 0 {
		return nil, fmt.Errorf("no keys detected in %s: is the file properly formatted?", source)
	}
	for i := range keys {
		keys[i].Options = cmp.Or(keys[i].Options, options)
	}
	return keys, nil
}

// Authorized is a user's authorized keys.
type Authorized struct {
	keyFile
	places map[string][]int // the lines of each key
}

// OpenAuthorized reads them from config, which may hold sshd's %u and %h. A user who is not there has none.
func OpenAuthorized(user, config string) (*Authorized, error) {
	if user == "" {
		return nil, errors.New("user must not be empty")
	}
	file, err := openKeyFile(user, func(account *process.Account) (string, error) {
		if strings.Contains(strings.NewReplacer("%%", "", "%u", "", "%h", "").Replace(config), "%") {
			return "", fmt.Errorf("config %q: only %%u, %%h and %%%% can be used", config)
		}
		return strings.NewReplacer("%%", "%", "%u", account.Name, "%h", account.Home).Replace(config), nil
	})
	a := &Authorized{file, map[string][]int{}}
	for i, line := range a.lines {
		if k, ok := ParseKey(line); ok {
			a.places[k.Data] = append(a.places[k.Data], i)
		}
	}
	return a, err
}

// Keys returns the keys, in order.
func (a *Authorized) Keys() []Key { return parseKeys(a.lines) }

// A Need is what it takes to have a key as it is wanted.
type Need int

// The needs, from least to most as Salt ranks them.
const (
	Exists Need = iota
	Add
	Update
)

func (n Need) String() string { return [...]string{"exists", "add", "update"}[n] }

// Set adds a key, or corrects each line that has it, since sshd heeds the first that fits.
func (a *Authorized) Set(wanted Key) (need Need, err error) {
	if wanted, err = wanted.checked(); err != nil {
		return need, err
	}
	places := a.places[wanted.Data]
	if places == nil {
		a.places[wanted.Data] = []int{len(a.lines)}
		a.add(wanted.line())
		return Add, nil
	}
	for _, i := range places {
		if k, _ := ParseKey(a.lines[i]); !k.same(wanted) {
			a.lines[i], need = wanted.line()+cmp.Or(textedit.Ending(a.lines[i]), "\n"), Update
		}
	}
	return need, nil
}

// SetAll sets several keys, and returns the greatest need. Of two lines for one key, the last counts.
func (a *Authorized) SetAll(keys []Key) (most Need, err error) {
	last := map[string]Key{}
	for _, k := range keys {
		last[k.Data] = k
	}
	for _, k := range keys {
		need, err := a.Set(last[k.Data])
		if err != nil {
			return most, err
		}
		most = max(most, need)
	}
	return most, nil
}

// Remove removes keys, whatever their types and options, and reports whether any was there.
func (a *Authorized) Remove(keys ...Key) (removed bool) {
	for _, k := range keys {
		for _, i := range a.places[k.Data] {
			a.lines[i], removed = "", true
		}
		delete(a.places, k.Data)
	}
	return removed
}
