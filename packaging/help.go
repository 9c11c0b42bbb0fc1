package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// addCompletions adds a program's script for each shell, to that shell's folder.
func addCompletions(files tree, program *cobra.Command, bashDir, zshDir, fishDir string) error {
	var bash, zsh, fish bytes.Buffer
	err := errors.Join(program.GenBashCompletionV2(&bash, true), program.GenZshCompletion(&zsh), program.GenFishCompletion(&fish, true))
	files[bashDir+program.Name()] = plain(bash.Bytes())
	files[zshDir+"_"+program.Name()] = plain(zsh.Bytes())
	files[fishDir+program.Name()+".fish"] = plain(fish.Bytes())
	return err
}

// addManPages adds the pages of a command and its subcommands.
func (r *release) addManPages(files tree, folder string, command *cobra.Command) {
	files[folder+pageName(command)+".1.gz"] = plain(gzipped(r.manPage(command)))
	for _, sub := range command.Commands() {
		r.addManPages(files, folder, sub)
	}
}

func pageName(command *cobra.Command) string {
	return strings.ReplaceAll(command.CommandPath(), " ", "-")
}

func gzipped(content []byte) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // The level is valid, and a buffer takes every write.
	_, _ = w.Write(content)
	_ = w.Close()
	return packed.Bytes()
}

// manPage does not use cobra's generator, which reads help as Markdown, and so drops the stars of globs.
func (r *release) manPage(command *cobra.Command) []byte {
	page := &bytes.Buffer{}
	fmt.Fprintf(page, ".TH %s 1 %s \"Brine %s\" \"Brine Manual\"\n", strings.ToUpper(pageName(command)), r.date.Format("2006-01-02"), r.version)
	fmt.Fprintf(page, ".SH NAME\n%s \\- %s\n", roff(pageName(command)), roff(command.Short))
	fmt.Fprintf(page, ".SH SYNOPSIS\n%s\n.SH DESCRIPTION\n", roff(command.UseLine()))
	for i, paragraph := range strings.Split(cmp.Or(command.Long, command.Short+"."), "\n\n") {
		if i > 0 {
			page.WriteString(".PP\n")
		}
		page.WriteString(roffBlock(paragraph))
	}
	if command.HasSubCommands() {
		page.WriteString(".SH COMMANDS\n")
		for _, sub := range command.Commands() {
			fmt.Fprintf(page, ".TP\n\\fB%s\\fR(1)\n%s\n", roff(pageName(sub)), roff(sub.Short))
		}
	}
	page.WriteString(".SH OPTIONS\n")
	command.Flags().VisitAll(func(flag *pflag.Flag) { page.WriteString(roffFlag(flag)) })
	if command.Example != "" {
		page.WriteString(".SH EXAMPLES\n" + roffBlock(command.Example))
	}
	page.WriteString(".SH SEE ALSO\n")
	if command.CommandPath() != "brine" {
		page.WriteString("\\fBbrine\\fR(1).\n")
	}
	page.WriteString("The manual starts at \\fI/usr/share/doc/brine/README.md\\fR.\n")
	return page.Bytes()
}

func roffFlag(flag *pflag.Flag) string {
	if flag.Hidden {
		return ""
	}
	value, usage := pflag.UnquoteUsage(flag)
	names := `\fB` + roff("--"+flag.Name) + `\fR`
	if flag.Shorthand != "" {
		names = `\fB` + roff("-"+flag.Shorthand) + `\fR, ` + names
	}
	if value != "" {
		names += ` \fI` + roff(value) + `\fR`
	}
	if !slices.Contains([]string{"", "0", "false", "[]"}, flag.DefValue) {
		usage += " (default " + flag.DefValue + ")"
	}
	return ".TP\n" + names + "\n" + roff(usage) + "\n"
}

// roffBlock keeps the lines of an indented paragraph.
func roffBlock(paragraph string) string {
	if strings.HasPrefix(paragraph, " ") {
		return ".nf\n" + roff(paragraph) + "\n.fi\n"
	}
	return roff(paragraph) + "\n"
}

// roff keeps text from being read as requests, and keeps what is typed in ASCII, so that it can be copied.
func roff(text string) string {
	return strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "\n.", "\n\\&.").Replace("\n" + text)[1:]
}
