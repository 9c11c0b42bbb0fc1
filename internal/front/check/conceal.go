package check

import (
	"slices"
	"strings"
	"unicode"
)

// compilerWords are those of the messages that the compiler of states writes.
const compilerWords = `Brine ID IDs No SLS a across after all an and are argument as at be belongs beyond bool but cannot check colon column
	conflicting contain contains dash declaration declarations declared dict dictionary did does dots each env environment environments
	exclude extend failed file files float for formed found function functions goes got grains has id in include indentation int is it item
	its key keys known lack lacks leave list listed long many map match matching mean minion missing mistyped multiple must name names needs
	neither no nodegroup defined nor not of option or other out put quotes read recursive regex relative render requisite same selects server
	shares short single sls space start state str string such target targets tell that the there this to too took top trailing tree type unique
	want was where whether which whitespace with write you`

// A vocabulary holds the words that a message about a rendered state may show: those that the state
// tree has anyway. A template may have made any other from a pillar.
type vocabulary map[string]bool

func isSeparator(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`'"(),;:?[]{}=`, r) }

func newVocabulary() vocabulary {
	v := vocabulary{}
	v.learn(compilerWords)
	return v
}

func (v vocabulary) learn(text string) {
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		v[word] = true
	}
}

func (v vocabulary) has(word string) bool { return v[word] }

// conceal puts a mark for each stretch of a message that has a word which is neither known nor in more.
func (v vocabulary) conceal(message, more string) string {
	own := vocabulary{}
	own.learn(more)
	stretches := strings.Split(message, " ")
	for i, stretch := range stretches {
		words := strings.FieldsFunc(lineNumber().ReplaceAllString(stretch, ".sls"), isSeparator)
		if (len(words) == 0 && stretch != "[]") || slices.ContainsFunc(words, func(word string) bool { return !v[word] && !own[word] }) {
			stretches[i] = "<computed>"
		}
	}
	return strings.Join(slices.Compact(stretches), " ")
}

var lineNumber = lazyPattern(`\.sls:\d+`)
