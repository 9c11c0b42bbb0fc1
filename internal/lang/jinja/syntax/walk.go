package syntax

import "slices"

// Walk calls visit for each node and, where that returns true, for what the node holds.
func Walk(visit func(Node) bool, nodes ...Node) {
	for _, node := range nodes {
		if node != nil && visit(node) {
			Walk(visit, node.Children()...)
		}
	}
}

func (a *Args) after(first Node) []Node {
	return slices.Concat([]Node{first}, a.Pos, a.Named, []Node{a.Star, a.StarStar})
}

// Children implements Node.
func (n *Collection) Children() []Node { return n.Items }

// Children implements Node.
func (n *Operation) Children() []Node { return n.Operands }

// Children implements Node.
func (n *Compare) Children() []Node { return n.Operands }

// Children implements Node.
func (n *Conditional) Children() []Node { return []Node{n.Test, n.Then, n.Else} }

// Children implements Node.
func (n *Attr) Children() []Node { return []Node{n.Object} }

// Children implements Node.
func (n *Item) Children() []Node { return []Node{n.Object, n.Key} }

// Children implements Node.
func (n *Slice) Children() []Node { return []Node{n.Object, n.Start, n.Stop, n.Step} }

// Children implements Node.
func (n *Call) Children() []Node { return n.Args.after(n.Callee) }

// Children implements Node.
func (n *Apply) Children() []Node { return n.Args.after(n.Subject) }

// Children implements Node.
func (n *Print) Children() []Node { return []Node{n.Value} }

// Children implements Node.
func (n *Do) Children() []Node { return []Node{n.Value} }

// Children implements Node.
func (n *For) Children() []Node {
	return slices.Concat([]Node{n.Target, n.Source}, n.Body, n.Else, []Node{n.Test})
}

// Children implements Node.
func (n *Set) Children() []Node { return []Node{n.Target, n.Value} }

// Children implements Node.
func (n *Capture) Children() []Node { return append([]Node{n.Target, n.Filter}, n.Body...) }

// Children implements Node.
func (n *With) Children() []Node { return slices.Concat(n.Targets, n.Values, n.Body) }

// Children implements Node.
func (n *Autoescape) Children() []Node { return append([]Node{n.Enable}, n.Body...) }

// Children implements Node.
func (n *Block) Children() []Node { return n.Body }

// Children implements Node.
func (n *Extends) Children() []Node { return []Node{n.Template} }

// Children implements Node.
func (n *Include) Children() []Node { return []Node{n.Template} }

// Children implements Node.
func (n *Import) Children() []Node { return []Node{n.Template} }

// Children implements Node.
func (n *If) Children() []Node {
	var nodes []Node
	for _, branch := range n.Branches {
		nodes = append(append(nodes, branch.Test), branch.Body...)
	}
	return nodes
}

// Children implements Node.
func (n *Macro) Children() []Node {
	nodes := slices.Concat(n.Params, n.Defaults, n.Body)
	if n.Call != nil {
		return append([]Node{n.Call}, nodes...)
	}
	return nodes
}
