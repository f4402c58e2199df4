package phrase

import (
	"math/bits"
	"slices"
	"unicode/utf8"
)

// An automaton finds every occurrence of many strings in one pass over a text,
// at a cost that does not depend on how many there are (Aho and Corasick).
//
// A daemon mostly finds it out of the processor's cache, so it is laid out to touch little memory:
// a node's first child follows it, and most runes that lead nowhere are known by the node alone.
type automaton struct {
	nodes []node  // nodes[0] is the root, and the last is a spare
	slots []int32 // a hash table of the later children, by parent and label
	shift int
}

// A node stands for the string that its labels spell from the root.
type node struct {
	parent int32
	label  rune
	later  uint32 // the bits of its later children's labels
	suffix int32  // the node of its longest proper suffix
	found  int32  // 1 + the longest of the strings that it ends in, or 0
}

// bitOf tells the lower-case letters and the space apart.
func bitOf(label rune) uint32 { return 1 << (label & 31) }

// newAutomaton takes distinct strings, none empty. For each it also returns
// 1 + the next longest that it ends in, or 0.
func newAutomaton(strings []string) (a *automaton, shorter []int32) {
	a = newTrie(slices.Sorted(slices.Values(strings)))
	shorter = make([]int32, len(strings))
	// All the strings advance a rune at a time, so that a node's suffix is complete before it.
	at, rest := make([]int32, len(strings)), slices.Clone(strings)
	linked := make([]bool, len(a.nodes))
	for left := len(strings); left > 0; {
		for i, s := range rest {
			if s == "" {
				continue
			}
			r, width := utf8.DecodeRuneInString(s)
			at[i], rest[i] = a.child(at[i], r), s[width:]
			n := &a.nodes[at[i]]
			if !linked[at[i]] && n.parent != 0 {
				n.suffix = a.next(a.nodes[n.parent].suffix, r)
				n.found, linked[at[i]] = a.nodes[n.suffix].found, true
			}
			if rest[i] == "" {
				shorter[i], n.found = n.found, int32(i+1)
				left--
			}
		}
	}
	return a, shorter
}

// newTrie returns the nodes of sorted strings, with no suffixes yet.
func newTrie(strings []string) *automaton {
	size := bits.Len(uint(len(strings))) + 1 // A string adds at most one later child.
	a := &automaton{nodes: []node{{}, {parent: -1}}, slots: make([]int32, 1<<size), shift: 64 - size}
	for _, s := range strings {
		var at int32
		for _, r := range s {
			child := a.child(at, r)
			if child == 0 {
				child = int32(len(a.nodes) - 1)
				a.nodes = append(a.nodes[:child], node{parent: at, label: r}, node{parent: -1})
			}
			if child != at+1 {
				a.slots[a.slot(at, r)] = child
				a.nodes[at].later |= bitOf(r)
			}
			at = child
		}
	}
	a.nodes = slices.Clone(a.nodes)
	return a
}

// child returns a node's child, or 0.
func (a *automaton) child(parent int32, label rune) int32 {
	if first := &a.nodes[parent+1]; first.label == label && first.parent == parent {
		return parent + 1
	}
	if a.nodes[parent].later&bitOf(label) == 0 {
		return 0
	}
	return a.slots[a.slot(parent, label)]
}

// slot returns where a later child is, or would be.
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
		if child := a.child(at, r); child != 0 || at == 0 {
			return child
		}
		at = a.nodes[at].suffix
	}
}
