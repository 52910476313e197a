package yamledit

// extras is what few nodes have. Keeping it apart keeps the others small.
type extras struct {
	anchor     string
	writtenTag string
	uses       int              // aliases that name this node
	twin       *Node            // the previous value with the same key
	merges     []*Node          // the values of a map's merge keys
	inner      *Node            // see Embedded
	index      map[string]*Node // the last value of each key, in large maps only
}

// editExtras returns the node's extras for a change.
func (n *Node) editExtras() *extras {
	if n.extras == nil {
		n.extras = &extras{}
	}
	return n.extras
}

func (n *Node) readExtras() extras {
	if n.extras == nil {
		return extras{}
	}
	return *n.extras
}

func (n *Node) anchor() string { return n.readExtras().anchor }
func (n *Node) uses() int      { return n.readExtras().uses }
func (n *Node) twin() *Node    { return n.readExtras().twin }
func (n *Node) inner() *Node   { return n.readExtras().inner }

func (n *Node) merges() []*Node {
	if n.extras == nil {
		return nil
	}
	return n.extras.merges
}
