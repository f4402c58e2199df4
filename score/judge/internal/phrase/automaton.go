package phrase

import "math/bits"

// An automaton finds every occurrence of many strings in one pass over a text,
// at a cost that does not depend on how many there are (Aho and Corasick).
type automaton struct {
	nodes []node  // nodes[0] is the root
	slots []int32 // a hash table of the other nodes, by parent and label
	shift int
}

// A node stands for the string that its labels spell from the root.
type node struct {
	parent int32
	label  rune
	suffix int32 // the node of its longest proper suffix
	found  int32 // 1 + the longest of the strings that it ends in, or 0
}

// newAutomaton takes distinct strings, none empty. For each it also returns
// 1 + the next longest that it ends in, or 0.
func newAutomaton(strings []string) (a *automaton, shorter []int32) {
	type edge struct {
		parent int32
		label  rune
	}
	a = &automaton{nodes: make([]node, 1)}
	children := map[edge]int32{}
	var byDepth [maxLiteral][]int32
	for i, s := range strings {
		at := int32(0)
		for depth, r := range []rune(s) {
			child := children[edge{parent: at, label: r}]
			if child == 0 {
				child = int32(len(a.nodes))
				children[edge{parent: at, label: r}] = child
				a.nodes = append(a.nodes, node{parent: at, label: r})
				byDepth[depth] = append(byDepth[depth], child)
			}
			at = child
		}
		a.nodes[at].found = int32(i + 1)
	}

	size := bits.Len(uint(len(a.nodes))) + 2
	a.slots, a.shift = make([]int32, 1<<size), 64-size
	shorter = make([]int32, len(strings))
	for depth, level := range byDepth {
		for _, at := range level {
			n := &a.nodes[at]
			a.slots[a.slot(n.parent, n.label)] = at
			if depth > 0 {
				n.suffix = a.next(a.nodes[n.parent].suffix, n.label)
			}
			if inherited := a.nodes[n.suffix].found; n.found == 0 {
				n.found = inherited
			} else {
				shorter[n.found-1] = inherited
			}
		}
	}
	return a, shorter
}

// slot returns where a node's child is, or would be.
func (a *automaton) slot(parent int32, label rune) int {
	i := int((uint64(parent)<<21 | uint64(label)) * 0x9E3779B97F4A7C15 >> (a.shift & 63))
	for child := a.slots[i]; child != 0 && (a.nodes[child].parent != parent || a.nodes[child].label != label); child = a.slots[i] {
		i = (i + 1) & (len(a.slots) - 1)
	}
	return i
}

// next returns the node of the longest string that ends with one more rune.
func (a *automaton) next(at int32, r rune) int32 {
	for {
		if child := a.slots[a.slot(at, r)]; child != 0 || at == 0 {
			return child
		}
		at = a.nodes[at].suffix
	}
}
