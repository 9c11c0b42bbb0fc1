package archivestate

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/process"
)

// tarOptions are what the argument options says for a tar file.
type tarOptions struct {
	strip    int
	noOwners bool
	program  []string // the arguments of tar, if there is an option that only it knows
}

func parseTarOptions(text string) (o tarOptions, err error) {
	words, err := process.SplitWords(text)
	if err != nil {
		return o, fmt.Errorf("options: %w", err)
	}
	args, native := []string{"xv"}, true
	for i := 0; i < len(words); i++ {
		word := words[i]
		name, value, hasValue := strings.Cut(word, "=")
		switch isLetters := !strings.HasPrefix(word, "--") && (i == 0 || strings.HasPrefix(word, "-")); {
		case abbreviates(name, "--ab", "--absolute-names"), isLetters && strings.Contains(word, "P"):
			return o, errors.New("options: --absolute-names would let members land outside the destination")
		case abbreviates(name, "--str", "--strip-components"):
			if !hasValue && i+1 < len(words) {
				i++
				value = words[i]
			}
			if o.strip, err = strconv.Atoi(value); err != nil || o.strip < 0 {
				return o, fmt.Errorf("options: %s wants a number", name)
			}
			word = "--strip-components=" + value
		case word == "--no-same-owner":
			o.noOwners = true
		case isLetters && strings.Trim(word, "-xvfazjJpo") == "":
			o.noOwners = o.noOwners || strings.Contains(word, "o")
		case !slices.Contains(impliedOptions, word):
			native = false
		}
		if i == 0 && !strings.HasPrefix(word, "-") {
			args[0] += strings.NewReplacer("x", "", "f", "", "v", "").Replace(word)
		} else if word != "-v" && word != "v" && word != "--verbose" {
			args = append(args, word)
		}
	}
	if !native {
		o.program = args
	}
	return o, nil
}

// abbreviates reports whether tar would take name for a long option.
func abbreviates(name, shortest, option string) bool {
	return strings.HasPrefix(name, shortest) && strings.HasPrefix(option, name)
}

// impliedOptions ask for what is done anyway.
var impliedOptions = []string{
	"--verbose", "--extract", "--gzip", "--gunzip", "--bzip2", "--xz", "--lzma", "--zstd", "--auto-compress",
	"--same-owner", "--same-permissions", "--preserve-permissions", "--overwrite",
}
