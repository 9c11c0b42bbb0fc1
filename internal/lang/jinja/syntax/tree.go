package syntax

// A Node is an expression or a statement. A part that was left out is nil.
type Node interface {
	// Line returns the line on which the node starts, from 1.
	Line() int

	// Children returns the nodes directly inside, in Jinja's order. Some may be nil.
	Children() []Node
}

type at int

func (a at) Line() int { return int(a) }

func (at) Children() []Node { return nil }

// Expressions.
type (
	// Const is None, a bool, an int, a *big.Int, a float64 or a string.
	Const struct {
		at
		Value any
	}

	// Name is a variable. Store marks the target of an assignment, and a parameter.
	Name struct {
		at
		Name  string
		Store bool
	}

	// Collection is a tuple, a list, or a dict's keys and values in turn.
	Collection struct {
		at
		Bracket byte // ( [ or {
		Items   []Node
	}

	// Operation is a prefix operator with one operand, ~ with two or more, or another with two.
	Operation struct {
		at
		Op       string
		Operands []Node
	}

	// Compare is a chain of comparisons, with an operator between each operand and the next.
	Compare struct {
		at
		Ops      []string // == != < <= > >= in, or "not in"
		Operands []Node
	}

	// Conditional is "Then if Test else Else".
	Conditional struct {
		at
		Test, Then, Else Node
	}

	// Attr is Object.Name.
	Attr struct {
		at
		Object Node
		Name   string
	}

	// Item is Object[Key].
	Item struct {
		at
		Object, Key Node
	}

	// Slice is Object[Start:Stop:Step].
	Slice struct {
		at
		Object, Start, Stop, Step Node
	}

	// Call is Callee(Args).
	Call struct {
		at
		Callee Node
		Args   Args
	}

	// Apply is "Subject|Name(Args)" or "Subject is Name(Args)". With no Subject it filters a block's text.
	Apply struct {
		at
		Subject Node
		Name    string
		IsTest  bool
		Args    Args
	}
)

// Args are the arguments of a call, filter or test.
type Args struct {
	Pos            []Node
	Names          []string
	Named          []Node
	Star, StarStar Node
}

// Statements.
type (
	// Text is what lies between tags.
	Text struct {
		at
		Text string
	}

	// Print is {{ Value }}.
	Print struct {
		at
		Value Node
	}

	// Do evaluates Value for its effects.
	Do struct {
		at
		Value Node
	}

	// If runs the body of the first branch whose test holds.
	If struct {
		at
		Branches []Branch
	}

	// For is a loop over the members of Source that pass Test.
	For struct {
		at
		Target, Source, Test Node
		Body, Else           []Node
		Recursive            bool
	}

	// Jump is break or continue.
	Jump struct {
		at
		Break bool
	}

	// Set assigns to a Name, a tuple of targets, or an Attr of a namespace.
	Set struct {
		at
		Target, Value Node
	}

	// Capture passes the text of Body through Filter, and assigns it to Target. With no Target it
	// is a filter block, which prints.
	Capture struct {
		at
		Target, Filter Node
		Body           []Node
	}

	// With opens a scope in which each target has its value.
	With struct {
		at
		Targets, Values, Body []Node
	}

	// Autoescape opens a scope in which printed values are escaped if Enable is true.
	Autoescape struct {
		at
		Enable Node
		Body   []Node
	}

	// Macro defines a macro, or with Call set, the caller of a call block.
	Macro struct {
		at
		Name     string
		Params   []Node // each a *Name
		Defaults []Node // of the last parameters
		Body     []Node
		Call     *Call
	}

	// Block is a part that a child template may replace.
	Block struct {
		at
		Name             string
		Scoped, Required bool
		Body             []Node
	}

	// Extends names the parent template.
	Extends struct {
		at
		Template Node
	}

	// Include prints another template.
	Include struct {
		at
		Template                   Node
		IgnoreMissing, WithContext bool
	}

	// Import binds another template, or what it exports.
	Import struct {
		at
		Template    Node
		Bindings    []Binding
		WithContext bool
	}
)

// A Branch is an if or elif, or with no Test an else.
type Branch struct {
	Test Node
	Body []Node
}

// A Binding gives the variable As an imported Name, or the template itself if Name is empty.
type Binding struct{ Name, As string }
