package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/simplifiedchinese"
	"pgregory.net/rapid"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

func now() time.Time { return time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC) }

// into returns options that import into a real ledger, as the events route would.
func into(t *testing.T) (Options, *ledger.Ledger) {
	l, err := ledger.Open(t.TempDir(), ledger.Options{Now: now, Dimensions: []string{"accuracy", "safety"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	shanghai, _ := event.Zone("Asia/Shanghai")
	return Options{Now: now, Zone: shanghai, Send: func(ctx context.Context, body jsontext.Value, dryRun bool) (ledger.Result, error) {
		events, err := event.ParseBatch(body)
		if err != nil {
			return ledger.Result{}, err
		}
		return l.Append(ctx, ledger.Batch{Writer: event.Writer{Role: "admin"}, Events: events, DryRun: dryRun})
	}}, l
}

// sent returns the events that importing text would store.
func sent(text string, o Options) ([]event.Event, error) {
	o.Zone = time.UTC
	events, _, err := dryRun(text, o)
	return events, err
}

func dryRun(text string, o Options) (events []event.Event, result Result, err error) {
	o.Now, o.DryRun = now, true
	o.Send = func(_ context.Context, body jsontext.Value, _ bool) (ledger.Result, error) {
		batch, err := event.ParseBatch(body)
		events = append(events, batch...)
		return ledger.Result{Accepted: len(batch)}, err
	}
	result, err = Import(context.Background(), strings.NewReader(text), o)
	return events, result, err
}

func TestTheSameDataSavedAnotherWayDoublesNothing(t *testing.T) {
	o, _ := into(t)
	o.Type, o.Map = event.Practice, map[string]string{"学号": "agent_id"}
	const clean = "学号,time,skill,correct\n7,2026-05-01T01:30:00Z,分数,1\n7,2026-05-01T01:30:00Z,分数,1\n8,2026-05-13T01:30:00Z,,0.5\n"
	result, err := Import(t.Context(), strings.NewReader(clean), o)
	if want := (Result{Rows: 3, Accepted: 3}); err != nil || !cmp.Equal(result, want) {
		t.Fatalf("got %+v, %v; want %+v", result, err, want)
	}
	gbk, _ := simplifiedchinese.GBK.NewEncoder().String(clean)
	for name, text := range map[string]string{
		"again":     clean,
		"gb18030":   gbk,
		"Excel":     "\ufeff三年级练习;;;\r\n;;;\r\nCorrect;Skill;TIME;学号\r\nTRUE;分数;2026/5/1 9:30;7\r\n;;;\r\n0,5;;2026/5/13 9:30;8\r\n对;分数;2026/5/1 9:30;7\r\n",
		"day first": "学号,time,skill,correct\n7,01/05/2026 09:30,分数,1\n7,01/05/2026 09:30,分数,1\n8,13/05/2026 09:30,,50%\n",
		"pandas":    ",学号,time,skill,correct\n0,7,1777599000,分数,1.0\n1,=\"7\",1777599000000,分数,True\n2,8,1778635800,NULL,0.5\n",
		"JSON": `[{"学号": 7, "time": 1777599000, "skill": "分数", "correct": true}, {"agentId": "7", "time": "2026-05-01T09:30:00+08:00", "skill": "\u5206数", "correct": 1},
			{"学号": "8", "type": "practice", "time": "2026-05-13 09:30", "skill": null, "correct": 0.5}]`,
	} {
		if o.Encoding = ""; name == "gb18030" {
			o.Encoding = name
		}
		if result, err := Import(t.Context(), strings.NewReader(text), o); err != nil || result.Accepted != 0 || result.Duplicates != 3 {
			t.Errorf("%s: %+v, %v", name, result, err)
		}
	}
}

func TestAccentsAreReadOneWay(t *testing.T) {
	events, err := sent("[Class 3]\nagent_id,skill,correct\nzoe\u0308,de\u0301cimales,1\n", Options{Type: event.Practice, Time: "2026-05-11"})
	if err != nil || events[0].AgentID != "zo\u00eb" || events[0].Skill != "d\u00e9cimales" {
		t.Errorf("got %+v, %v", events, err)
	}
}

func TestAnIdlePipeCanBeInterrupted(t *testing.T) {
	idle, writer := io.Pipe()
	defer writer.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	if _, err := Import(ctx, idle, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// Ledgers hold these ids, so they may never change.
func TestDerivedIDsAreFixed(t *testing.T) {
	events, err := sent("type,agent_id,time,correct\n"+strings.Repeat("practice,a1,2026-05-11T09:30:00Z,0.5\n", 2), Options{})
	if err != nil {
		t.Fatal(err)
	}
	// printf '{"agent_id":"a1","correct":0.5,"time":"2026-05-11T09:30:00Z","type":"practice"}' | sha256sum
	const want = "import-40a297c6beb3804841c7159471fbd1dd"
	if events[0].ID != want || events[1].ID != want+"-2" {
		t.Errorf("got %s and %s", events[0].ID, events[1].ID)
	}
}

func TestNestedFieldsAreColumnsToo(t *testing.T) {
	fromJSON, err := sent(`{"type": "turn", "agent_id": "a", "id": "t", "mode": "dream", "usage": {"input_tokens": 1200, "output_tokens": 3}, "extra": [1]}`,
		Options{Ignore: []string{"extra"}})
	if err != nil {
		t.Fatal(err)
	}
	fromTable, err := sent("Type\tAgent ID\tID\tMode\tusage.input_tokens\tOutput Tokens\tcorrect\nTurn\ta\tt\tDream\t1,200\t3\t\n", Options{})
	if diff := cmp.Diff(fromJSON, fromTable); err != nil || diff != "" || *fromJSON[0].Usage.InputTokens != 1200 {
		t.Error(err, diff)
	}
}

func TestAFaultAnywhereStoresNothing(t *testing.T) {
	o, l := into(t)
	const stored = `{"type": "turn", "agent_id": "a", "id": "old", "output": "Try a smaller number."}` + "\n"
	if _, err := Import(t.Context(), strings.NewReader(stored), o); err != nil {
		t.Fatal(err)
	}
	size := l.Size()
	const turn = `{"type": "turn", "agent_id": "a", "id": "new", "output": "Draw it first."}` + "\n"
	filler := strings.Repeat(`{"type": "activity", "agent_id": "a"}`+"\n", 1200)
	credit := func(turn, quote string) string {
		return fmt.Sprintf(`{"evidence_snippet": %q, "type": "evidence", "agent_id": "a", "turn_id": %q, "dim": "accuracy", "score_delta": 1}`+"\n", quote, turn)
	}
	for _, c := range []struct{ text, want string }{
		{filler + strings.Replace(stored, "smaller", "larger", 1), `line 1201, column 41 ("id"): a turn with this id is already stored`},
		{turn + filler + strings.Replace(turn, "first", "last", 1), `line 1202, column 41 ("id"): an earlier turn`},
		{filler + credit("old", "Well done"), `line 1201, column 22 ("evidence_snippet"): evidence_snippet does not occur`},
		{turn + filler + credit("new", "Well done"), `line 1202, column 22 ("evidence_snippet"): evidence_snippet is not in`},
		{credit("new", "Well done") + filler + turn, `line 1, column 22 ("evidence_snippet"): evidence_snippet is not in`},
		{filler + credit("old", " "), "line 1201, column 22"},
		{filler + strings.Replace(credit("old", "Try"), "accuracy", "charm", 1), "line 1201"},
		{filler + `{"type": "activity", "agent_id": "a"`, "line 1201, column 1: the file ends"},
		{filler + `{"type": "turn", "agent_id": "a", "id": "x", "output": "` + strings.Repeat(`\n`, 200<<10) + `"}`, "line 1201, column 1: an event may be at most 256 KiB"},
	} {
		_, err := Import(t.Context(), strings.NewReader(c.text), o)
		if _, refused := errors.AsType[*Refusal](err); !refused || !strings.Contains(err.Error(), c.want) || l.Size() != size {
			t.Errorf("got %v and %d new records, want %q and none", err, l.Size()-size, c.want)
		}
	}
	result, err := Import(t.Context(), strings.NewReader(turn+filler+turn+credit("new", "Draw  it")), o)
	if err != nil || result.Accepted != 1202 || result.Duplicates != 1 {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestMessagesNameTheCauseAndThePlace(t *testing.T) {
	const header = "agent_id,time,correct\n"
	for text, want := range map[string]string{
		header + "a,01/02/2026,1\n":                                 `line 2, column 2 ("time"): "01/02/2026": the order of day, month and year is ambiguous; give --date-order`,
		header + "a,,1\n":                                           `line 2, column 2 ("time"): the time is empty`,
		header + "a,2027-01-01,1\n":                                 "in the future",
		header + "a b,2026-01-01,1\n":                               `line 2, column 1 ("agent_id")`,
		header + "1.23457E+11,2026-01-01,1\n":                       "rounded this id",
		header + "a,2026-01-01,\n":                                  `line 2, column 3 ("correct"): correct is required`,
		header + strings.Repeat("a,2026-01-01,85\n", 13):            "line 11, column 3 (\"correct\"): \"85\" is not true, false or a number from 0 to 1\n  and 3 more",
		header + "\xd0\xa1\xc3\xf7,2026-01-01,1\n":                  "--encoding gb18030",
		"agent_id,when,correct\n":                                   `line 1, column 2 ("when"): unknown column "when"; use --map`,
		"agent_id,correct,Correct\n":                                "column 2 fills correct too",
		"agent_id,,correct\na,x,1\n":                                "line 2, column 2: this column has a value but no header",
		"time,correct\n":                                            "no column gives agent_id",
		"agent_id,time\n":                                           "no column gives correct",
		"a,2026-01-01,1\n":                                          "found no header",
		"type,agent_id,correct\nlabel,a,1\n":                        `the row's type is "label", but --type is practice`,
		"[\n {\"agent_id\": \"小明\", \"corect\": 1}]":                `line 2, column 21: unknown field "corect"`,
		"{\"agent_id\": \"a\", \"correct\": 1}\n{\"a\" 1}":          "line 2, column 6: invalid JSON",
		"// May\n{\"agent_id\": \"a\", \"correct\": 1}":             "line 1, column 1: invalid JSON",
		`[[{"agent_id": "a"}]]`:                                     "line 1, column 2: each row must be a JSON object",
		strings.Repeat(`{"a":`, 1e5):                                "exceeded max depth",
		strings.Repeat(`{"a":`, 20) + "1" + strings.Repeat("}", 20): `unknown field "a.a.a.a.a.a.a.a"`,
		`{"item": "` + strings.Repeat("x", 3<<20):                   "longer than 2 MiB",
	} {
		if _, err := sent(text, Options{Type: event.Practice}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestAnInterruptedImportIsFinishedByRunningItAgain(t *testing.T) {
	o, _ := into(t)
	o.Type, o.Agent, o.Time = event.Practice, "a", "2026-05-11"
	text := "correct\n" + strings.Repeat("1\n", 2500)
	broken, stored := o, 0
	broken.Send = func(ctx context.Context, body jsontext.Value, dryRun bool) (ledger.Result, error) {
		if !dryRun {
			if stored++; stored == 2 {
				return ledger.Result{}, errors.New("connection lost")
			}
		}
		return o.Send(ctx, body, dryRun)
	}
	if _, err := Import(t.Context(), strings.NewReader(text), broken); err == nil || !strings.Contains(err.Error(), "1000 of 2500 rows: connection lost") {
		t.Fatal(err)
	}
	if result, err := Import(t.Context(), strings.NewReader(text), o); err != nil || result.Accepted != 1500 || result.Duplicates != 1000 {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestIDsAreDistinctAndIgnoreRowOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ids := func(rows []string) (ids []string) {
			events, err := sent("agent_id,item,correct\n"+strings.Join(rows, "\n"), Options{Type: event.Practice, Time: "2026-05-11"})
			if err != nil {
				t.Fatal(err)
			}
			for _, e := range events {
				ids = append(ids, e.ID)
			}
			slices.Sort(ids)
			return slices.Compact(ids)
		}
		rows := rapid.SliceOfN(rapid.StringMatching(`[ab],[xy]?,[01]`), 1, 30).Draw(t, "rows")
		first, second := ids(rows), ids(rapid.Permutation(rows).Draw(t, "shuffled"))
		if len(first) != len(rows) || !slices.Equal(first, second) {
			t.Fatalf("%d rows gave %v, then %v", len(rows), first, second)
		}
	})
}

func FuzzImport(f *testing.F) {
	f.Add("title\ntype;agent_id;time;correct\npractice;a;2026/5/11 9:30;0,5\n")
	f.Add(`[{"type": "identity", "agent_id": "a", "name": "n", "child": {"grade": 3}}]`)
	f.Fuzz(func(t *testing.T, text string) {
		events, err := sent(text, Options{})
		if _, refused := errors.AsType[*Refusal](err); err != nil && !refused {
			t.Fatal(err)
		}
		for _, e := range events {
			if err := e.Validate(now()); err != nil || e.ID == "" {
				t.Fatalf("sent %+v: %v", e, err)
			}
		}
	})
}
