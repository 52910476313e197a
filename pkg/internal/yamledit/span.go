package yamledit

// offset is a place in a file of at most maxSize bytes. It is narrow because each node holds eight.
type offset int32

// span says where a node is written. In `key: &a value,` the offsets are at
//
//	lead  mark  start  head  body   end  comma
//	|key:|      |&a    |     |value |    |,
type span struct {
	lead  offset // where the entry or item begins: at its key, "?" or "-"
	mark  offset // after the ":" or "-"; -1 if there is none
	start offset // at the anchor or tag, else body
	head  offset // after the anchor and tag, else after the token before the node
	body  offset
	end   offset // for a block scalar, the end of its last line
	comma offset // the comma after it in a flow collection; -1 if there is none

	// indent is the column of a block collection's entries, or of a block scalar's lines.
	indent offset
}

func (n *Node) lead() int   { return int(n.at.lead) }
func (n *Node) mark() int   { return int(n.at.mark) }
func (n *Node) start() int  { return int(n.at.start) }
func (n *Node) head() int   { return int(n.at.head) }
func (n *Node) body() int   { return int(n.at.body) }
func (n *Node) end() int    { return int(n.at.end) }
func (n *Node) comma() int  { return int(n.at.comma) }
func (n *Node) indent() int { return int(n.at.indent) }
