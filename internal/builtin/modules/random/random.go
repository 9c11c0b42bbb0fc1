// Package random is Salt's random module. A seed gives the same numbers as it does in Salt.
package random

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/digest"
	"github.com/brine-fleet/brine/internal/lang/pyrandom"
)

// maxLength bounds random.get_str.
const maxLength = 1 << 20

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "random.get_str", "Return random text that is fit for a password.", getString)
	fn.Add(r, "random.hash", "Return the hash of some text, in hexadecimal.", hash)
	fn.Add(r, "random.rand_int", "Return a whole number from start to end, both included.", randInt)
	fn.Add(r, "random.seed", "Return a number below range that is always the same for this minion.", seed)
	fn.Add(r, "random.sample", "Return some different members of a list.", sample)
	fn.Add(r, "random.shuffle", "Return the members of a list in a random order.", shuffle)
}

type stringArgs struct {
	Length      int    `arg:"length" default:"20" doc:"how many characters"`
	Chars       string `arg:"chars" doc:"the characters to draw from, in place of the classes below"`
	Lowercase   bool   `arg:"lowercase" default:"true" doc:"draw from a to z"`
	Uppercase   bool   `arg:"uppercase" default:"true" doc:"draw from A to Z"`
	Digits      bool   `arg:"digits" default:"true" doc:"draw from 0 to 9"`
	Punctuation bool   `arg:"punctuation" default:"true" doc:"draw from ASCII's punctuation"`
	Whitespace  bool   `arg:"whitespace" doc:"draw from ASCII's white space"`
	Printable   bool   `arg:"printable" doc:"draw from all five classes, whatever else is given"`
}

// alphabet holds each character once, so that all are equally likely.
func (a stringArgs) alphabet() []rune {
	var alphabet []rune
	if a.Chars != "" && !a.Printable {
		alphabet = []rune(a.Chars)
	} else {
		for class, wanted := range map[string]bool{
			"abcdefghijklmnopqrstuvwxyz":         a.Lowercase,
			"ABCDEFGHIJKLMNOPQRSTUVWXYZ":         a.Uppercase,
			"0123456789":                         a.Digits,
			"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~": a.Punctuation,
			"\t\n\v\f \r":                        a.Whitespace,
		} {
			if wanted || a.Printable {
				alphabet = append(alphabet, []rune(class)...)
			}
		}
	}
	slices.Sort(alphabet)
	return slices.Compact(alphabet)
}

func getString(_ context.Context, _ fn.Env, a stringArgs) (data.Value, error) {
	alphabet := a.alphabet()
	if len(alphabet) == 0 {
		return nil, errors.New("there are no characters to draw from: give chars, or allow a class")
	}
	if a.Length > maxLength {
		return nil, fmt.Errorf("length %d: want at most %d", a.Length, maxLength)
	}
	return Text(alphabet, a.Length), nil
}

// Text draws a secret from an alphabet, which must not be empty.
func Text(alphabet []rune, length int) string {
	var text strings.Builder
	size := big.NewInt(int64(len(alphabet)))
	for range length {
		i, _ := rand.Int(rand.Reader, size) // The system's random source does not fail.
		text.WriteRune(alphabet[i.Int64()])
	}
	return text.String()
}

type hashArgs struct {
	Value     string `arg:"value,required" doc:"the text"`
	Algorithm string `arg:"algorithm" default:"sha512" doc:"the kind of hash, such as md5 or sha256"`
}

func hash(_ context.Context, _ fn.Env, a hashArgs) (data.Value, error) {
	sum, err := digest.Hex(a.Algorithm, []byte(a.Value))
	if err != nil {
		return nil, err
	}
	return sum, nil
}

type intArgs struct {
	Start int        `arg:"start" default:"1" doc:"the least"`
	End   int        `arg:"end" default:"10" doc:"the greatest"`
	Seed  data.Value `arg:"seed" doc:"text or a number that fixes the result"`
}

func randInt(_ context.Context, _ fn.Env, a intArgs) (data.Value, error) {
	count := a.End - a.Start + 1
	if a.End < a.Start || count <= 0 {
		return nil, fmt.Errorf("the range from %d to %d is empty, or too wide", a.Start, a.End)
	}
	source, err := pyrandom.New(a.Seed)
	if err != nil {
		return nil, err
	}
	return a.Start + source.Below(count), nil
}

type seedArgs struct {
	Range int        `arg:"range" default:"10" doc:"how many numbers there are to draw from, starting at 0"`
	Hash  data.Value `arg:"hash" doc:"the seed; by default the minion's id"`
}

func seed(ctx context.Context, env fn.Env, a seedArgs) (data.Value, error) {
	if a.Hash == nil {
		a.Hash = env.Grains().Value("id")
	}
	return randInt(ctx, env, intArgs{0, a.Range - 1, a.Hash})
}

type valueArg struct {
	Value data.Value `arg:"value,required" doc:"a list, or text"`
}

type seedArg struct {
	Seed *string `arg:"seed" doc:"text that fixes the result"`
}

type sampleArgs struct {
	valueArg
	Size int `arg:"size,required" doc:"how many to take"`
	seedArg
}

func sample(_ context.Context, _ fn.Env, a sampleArgs) (data.Value, error) {
	members, err := a.members()
	if err != nil {
		return nil, err
	}
	return a.draw(members, a.Size)
}

type shuffleArgs struct {
	valueArg
	seedArg
}

func shuffle(_ context.Context, _ fn.Env, a shuffleArgs) (data.Value, error) {
	members, err := a.members()
	if err != nil {
		return nil, err
	}
	return a.draw(members, len(members))
}

func (a valueArg) members() ([]data.Value, error) {
	if text, ok := a.Value.(string); ok {
		return data.ListOf(strings.Split(text, "")...).Items, nil
	}
	if items, ok := data.Items(a.Value); ok {
		return items, nil
	}
	return nil, fmt.Errorf(`argument "value": got %s, want a list`, data.TypeName(a.Value))
}

func (a seedArg) draw(members []data.Value, size int) (data.Value, error) {
	var seed data.Value
	if a.Seed != nil { // Here Salt seeds with the hash of what it is given.
		seed, _ = digest.Hex("sha512", []byte(*a.Seed))
	}
	source, err := pyrandom.New(seed)
	if err != nil {
		return nil, err
	}
	drawn, err := source.Sample(members, size)
	if err != nil {
		return nil, err
	}
	return &data.List{Items: drawn}, nil
}
