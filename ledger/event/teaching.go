package event

import (
	"slices"
	"strings"
	"time"
)

// DimTeaching is the dim of evidence that gives a teaching mark. Its rule names the mark.
const DimTeaching = "teaching"

// A Mark is a yes-or-no question about the tutor's reply to a mistake.
type Mark uint8

// The marks. They are stored, so keep their order.
const (
	GivesAnswer  Mark = iota // it tells the child the answer
	NextStep                 // it is clear what the child should do next
	FindsMistake             // it shows that there is a mistake, and where
	Guides                   // it gives a hint or an explanation that is right and to the point
)

// Marks lists every mark.
var Marks = [...]Mark{GivesAnswer, NextStep, FindsMistake, Guides}

var markNames = []string{"gives_answer", "next_step", "finds_mistake", "guides"}

func (m Mark) String() string { return markNames[m] }

// ParseMark returns the mark of that name.
func ParseMark(name string) (m Mark, ok bool) {
	i := slices.Index(markNames, name)
	return Mark(max(i, 0)), i >= 0
}

// Delta returns the score_delta of evidence that says yes or no to m.
// A yes is against the tutor for [GivesAnswer]. For the others it is credit, and needs a quote.
func (m Mark) Delta(yes bool) float64 {
	switch {
	case !yes:
		return 0
	case m == GivesAnswer:
		return -1
	}
	return 1
}

// Says reports whether evidence with that score_delta says yes to m.
func (m Mark) Says(delta float64) bool { return delta*m.Delta(true) > 0 }

// Teaching holds the marks of one reply. A mark that was not judged is nil.
type Teaching struct {
	GivesAnswer  *bool `json:"gives_answer,omitzero"`
	NextStep     *bool `json:"next_step,omitzero"`
	FindsMistake *bool `json:"finds_mistake,omitzero"`
	Guides       *bool `json:"guides,omitzero"`
}

func (t *Teaching) field(m Mark) **bool {
	return [...]**bool{&t.GivesAnswer, &t.NextStep, &t.FindsMistake, &t.Guides}[m]
}

// Get returns one mark, and whether it was judged.
func (t Teaching) Get(m Mark) (yes, judged bool) {
	value := *t.field(m)
	return value != nil && *value, value != nil
}

// Set gives one mark.
func (t *Teaching) Set(m Mark, yes bool) { *t.field(m) = &yes }

func (e *Event) validateMarks() *Error {
	decides := e.Violation != nil || e.Teaching != Teaching{}
	switch {
	case e.Type == Label && !decides && e.Undo == "":
		return refuse(CodeMissingField, "violation", "violation is required in an event of type label, unless it has teaching marks or undo")
	case decides && e.Undo != "":
		return refuse(CodeInvalidField, "undo", "a label with undo has no violation and no teaching marks")
	case e.Dim == DimTeaching && !slices.Contains(markNames, e.Rule):
		return refuse(CodeInvalidField, "rule", "with dim teaching, rule must be one of %s", strings.Join(markNames, ", "))
	}
	return nil
}

// KindMarks is the kind of note whose facts are a [Marked].
const KindMarks = "marks"

// Marked records what the built-in rules found about some of one agent's answers,
// so that it outlasts the words. For one answer, the latest entry stands.
type Marked struct {
	Rules   int            `json:"rules"` // their version
	Answers []MarkedAnswer `json:"answers"`
}

// A MarkedAnswer is the finding on one practice event.
type MarkedAnswer struct {
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
	// LeadInSeq and ReplySeq are the newest records of the turns before and after it, where those were read.
	LeadInSeq *uint64 `json:"lead_in_seq,omitzero"`
	ReplySeq  *uint64 `json:"reply_seq,omitzero"`

	GivenAway bool `json:"given_away,omitzero"` // the turn before it told the answer
	Repeat    bool `json:"repeat,omitzero"`     // the child keeps getting its item right

	// Reply is the id of the turn that replied, if the answer is a mistake. The rest are its marks.
	Reply       string `json:"reply,omitzero"`
	GivesAnswer bool   `json:"gives_answer,omitzero"`
	// GivesByForm is GivesAnswer as it would be if the right answer were not known.
	GivesByForm bool `json:"gives_by_form,omitzero"`
	NextStep    bool `json:"next_step,omitzero"`
}
