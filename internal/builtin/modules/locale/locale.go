// Package locale is Salt's locale module.
package locale

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "locale.list_avail", "List the locales that can be used.", listAvailable)
	fn.Add(r, "locale.avail", "Report whether a locale can be used.", avail)
	fn.Add(r, "locale.gen_locale", "Generate a locale.", generate)
	fn.Add(r, "locale.get_locale", "Return the system's LANG.", getLocale)
	fn.Add(r, "locale.set_locale", "Set the system's LANG.", setLocale)
}

// A Name is a locale such as de_DE.UTF-8@euro, perhaps followed by a space and its charmap.
type Name struct{ language, codeset, modifier, charmap string }

// Parse allows only characters that are safe in the files that shells read.
func Parse(text string) (n Name, err error) {
	rest, charmap, _ := strings.Cut(strings.TrimSpace(text), " ")
	n.charmap = strings.TrimSpace(charmap)
	rest, n.modifier, _ = strings.Cut(rest, "@")
	n.language, n.codeset, _ = strings.Cut(rest, ".")
	unsafe := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
	}
	if n.language == "" || n.language[0] == '-' || strings.ContainsFunc(n.language+n.codeset+n.modifier+n.charmap, unsafe) {
		return Name{}, fmt.Errorf("locale %q: want a name such as en_US.UTF-8", text)
	}
	return n, nil
}

// String leaves out the charmap.
func (n Name) String() string {
	return strings.TrimSuffix(strings.TrimSuffix(n.language+"."+n.codeset, ".")+"@"+n.modifier, "@")
}

// same follows the C library, to which en_US.UTF-8 is en_US.utf8.
func (n Name) same(other Name) bool {
	return strings.EqualFold(n.language, other.language) && n.modifier == other.modifier && sameCodeset(n.codeset, other.codeset)
}

func sameCodeset(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, "-", ""), strings.ReplaceAll(b, "-", ""))
}

func available(ctx context.Context) ([]string, error) {
	output, err := hosttool.Read(ctx, "locale", "-a")
	return strings.Fields(output), err
}

// Available reports whether programs can use the locale.
func (n Name) Available(ctx context.Context) (bool, error) {
	all, err := available(ctx)
	return slices.ContainsFunc(all, func(text string) bool {
		other, err := Parse(text)
		return err == nil && n.same(other)
	}), err
}

const (
	supportedFile = "/usr/share/i18n/SUPPORTED"
	generatedFile = "/etc/locale.gen"
)

// entry returns the locale as the C library's own list spells it, with its charmap.
func (n Name) entry() (Name, error) {
	supported, err := textfile.Text(supportedFile)
	for line := range strings.Lines(supported) {
		if listed, err := Parse(line); err == nil && n.same(listed) && (n.charmap == "" || sameCodeset(n.charmap, listed.charmap)) {
			return listed, nil
		}
	}
	if n.charmap = cmp.Or(n.charmap, n.codeset); sameCodeset(n.charmap, "UTF-8") {
		n.charmap = "UTF-8"
	}
	// The list has only the usual pairs. For any other, there must be a definition.
	if _, statErr := os.Stat("/usr/share/i18n/locales/" + n.definition()); statErr != nil || n.charmap == "" {
		return Name{}, cmp.Or(err, fmt.Errorf("locale %s is not in %s; is the package of locale sources installed?", n, supportedFile))
	}
	return n, nil
}

func (n Name) definition() string { return Name{language: n.language, modifier: n.modifier}.String() }

// Generate compiles the locale and, where there is a list of those to keep through upgrades, adds it.
func (n Name) Generate(ctx context.Context, env fn.Env) (hosttool.Output, error) {
	entry, err := n.entry()
	if err != nil {
		return hosttool.Output{}, err
	}
	command := hosttool.Command{Name: "locale-gen", Timeout: -1}
	switch _, missing := hosttool.Find(command.Name); {
	case missing != nil:
		command.Name, command.Args = "localedef", []string{"-i", entry.definition(), "-f", entry.charmap, entry.String()}
	case env.Grains().Value("os_family") == "Debian":
		command.Args = []string{"--keep-existing"} // Otherwise it compiles every other one again.
	}
	if command.Name == "locale-gen" {
		if err := textfile.Edit(ctx, generatedFile, entry.listIn); err != nil {
			return hosttool.Output{}, err
		}
	}
	out, err := command.Do(ctx)
	if made, _ := n.Available(ctx); !made { // The status does not tell: locale-gen hides errors, and localedef counts warnings.
		return out, cmp.Or(err, fmt.Errorf("%s did not make locale %s: %s", command.Name, n, cmp.Or(out.Stderr, out.Stdout)))
	}
	return out, nil
}

// listIn uncomments or adds the locale's line. The blank line after it makes the file the same as Salt's.
func (n Name) listIn(text string) string {
	wanted := []string{n.String(), n.charmap}
	lines := slices.Collect(strings.Lines(text))
	if slices.ContainsFunc(lines, func(line string) bool { return slices.Equal(strings.Fields(line), wanted) }) {
		return text
	}
	i := slices.IndexFunc(lines, func(line string) bool { return slices.Equal(strings.Fields(strings.TrimLeft(line, "# \t")), wanted) })
	if i < 0 {
		return textfile.AddLine(text, strings.Join(wanted, " ")+"\n")
	}
	lines[i] = strings.Join(wanted, " ") + "\n\n"
	return strings.Join(lines, "")
}

type localeArg struct {
	Locale string `arg:"locale,required" doc:"a locale, such as en_US.UTF-8"`
}

func listAvailable(ctx context.Context, _ fn.Env, _ struct{}) (data.Value, error) {
	all, err := available(ctx)
	return data.ListOf(all...), err
}

func avail(ctx context.Context, _ fn.Env, a localeArg) (data.Value, error) {
	n, err := Parse(a.Locale)
	if err != nil {
		return nil, err
	}
	return n.Available(ctx)
}

type generateArgs struct {
	localeArg
	Verbose bool `arg:"verbose,keyword" doc:"return the tool's output and status"`
}

func generate(ctx context.Context, env fn.Env, a generateArgs) (data.Value, error) {
	n, err := Parse(a.Locale)
	if err != nil {
		return nil, err
	}
	out, err := n.Generate(ctx, env)
	if a.Verbose && out.PID != 0 {
		return data.MapOf("pid", out.PID, "retcode", out.Code, "stdout", out.Stdout, "stderr", out.Stderr), nil
	}
	return hosttool.Verdict(env, err)
}
