// Package compose builds an agent's prompt from four layers: the Constitution,
// its identity, its memory and the runtime context.
//
// Make a [Composer] with [New] and call [Composer.Prompt] for each request.
package compose

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/teachclaw/substrate/compose/internal/memory"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/say"
)

// What the zero values of [Options] stand for.
const (
	defaultFileBudget  = 20_000
	defaultTotalBudget = 60_000
)

// cacheBytes bounds the ready-made prompts that are kept.
const cacheBytes = 32 << 20

// ErrNoIdentity is returned for a prompt of an agent that has no identity yet.
var ErrNoIdentity = errors.New("the agent has no identity")

// Options configure a [Composer].
type Options struct {
	// MemoryPath is the agents' folder of notes, in which {agent} stands for the
	// agent's id. It need not exist. If it is empty, prompts have no memory.
	MemoryPath string
	// FileBudget and TotalBudget bound the characters of one note and of all.
	FileBudget, TotalBudget int
	// Rules say what gives away a score in a note. Nil means the built-in ones.
	Rules *judge.Rules
	Log   *slog.Logger
}

// A Composer makes prompts for any number of agents. It is safe for concurrent use.
type Composer struct {
	memory *memory.Store
	forms  *cache
	rules  *judge.Rules
}

// New returns a Composer, which must be closed. It reads nothing until it is asked to.
func New(o Options) (*Composer, error) {
	if o.FileBudget < 0 || o.TotalBudget < 0 {
		return nil, fmt.Errorf("memory budgets (%d a file, %d in all) cannot be negative", o.FileBudget, o.TotalBudget)
	}
	total := cmp.Or(o.TotalBudget, defaultTotalBudget)
	budget := memory.Budget{File: min(cmp.Or(o.FileBudget, defaultFileBudget), total), Total: total}
	if o.Rules == nil {
		o.Rules, _ = judge.NewRules() // Only a file can fail.
	}
	reveals := func(path, text string) bool {
		_, withheld := Screen{Rules: o.Rules}.Note(Note{Path: path, Text: text})
		return withheld
	}
	store, err := memory.Open(o.MemoryPath, budget, reveals, cmp.Or(o.Log, slog.New(slog.DiscardHandler)))
	if err != nil {
		return nil, err
	}
	return &Composer{memory: store, forms: newCache(cacheBytes), rules: o.Rules}, nil
}

// Close stops watching the memory folders.
func (c *Composer) Close() error { return c.memory.Close() }

// Forget drops everything that is held for an agent. Its files are left alone.
func (c *Composer) Forget(agent string) {
	c.memory.Forget(agent)
	c.forms.dropWhere(func(k formKey, _ *form) bool { return k.agent == agent })
}

// Leftovers are the lines in an agent's folder at one moment, each as a mark.
type Leftovers = memory.Leftovers

// SetPast says how a line is marked, and where to find an agent's leftovers, which
// then reach no prompt and no report. Call it before anything is read.
func (c *Composer) SetPast(mark func(line string) uint32, leftovers func(agent string) (Leftovers, error)) {
	c.memory.Past = memory.Past{Mark: mark, Leftovers: leftovers}
}

// Leftovers marks the lines that an agent's folder holds now. It fails if some note cannot be read.
func (c *Composer) Leftovers(agent string) (Leftovers, error) { return c.memory.Leftovers(agent) }

// Input is an agent's state at the moment of a request.
// What Identity and Board point to must never change: new values get new pointers.
type Input struct {
	Agent    string
	Identity *event.Event
	Board    *score.Board // without the dimensions that are hidden from the agent
	Online   bool
	Now      time.Time
	Zone     *time.Location // the child's; nil is UTC
	Review   string         // a rendered review to add to the runtime context, for a dream turn
}

// A Request says how a prompt is wanted.
type Request struct {
	Format Format
	// Since is an earlier answer's memory cursor. Memory and the scoreboard are then sent only as far as they have changed.
	Since string
	// Fresh has the memory folder read first.
	Fresh bool
}

// A Prompt is an answer, ready to send. It is shared and must not be changed.
type Prompt struct {
	Body              []byte
	ETag, ContentType string // ETag has its quotes
}

// Prompt returns an agent's prompt. While in, to the minute, and the agent's notes
// stay the same, it touches no disk, waits for no writer and allocates nothing.
// It keeps no reference to in.Agent or r.Since.
func (c *Composer) Prompt(in Input, r Request) (*Prompt, error) {
	if in.Identity == nil {
		return nil, ErrNoIdentity
	}
	notes := c.memory.Snapshot(in.Agent, r.Fresh)
	key := formKey{agent: in.Agent, format: r.Format, dream: in.Review != ""}
	seenNotes, seenBoard := splitCursor(r.Since)
	if r.Since != "" {
		key.continued, key.since = true, notes.Since(seenNotes)
	}
	basis := formBasis{
		identity: in.Identity, board: in.Board, online: in.Online, review: in.Review,
		minute: in.Now.Unix() / 60, zone: in.Zone.String(), cursor: notes.Cursor,
	}
	if prompt := c.forms.get(key, basis, seenBoard); prompt != nil {
		return prompt, nil
	}

	layers := layersOf(in, notes, seenBoard)
	switch l := say.Language(in.Identity.Language); {
	case key.since != nil:
		layers.Memory = memoryChanges(l, notes, key.since)
	case key.continued && layers.Memory == "" && c.memory.Configured():
		layers.Memory = block(memoryTag, l.T("You have no notes in .learner/. Any given before are gone.", ".learner/ 里没有笔记，之前给出的笔记已不存在。")) // the conversation may hold notes that are gone
	}
	prompt, err := encode(layers, r.Format, key.continued)
	if err != nil {
		return nil, err
	}
	_, boardTag := splitCursor(layers.MemoryCursor)
	key.agent, key.hasBoard = strings.Clone(key.agent), boardTag == seenBoard
	c.forms.put(key, &form{basis: basis, prompt: prompt, boardTag: boardTag})
	return prompt, nil
}

// Layers returns an agent's prompt as it stands, layer by layer.
// Without an identity, that layer is empty and the language is the default.
func (c *Composer) Layers(in Input) Layers {
	return layersOf(in, c.memory.Snapshot(in.Agent, false), "")
}

// MemoryEmpty reports whether an agent has no notes. That is not known if no
// folder is configured or found, or if all that it holds had to be skipped.
func (c *Composer) MemoryEmpty(agent string) (empty, known bool) {
	notes := c.memory.Snapshot(agent, false)
	if len(notes.Files) == 0 {
		notes = c.memory.Snapshot(agent, true) // a judge acts on the answer, so it must not be a moment old
	}
	if len(notes.Files) > 0 {
		return false, true
	}
	known = notes.Found && len(notes.Skipped) == 0
	return known, known
}
