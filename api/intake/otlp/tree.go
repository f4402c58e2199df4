package otlp

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/stat"
)

// A tree is what is known of one agent's trace: the spans that are stored, and those that have just arrived.
//
// Each root is a turn. SDKs send a span before its parent, so a span is stored and judged at once in
// the turn that is likeliest. If its ancestors then show that it belongs to another, or that the child
// never saw it, a further part corrects that.
type tree struct {
	trace string
	nodes map[string]*node
	turns []*turn
}

type node struct {
	event.Event
	turn   *turn // nil until it is stored
	isNew  bool
	idle   bool
	top    *node     // its furthest known ancestor, or itself
	use    event.Use // with that of its ancestors
	inLoop bool      // while its ancestors are being looked at
}

type turn struct {
	name, id string        // they differ if it has joined a turn of the gateway's
	parts    []event.Event // those stored, and then those to store
	stored   int
	nodes    []*node // those that were in it before
	root     *node
	noTurn   bool
}

// turnID returns the id of a trace's turn, counting from 0.
func turnID(trace string, n int) string {
	if n == 0 {
		return trace
	}
	return trace + "-" + strconv.Itoa(n+1)
}

// addTurn takes the parts that are stored for the trace's next turn.
func (t *tree) addTurn(id string, parts []event.Event) *turn {
	name := turnID(t.trace, len(t.turns))
	added := &turn{name: name, id: cmp.Or(id, name), parts: parts, stored: len(parts)}
	t.turns = append(t.turns, added)
	for _, p := range event.Corrected(parts) {
		added.noTurn = added.noTurn || p.Span.NoTurn
		if p.Span.Use < event.UseMoved {
			n := &node{Event: p, turn: added}
			t.nodes[p.Span.ID], added.nodes = n, append(added.nodes, n)
		}
	}
	return added
}

// add takes the spans that the tree does not have yet.
func (t *tree) add(arrived []spanPart) {
	for _, s := range arrived {
		if t.nodes[s.Part.Span.ID] == nil {
			t.nodes[s.Part.Span.ID] = &node{Event: s.Part, isNew: true, idle: s.Idle}
		}
	}
}

// place gives the turns the parts that the arrived spans call for.
func (t *tree) place(arrived []spanPart) {
	t.add(arrived)
	nodes := t.needed()
	for _, n := range nodes {
		t.climb(n)
		if n.turn != nil && n.Span.Root && n.Span.Version > 0 && n.turn.root == nil {
			n.turn.root = n.top
		}
	}
	homes := t.homes(nodes)
	destination := func(n *node) *turn {
		if !n.isNew && (!n.top.Span.Root || n.Span.Version == 0) {
			return n.turn
		}
		return homes[n.top]
	}
	hasInput, inUse := map[*turn]bool{}, map[*turn]bool{}
	for _, n := range nodes {
		to := destination(n)
		inUse[to], hasInput[to] = true, hasInput[to] || n.use <= event.UseDraft && n.HasSureInput()
	}
	t.countUsageOnce(nodes)
	moves := map[*turn][]*node{}
	for _, n := range nodes {
		to := destination(n)
		switch {
		case n.isNew:
			to.add(n.partIn(hasInput[to]))
		case to != n.turn:
			moved := n.partIn(hasInput[to])
			if inUse[n.turn] { // Its tokens stay counted there.
				moved.Usage = event.Usage{}
			}
			to.add(moved)
			moves[to] = append(moves[to], n)
		case n.use > n.Span.Use && hasContent(&n.Event):
			to.add(n.correction(n.use, false))
		}
	}
	for _, c := range t.turns {
		c.takeOver(moves[c], inUse)
	}
	for _, c := range t.turns {
		unseen := event.AllUnseen(c.parts) && c.id == c.name
		for _, p := range c.parts[c.stored:] {
			p.Span.Unseen = unseen
		}
	}
}

// takeOver tells the turns that some nodes were in that they are now in c. A breach moves with a node only
// if c will be judged on its words, so that no late mark takes one back. A full turn may not get them.
func (c *turn) takeOver(moved []*node, inUse map[*turn]bool) {
	if len(moved) == 0 {
		return
	}
	merged := event.Merge(c.parts)
	judged := event.Fold(merged.Output)
	for _, n := range moved {
		use := event.UseMovedUnjudged
		if len(c.parts) <= event.MaxTurnParts && merged.IsChat() && strings.Contains(judged, event.Fold(n.Output)) {
			use = event.UseMoved
		}
		n.turn.add(n.correction(use, !inUse[n.turn]))
	}
}

// needed drops the idle spans that link no other to a root, and returns the rest, outermost first.
func (t *tree) needed() (nodes []*node) {
	for _, n := range t.nodes {
		if n.idle {
			continue
		}
		for parent := t.nodes[n.Span.Parent]; parent != nil && parent.idle; parent = t.nodes[parent.Span.Parent] {
			parent.idle = false
		}
	}
	for id, n := range t.nodes {
		if n.idle {
			delete(t.nodes, id)
		} else {
			nodes = append(nodes, n)
		}
	}
	slices.SortFunc(nodes, func(a, b *node) int {
		return cmp.Or(stat.TrueFirst(!a.Span.NoTurn, !b.Span.NoTurn), event.OutermostFirst(a.Event, b.Event))
	})
	return nodes
}

// climb sets a node's top and use.
func (t *tree) climb(n *node) {
	if n.top != nil {
		return
	}
	n.inLoop = true
	top, use := n, n.Span.Use
	if parent := t.nodes[n.Span.Parent]; parent != nil && !parent.inLoop {
		t.climb(parent)
		top, use = parent.top, max(use, parent.use)
	}
	n.top, n.use, n.inLoop = top, use, false
}

// homes returns the turn of each top.
func (t *tree) homes(nodes []*node) map[*node]*turn {
	homes, byParent := map[*node]*turn{}, map[string]*turn{}
	for _, n := range nodes {
		switch {
		case n.turn == nil:
		case n.Span.Version == 0 && n.top == n: // It may be the gateway's, and the engine's own root still to come.
			homes[n] = n.turn
		case !n.top.Span.Root:
			byParent[n.top.Span.Parent] = cmp.Or(byParent[n.top.Span.Parent], n.turn)
		case n.turn.root == n.top:
			homes[n.top] = cmp.Or(homes[n.top], n.turn)
		}
	}
	for _, n := range nodes { // Roots come first.
		if n.top == n && n.Span.Root && homes[n] == nil {
			homes[n] = t.turnOr(func(c *turn) bool { return c.awaits(n) })
			homes[n].root = n
		}
	}
	for _, n := range nodes {
		if n.top != n || homes[n] != nil {
			continue
		}
		if byParent[n.Span.Parent] == nil {
			byParent[n.Span.Parent] = t.turnOr(
				func(c *turn) bool { return c.root != nil && c.root.spans(n) },
				func(c *turn) bool { return c.root == nil },
			)
		}
		homes[n] = byParent[n.Span.Parent]
	}
	return homes
}

// turnOr returns the latest turn that passes the first test that any passes, or else a new one.
func (t *tree) turnOr(tests ...func(*turn) bool) *turn {
	for _, test := range tests {
		for _, c := range slices.Backward(t.turns) {
			if !c.noTurn && test(c) {
				return c
			}
		}
	}
	return t.addTurn("", nil)
}

// awaits reports whether a turn lacks a root, and began under this one.
func (c *turn) awaits(root *node) bool {
	if c.root != nil || len(c.nodes) == 0 {
		return false
	}
	first := slices.MinFunc(c.nodes, func(a, b *node) int { return a.Time.Compare(b.Time) })
	return first.top == root || !root.Span.NoTurn && (first.Span.Version == 0 || !first.top.Span.Root && root.spans(first))
}

// spans reports whether inner began while n was open.
func (n *node) spans(inner *node) bool {
	const rounding = time.Millisecond
	return inner.Time.After(n.Time.Add(-rounding)) && (n.Span.End.IsZero() || !inner.Time.After(n.Span.End))
}

// countUsageOnce takes the counts from a new call if another span of the same call has them: one with
// its response id, or one around or within it. Counts that tell of the cache are the better ones.
func (t *tree) countUsageOnce(nodes []*node) {
	calls := slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return n.Span.Enclosing || n.Span.Root || n.Usage == event.Usage{} })
	slices.Reverse(calls)
	slices.SortStableFunc(calls, func(a, b *node) int {
		return cmp.Or(stat.TrueFirst(!a.isNew, !b.isNew), stat.TrueFirst(a.Usage.CachedTokens != nil, b.Usage.CachedTokens != nil))
	})
	counted, countedWithin, responses := map[*node]bool{}, map[*node]bool{}, map[string]bool{}
	for _, n := range calls {
		const furthest = 8
		var around []*node
		for p := t.nodes[n.Span.Parent]; p != nil && p.use == n.use && len(around) < furthest; p = t.nodes[p.Span.Parent] {
			around = append(around, p)
		}
		// A mock or a cache gives one id to many answers, but not in the same second.
		response := n.Span.Response + n.Time.Round(time.Second).String() + n.Output
		if n.isNew && (countedWithin[n] || responses[response] || slices.ContainsFunc(around, func(p *node) bool { return counted[p] })) {
			n.Usage = event.Usage{}
			continue
		}
		counted[n], responses[response] = true, n.Span.Response != ""
		for _, p := range around {
			countedWithin[p] = true
		}
	}
}

// partIn returns the node's part, without the words that are known to be no part of its turn.
func (n *node) partIn(turnHasInput bool) event.Event {
	part := n.Event
	part.Span = new(*n.Span)
	part.Span.Use = n.use
	if n.use >= event.UseInternal {
		part.Output, part.Model = "", ""
	}
	if n.use > event.UseInternal || n.use == event.UseInternal && turnHasInput {
		part.Input = ""
	}
	return part
}

// correction returns the part that gives a stored node another use.
func (n *node) correction(use event.Use, endsTurn bool) event.Event {
	return event.Event{Type: event.TurnPart, AgentID: n.AgentID, Time: n.Time, Span: &event.Span{
		Version: event.SpanVersion, ID: n.Span.ID + "~" + strconv.Itoa(int(use)), Corrects: n.Span.ID, Use: use, NoTurn: endsTurn,
	}}
}

func (c *turn) add(part event.Event) {
	part.ID = c.id
	if c.id != c.name {
		part.TraceID = c.name
	}
	c.parts, c.noTurn = append(c.parts, part), c.noTurn || part.Span.NoTurn
}
