package report

import (
	"archive/zip"
	"cmp"
	_ "embed"
	"encoding/csv"
	"fmt"
	"html/template"
	"io"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/say"
)

//go:embed takeout.html
var takeoutSource string

var takeoutTemplate = sync.OnceValue(func() *template.Template { return parse(takeoutSource) })

// A page of conversations holds a month, unless that is more than these. Only one is in memory at a time.
const (
	maxPageExchanges = 5000
	maxPageBytes     = 2 << 20
)

// A Takeout is a guardian's copy of a child's data. What it is not given, it does not mention.
type Takeout struct {
	Agent string
	say.Language
	Zone     *time.Location
	Now      time.Time
	Identity event.Event
	// Answers yields practice events, oldest first. It is read twice.
	Answers iter.Seq2[event.Event, error]
	// Turns yields turns, newest first. It may be nil.
	Turns iter.Seq2[event.Event, error]
	// Notes yields notes that have been through a [compose.Screen].
	Notes iter.Seq[compose.Note]
}

// Write streams a zip archive of pages that open in any browser. After an error, what was written is no archive.
func (t Takeout) Write(w io.Writer) error {
	a := &archive{Takeout: t, zip: zip.NewWriter(w)}
	if t.Turns != nil {
		a.writeConversations()
	}
	a.writePage("answers.html", "answers", t.T("Answers", "答题记录"))
	a.write("answers.csv", a.answersCSV)
	a.writePage("notes.html", "notes", t.T("Notes from the tutor", "学习伙伴的留言"))
	a.writePage("index.html", "index", t.T("Your child’s data", "孩子的数据"))
	if a.err != nil {
		return a.err
	}
	return a.zip.Close()
}

// An archive is a takeout being written, and what its templates see.
type archive struct {
	Takeout
	zip *zip.Writer
	err error // the first; nothing is written after it

	Title         string     // of the page being written
	Shown         []exchange // on that page
	Conversations []field    // each page's dates and path, oldest first
}

type field struct{ Name, Value string }

// An exchange is what the child said in a turn, and what the child got.
type exchange struct {
	Time         time.Time
	Child, Tutor string
}

func (a *archive) write(name string, content func(io.Writer) error) {
	if a.err != nil {
		return
	}
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: a.Now.In(a.Zone)}
	header.SetMode(0o600)
	w, err := a.zip.CreateHeader(header)
	if err == nil {
		err = content(w)
	}
	a.err = cmp.Or(a.err, err)
}

func (a *archive) writePage(name, layout, title string) {
	a.Title = title
	a.write(name, func(w io.Writer) error { return takeoutTemplate().ExecuteTemplate(w, layout, a) })
}

// exchangeOf leaves out all that did not pass between the tutor and the child.
func exchangeOf(turn *event.Event) (_ exchange, spoken bool) {
	x := exchange{Time: turn.Time}
	if turn.Trigger != event.TriggerAgent { // Otherwise the input is the engine's cue.
		x.Child = strings.TrimSpace(compose.StripInjected(turn.Input))
	}
	if !turn.Blocked {
		x.Tutor = strings.TrimSpace(turn.Output)
	}
	return x, turn.IsChat() && turn.Mode != event.ModeInternal && (x.Child != "" || x.Tutor != "")
}

func (a *archive) writeConversations() {
	const month = "2006-01"
	size := 0
	for turn, err := range a.Turns {
		if a.err = cmp.Or(a.err, err); a.err != nil {
			return
		}
		x, spoken := exchangeOf(&turn)
		if !spoken {
			continue
		}
		if n := len(a.Shown); n == maxPageExchanges || size > maxPageBytes || n > 0 && a.At(a.Shown[0].Time, month) != a.At(x.Time, month) {
			a.writeShown()
			size = 0
		}
		a.Shown = append(a.Shown, x)
		size += len(x.Child) + len(x.Tutor)
	}
	if len(a.Shown) > 0 {
		a.writeShown()
	}
	slices.Reverse(a.Conversations)
}

// writeShown writes the exchanges gathered so far as one page, named by when it begins.
func (a *archive) writeShown() {
	slices.Reverse(a.Shown)
	first, last := a.Shown[0].Time, a.Shown[len(a.Shown)-1].Time
	name := "conversations/" + a.At(first, "2006-01-02_1504")
	if n := len(a.Conversations); n > 0 && strings.HasPrefix(a.Conversations[n-1].Value, name) {
		name += fmt.Sprint("-", n)
	}
	page := field{Name: a.At(first, time.DateOnly) + " – " + a.At(last, time.DateOnly), Value: name + ".html"}
	a.writePage(page.Value, "conversations", a.T("Conversations, %s", "对话：%s", page.Name))
	a.Conversations, a.Shown = append(a.Conversations, page), nil
}

func (a *archive) answersCSV(w io.Writer) error {
	if _, err := io.WriteString(w, "\ufeff"); err != nil { // Without it, Excel garbles Chinese.
		return err
	}
	out := csv.NewWriter(w)
	_ = out.Write(a.AnswerHeader()) // Error reports it.
	for row := range a.AnswerRows() {
		for i, cell := range row {
			row[i] = say.Cell(cell)
		}
		if err := out.Write(row); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func (a *archive) AnswerHeader() []string {
	return []string{a.T("Time", "时间"), a.T("Skill", "知识点"), a.T("Question", "题目"), a.T("Result", "结果"), a.T("Right answer", "正确答案")}
}

// AnswerRows ends early at an error, which fails the archive.
func (a *archive) AnswerRows() iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for e, err := range a.Answers {
			if err != nil {
				a.err = err
				return
			}
			if !yield([]string{a.At(e.Time, time.DateTime), strings.Join(e.AllSkills(), a.T(", ", "、")), e.Item, a.result(*e.Correct), e.Answer}) {
				return
			}
		}
	}
}

func (a *archive) result(credit float64) string {
	switch credit {
	case 0:
		return a.T("wrong", "答错")
	case 1:
		return a.T("right", "答对")
	}
	return a.T("partly right (%.2g)", "部分答对（%.2g）", credit)
}

// Profile returns the parts of the identity that are set.
func (a *archive) Profile() []field {
	id := &a.Identity
	return slices.DeleteFunc([]field{
		{Name: a.T("Child", "孩子"), Value: id.Child.Name},
		{Name: a.T("Grade", "年级"), Value: id.Child.Grade},
		{Name: a.T("About the child", "孩子的情况"), Value: id.Child.Notes},
		{Name: a.T("AI tutor", "AI 学习伙伴"), Value: id.Name},
		{Name: a.T("Its tone", "语气"), Value: id.Tone},
		{Name: a.T("Its instructions", "指令"), Value: id.Instructions},
		{Name: a.T("Account", "账号"), Value: a.Agent},
	}, func(f field) bool { return f.Value == "" })
}

func (a *archive) Name() string      { return cmp.Or(a.Identity.Child.Name, a.Agent) }
func (a *archive) ChildName() string { return cmp.Or(a.Identity.Child.Name, a.T("Child", "孩子")) }
func (a *archive) TutorName() string { return cmp.Or(a.Identity.Name, a.T("Tutor", "学习伙伴")) }

// At spells a time in the child's zone.
func (a *archive) At(t time.Time, layout string) string { return t.In(a.Zone).Format(layout) }
