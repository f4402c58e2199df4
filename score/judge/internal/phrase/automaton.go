package phrase

import (
	"math/bits"
	"slices"
	"unicode/utf8"
)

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
	count := countNodes(strings)
	size := bits.Len(uint(count+count/2)) + 1
	a = &automaton{nodes: make([]node, 1, count), slots: make([]int32, 1<<size), shift: 64 - size}
	shorter = make([]int32, len(strings))
	// All the strings advance a rune at a time, so that a node's suffix is complete before it.
	at, rest := make([]int32, len(strings)), slices.Clone(strings)
	for done := 0; done < len(a.nodes); {
		done = len(a.nodes)
		for i, s := range rest {
			if s == "" {
				continue
			}
			r, width := utf8.DecodeRuneInString(s)
			at[i], rest[i] = a.child(at[i], r), s[width:]
			if rest[i] == "" {
				n := &a.nodes[at[i]]
				shorter[i], n.found = n.found, int32(i+1)
			}
		}
	}
	return a, shorter
}

// countNodes returns how many distinct starts the strings have, the empty one included.
func countNodes(strings []string) int {
	count, previous := 1, ""
	for _, s := range slices.Sorted(slices.Values(strings)) {
		for i, r := range s {
			if end := i + utf8.RuneLen(r); end > len(previous) || previous[:end] != s[:end] {
				count++
			}
		}
		previous = s
	}
	return count
}

// child returns a node's child, which it adds if need be.
func (a *automaton) child(parent int32, label rune) int32 {
	slot := a.slot(parent, label)
	if a.slots[slot] == 0 {
		n := node{parent: parent, label: label}
		if parent != 0 {
			n.suffix = a.next(a.nodes[parent].suffix, label)
		}
		n.found = a.nodes[n.suffix].found
		a.slots[slot] = int32(len(a.nodes))
		a.nodes = append(a.nodes, n)
	}
	return a.slots[slot]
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
