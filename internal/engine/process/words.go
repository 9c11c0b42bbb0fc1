package process

import (
	"errors"
	"strings"
)

// SplitWords is Python's shlex.split. Go's shlex packages differ where it matters: they drop
// words that start with #, and backslashes between double quotes.
func SplitWords(line string) ([]string, error) {
	var (
		words  []string
		word   []byte
		inWord bool // true also for the empty word ''
		quote  byte
	)
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && quote != '\'':
			if i++; i == len(line) {
				return nil, errors.New("the command ends with a backslash")
			}
			if quote == '"' && line[i] != '"' && line[i] != '\\' {
				word = append(word, c)
			}
			word, inWord = append(word, line[i]), true
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, inWord = c, true
		case quote != 0 || strings.IndexByte(" \t\r\n", c) < 0:
			word, inWord = append(word, c), true
		case inWord:
			words, word, inWord = append(words, string(word)), word[:0], false
		}
	}
	if quote != 0 {
		return nil, errors.New("the command has no closing quotation mark")
	}
	if inWord {
		words = append(words, string(word))
	}
	return words, nil
}

// QuoteWord is Python's shlex.quote.
func QuoteWord(word string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-"
	if word != "" && strings.Trim(word, safe) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
}
