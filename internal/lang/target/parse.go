package target

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
	"github.com/brine-fleet/brine/internal/lang/regex"
	"github.com/brine-fleet/brine/internal/lang/spelling"
)

// Limits on a target. All but maxLength count its nodegroups too.
const (
	maxLength     = 32 << 20 // bytes; room for 100,000 ids of the greatest length
	maxPatterns   = 1 << 20  // bytes of globs and regexes, counted again for each cut
	maxTokens     = 200_000  // terms, operators and parentheses
	maxNesting    = 1000     // parentheses, negations and nodegroups
	maxDelimiters = 100      // in one term

	tooBigHint = "to name many minions, use a list (-L or L@); otherwise split the target"
)

// A parser builds one Target.
type parser struct {
	target      *Target
	nodegroups  *data.Map
	pillarExact bool // I@ and J@ compare by equality
	budget      *regexBudget

	groups     map[string]*node // those parsed so far
	openGroups []string         // those being parsed, outermost first

	depth, tokens, patternBytes int
}

// Parse checks a target and prepares it for matching. Every error is a *SyntaxError.
func Parse(spec Spec, nodegroups *data.Map) (*Target, error) {
	t := &Target{isList: spec.Type == "list"}
	p := &parser{
		target:      t,
		nodegroups:  nodegroups,
		pillarExact: spec.Type == "compound_pillar_exact",
		budget:      &regexBudget{},
		groups:      map[string]*node{},
	}
	root, err := p.spec(spec)
	if err != nil {
		err.Column = column(spec.Expr, err.offset)
		return nil, err
	}
	t.root, t.groups = root, len(p.groups)
	if root.bounded {
		t.candidates = newIDList(root.candidates(nil, make([]bool, t.groups)))
	}
	return t, nil
}

func (p *parser) spec(spec Spec) (*node, *SyntaxError) {
	w := word{text: spec.Expr}
	switch {
	case len(w.text) > maxLength:
		return nil, w.fault("split it into several targets", "the target is longer than %d MiB", maxLength>>20)
	case strings.TrimFunc(w.text, data.IsSpace) == "":
		return nil, w.fault("write '*' for every minion", "the target is empty")
	case spec.Type == "compound" || p.pillarExact:
		return p.compound(splitWords(w))
	}
	return p.term(spec.typeName(), w.text, w, cmp.Or(spec.Delimiter, ":"))
}

// term parses w as a target of any type but compound. text is how an explanation shows it.
func (p *parser) term(kind, text string, w word, delimiter string) (*node, *SyntaxError) {
	var t term
	var err *SyntaxError
	switch kind {
	case "nodegroup":
		return p.nodegroup(w)
	case "list":
		t = splitIDs(w.text)
	case "glob":
		t, err = p.idGlob(w)
	case "pcre":
		t, err = p.idRegex(w)
	case "ipcidr":
		p.target.hasGrainPattern = true
		p.target.noteGrain("ipv4")
		t, err = parseNetwork(w)
	case "grain", "grain_pcre", "pillar", "pillar_pcre", "pillar_exact":
		t, err = p.lookup(kind, w, delimiter)
	default:
		hint := "the types are " + strings.Join(Types(), ", ")
		if nearest := spelling.Nearest(kind, Types()); nearest != "" {
			hint = fmt.Sprintf("did you mean %q?", nearest)
		}
		err = w.fault(hint, "%s is not a target type", quoted(kind))
	}
	if err != nil {
		return nil, err
	}
	return newTerm(text, t), nil
}

// spend accounts for a pattern that is about to be compiled.
func (p *parser) spend(w word) *SyntaxError {
	if p.patternBytes += len(w.text); p.patternBytes > maxPatterns {
		return w.fault(tooBigHint, "the target has more than %d MiB of patterns", maxPatterns>>20)
	}
	return nil
}

// nested runs parse one level further down.
func (p *parser) nested(w word, parse func() (*node, *SyntaxError)) (*node, *SyntaxError) {
	if p.depth == maxNesting {
		return nil, w.fault("use fewer levels of parentheses, negations and nodegroups", "nested more than %d deep", maxNesting)
	}
	p.depth++
	defer func() { p.depth-- }()
	return parse()
}

func (p *parser) idGlob(w word) (term, *SyntaxError) {
	if !strings.ContainsAny(w.text, "*?[") {
		return idList{w.text}, nil
	}
	if err := p.spend(w); err != nil {
		return nil, err
	}
	return &idGlob{glob.Compile(w.text)}, nil
}

func (p *parser) idRegex(w word) (term, *SyntaxError) {
	if err := p.spend(w); err != nil {
		return nil, err
	}
	re, err := p.budget.compile(w.text, 0)
	if err != nil {
		return nil, regexFault(w, err)
	}
	return idRegex{re}, nil
}

func regexFault(w word, err error) *SyntaxError {
	hint := `the syntax is Python's; put \ before a special character to match it as it is`
	if strings.HasPrefix(w.text, "*") {
		hint = `this is a regex, not a glob: write ".*" for any text`
	}
	problem := err.Error()
	if malformed, ok := errors.AsType[*regex.Error](err); ok {
		w, problem = w.from(malformed.Offset), malformed.Problem
	}
	return w.fault(hint, "invalid regular expression: %s", shorten(problem))
}

func (p *parser) lookup(kind string, w word, delimiter string) (term, *SyntaxError) {
	if strings.Count(w.text, delimiter) > maxDelimiters || strings.Count(w.text, ":") > maxDelimiters {
		return nil, w.fault(tooBigHint, "the term has more than %d delimiters", maxDelimiters)
	}
	keys := strings.Split(w.text, delimiter)
	if len(keys) == 1 {
		return nil, w.end().fault(delimiterHint(w.text, delimiter),
			"%s has no %s between key and value", quoted(w.text), quoted(delimiter))
	}
	l := &lookup{pillar: strings.HasPrefix(kind, "pillar"), delimiter: delimiter}
	if l.pillar {
		p.target.readsPillar = true
	} else {
		p.target.noteGrain(keys[0])
	}
	if l.pillar && p.pillarExact {
		kind = "pillar_exact"
	}

	c := tailCompiler{parser: p, kind: kind, tails: map[int]*pattern{}}
	if keys[0] == "*" {
		l.whole = c.tail(w)
	}
	usable := false
	for _, key := range keys[:len(keys)-1] {
		w = w.from(len(key) + len(delimiter))
		tail := c.tail(w)
		usable = usable || tail.glob != nil || tail.regex != nil
		l.cuts = append(l.cuts, cut{key, tail})
	}
	if c.tooBig != nil {
		return nil, c.tooBig
	}
	if !usable {
		_, err := regex.Compile(w.text, regex.IgnoreCase)
		return nil, regexFault(w, err)
	}
	return l, nil
}

func delimiterHint(text, delimiter string) string {
	for _, typed := range []string{"==", "=", ":"} {
		if key, value, found := strings.Cut(text, typed); found {
			return "did you mean " + quoted(key+delimiter+value) + "?"
		}
	}
	return "give a value after the key, as in " + quoted(text+delimiter+"value")
}

// A tailCompiler compiles each tail of one lookup's text once.
type tailCompiler struct {
	*parser
	kind   string
	tails  map[int]*pattern // by offset
	tooBig *SyntaxError
}

func (c *tailCompiler) tail(w word) *pattern {
	if compiled := c.tails[w.offset]; compiled != nil {
		return compiled
	}
	tail := &pattern{text: w.text}
	c.tails[w.offset] = tail
	if c.tooBig = cmp.Or(c.tooBig, c.spend(w)); c.tooBig != nil {
		return tail
	}
	switch c.kind {
	case "pillar_exact":
		tail.glob = new(glob.CompileFold(glob.Escape(w.text)))
	case "grain", "pillar":
		tail.glob = new(glob.CompileFold(w.text))
	default:
		tail.regex, _ = c.budget.compile(w.text, regex.IgnoreCase) // Another cut may be the intended one.
	}
	if c.kind == "pillar_pcre" || c.kind == "pillar" && tail.glob.HasWildcard() {
		c.target.hasPillarPattern = true
	} else if c.kind == "grain_pcre" || c.kind == "grain" && tail.glob.HasWildcard() {
		c.target.hasGrainPattern = true
	}
	if key, _, found := strings.Cut(w.text, ":"); found {
		tail.key, tail.rest = key, c.tail(w.from(len(key)+1))
	}
	return tail
}
