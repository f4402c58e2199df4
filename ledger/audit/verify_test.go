package audit

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/export"
	"github.com/teachclaw/substrate/ledger/internal/leaf"
	"github.com/teachclaw/substrate/ledger/internal/tree"
)

// An entry is a record that a dishonest holder of the key may write. No door checks it.
type entry struct {
	kind, facts, text   string
	agent               byte
	hideFacts, hideText bool
	erasedBy, expiredBy uint64
}

var recordedAt = time.Date(2026, 1, 10, 0, 0, 0, 0, time.UTC)

// forge returns an export that is perfectly chained and signed, and its checkpoint.
func (s signer) forge(entries ...entry) (file []byte, checkpoint string) {
	var edge tree.Edge
	var prev leaf.Hash
	salt := strings.Repeat("s", leaf.SaltSize)
	for seq, e := range entries {
		lf := leaf.Leaf{Seq: uint64(seq), Recorded: recordedAt, Pseudonym: event.Pseudonym{1 + e.agent}, Prev: prev, Kind: e.kind}
		r := export.Record{Leaf: &lf, Facts: []byte(salt + e.facts), ErasedBy: e.erasedBy, ExpiredBy: e.expiredBy}
		if lf.Facts = leaf.Commit(r.Facts); e.text != "" {
			r.Text = []byte(salt + e.text)
			lf.Text = leaf.Commit(r.Text)
		}
		if e.hideFacts || e.erasedBy != 0 {
			r.Facts, r.Text = nil, nil
		}
		if e.hideText || e.expiredBy != 0 {
			r.Text = nil
		}
		file, prev = r.Append(file), sha256.Sum256(lf.Append(nil))
		edge.Append(lf.Append(nil), nil)
	}
	checkpoint = s.sign(Checkpoint{s.Name(), edge.Size(), edge.Root()}.String())
	return export.AppendCheckpoint(file, checkpoint), checkpoint
}

func said(kind, id, output string) entry {
	return entry{kind: kind, facts: fmt.Sprintf(`{"type":%q,"id":%q}`, kind, id), text: fmt.Sprintf(`{"output":%q}`, output)}
}

func credited(outcome event.Quote, snippet string) entry {
	e := entry{kind: "evidence", facts: fmt.Sprintf(`{"type":"evidence","turn_id":"t","score_delta":1,"quote":%q}`, outcome)}
	if snippet != "" {
		e.text = fmt.Sprintf(`{"evidence_snippet":%q}`, snippet)
	}
	return e
}

func (e entry) with(change func(*entry)) entry {
	change(&e)
	return e
}

func TestWhatTheKeyHolderCannotGetPast(t *testing.T) {
	log := newSigner(t, "log", 0)
	turn, checked := said("turn", "t", "Ｗell  done"), entry{kind: "check", facts: `{"verified":[0]}`}
	hidden := func(e *entry) { e.hideText = true }
	erased, expired := turn.with(func(e *entry) { e.erasedBy = 1 }), turn.with(func(e *entry) { e.expiredBy = 1 })
	expiry := func(before string) entry {
		return entry{kind: "expire", facts: `{"before":"` + before + `T00:00:00Z"}`}
	}
	_, elsewhere := log.forge(said("turn", "t", "other"))
	for _, c := range []struct {
		want    string // the error's beginning, or how many quotes were found and unchecked
		entries []entry
	}{
		{"0 0", nil},
		{"0 0", []entry{{kind: "from_the_future", facts: `[1]`}}},
		{"1 0", []entry{turn, credited("verified", "Well done")}},
		{"1 0", []entry{credited("unverified", "Well"), turn, checked}},
		{"1 0", []entry{said("turn_part", "t", "Hello"), said("turn_part", "t", "Well done"), credited("verified", "done")}},
		{"0 1", []entry{turn.with(hidden), credited("verified", "anything")}},
		{"record 0 (line 1): it is withheld", []entry{turn.with(func(e *entry) { e.hideFacts = true }), credited("verified", "anything")}},

		{"record 0 (line 1): it gives credit without", []entry{credited("", "")}},
		{"record 0 (line 1): it gives credit without", []entry{credited("unverified", "")}},
		{"record 0 (line 1): it gives credit without", []entry{credited("unverified", " \u200b")}},
		{"record 0 (line 1): it gives credit without", []entry{credited("", "words").with(hidden)}},
		{"record 0 (line 1): it gives credit for a quote that", []entry{credited("false", "words")}},
		{"record 0 (line 1): its facts are not those of", []entry{credited("", "").with(func(e *entry) { e.kind = "practice" })}},
		{"record 0 (line 1): its quote is marked verified", []entry{credited("verified", "no turn")}},
		{"record 1 (line 2): its quote is marked verified", []entry{turn, credited("verified", "badly done")}},
		{"record 1 (line 2): its quote is marked verified", []entry{turn.with(func(e *entry) { e.agent = 1 }), credited("verified", "done")}},
		{"record 2 (line 3): its quote is marked verified", []entry{said("turn_part", "t", "draft"), turn, credited("verified", "draft")}},
		{"record 2 (line 3): it marks the quote of record 0", []entry{credited("unverified", "badly"), turn, checked}},

		{"0 0", []entry{erased, {kind: "erase", hideFacts: true}, {kind: "export", facts: "{}", agent: 1}}},
		{"0 0", []entry{expired, expiry("2026-02-01")}},
		{"0 0", []entry{expired, {kind: "expire", facts: `{"before_seq":1}`}}},
		{"record 0 (line 1): it cites record 2 as its expire record, but that one does not reach",
			[]entry{turn.with(func(e *entry) { e.expiredBy = 2 }), turn.with(func(e *entry) { e.expiredBy = 2 }), {kind: "expire", facts: `{"before_seq":1}`}}},
		{"record 0 (line 1): it cites record 1 as its erase record, but there is no", []entry{erased}},
		{"record 0 (line 1): it cites record 1 as its erase record, but that one's kind", []entry{erased, turn}},
		{"record 0 (line 1): it cites record 1 as its erase record, but that one erases another", []entry{erased, {kind: "erase", facts: "{}", agent: 1}}},
		{"record 1 (line 2): the erase record that it cites does not come after", []entry{turn, erased}},
		{"record 0 (line 1): it cites record 1 as its expire record, but that one does not reach", []entry{expired, expiry("2026-01-01")}},
		{"record 0 (line 1): it cites record 1 as its expire record, but that one does not list",
			[]entry{said("identity", "i", "x").with(func(e *entry) { e.expiredBy = 1 }), expiry("2026-02-01")}},
		{"record 1 (line 2): the checkpoint that it cites is not", []entry{turn, {kind: "restore", facts: fmt.Sprintf(`{"key":%q,"checkpoint":%q}`, log.key, elsewhere)}}},
	} {
		file, _ := log.forge(c.entries...)
		report, err := Verify(bytes.NewReader(file), Options{Key: log.key})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(report.Evidence.Found, report.Evidence.Unchecked)
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v:\n got %s\nwant %s", c.entries, got, c.want)
		}
	}
}

func TestARewriteIsCaughtOnlyByACheckpointKeptElsewhere(t *testing.T) {
	log := newSigner(t, "log", 0)
	a, b, c := said("turn", "a", "kind"), said("turn", "b", "cruel"), said("turn", "c", "kind")
	_, kept := log.forge(a, b)
	for want, entries := range map[string][]entry{"<nil>": {a, b, c}, "rewritten": {a, c, c}, "shrunk": {a}} {
		file, _ := log.forge(entries...)
		_, alone := Verify(bytes.NewReader(file), Options{Key: log.key})
		if _, err := Verify(bytes.NewReader(file), Options{Key: log.key, Since: kept}); alone != nil || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("alone: %v; with the checkpoint: %v, want %s", alone, err, want)
		}
	}
}

func TestWhatIsWithheldNeedsAnExplanation(t *testing.T) {
	log := newSigner(t, "log", 0)
	const noAgent = 255 // Its pseudonym is zero.
	shown := func(agent byte) entry { return entry{kind: "snapshot", facts: "{}", agent: agent} }
	hidden := func(agent byte) entry { return entry{kind: "evidence", hideFacts: true, agent: agent} }
	exported := func(agent byte) entry { return entry{kind: KindExport, facts: "{}", agent: agent} }
	lost := func(agent byte, key string) entry {
		return entry{kind: KindKeyLost, facts: `{"key":"` + key + `"}`, agent: agent}
	}
	for name, c := range map[string]struct {
		gaps, first uint64
		entries     []entry
	}{
		"one agent's export":          {entries: []entry{hidden(1), hidden(noAgent), shown(0), exported(0)}},
		"an agent whose key was lost": {entries: []entry{hidden(1), shown(0), lost(1, "facts"), exported(noAgent)}},

		"part of an agent":            {gaps: 2, first: 1, entries: []entry{shown(0), hidden(0), hidden(0), exported(noAgent)}},
		"part of the one agent":       {gaps: 1, first: 1, entries: []entry{hidden(1), hidden(0), exported(0)}},
		"a whole agent":               {gaps: 1, first: 1, entries: []entry{exported(0), hidden(1), exported(noAgent)}},
		"one agent of three":          {gaps: 1, first: 2, entries: []entry{exported(0), exported(1), hidden(2)}},
		"all but one, with no record": {gaps: 2, first: 1, entries: []entry{shown(0), hidden(1), hidden(noAgent)}},
		"everything":                  {gaps: 2, entries: []entry{hidden(0), hidden(1)}},
		"a record about no agent":     {gaps: 1, entries: []entry{hidden(noAgent), shown(0), exported(noAgent)}},
		"only a month's key was lost": {gaps: 1, entries: []entry{hidden(0), lost(0, "text-2026-01"), exported(noAgent)}},
		"the lost key opens others":   {gaps: 1, entries: []entry{hidden(0), shown(0), lost(0, "facts"), exported(noAgent)}},
	} {
		file, _ := log.forge(c.entries...)
		report, err := Verify(bytes.NewReader(file), Options{Key: log.key})
		fault, failed := errors.AsType[*Error](err)
		if report.Gaps != c.gaps || failed != (c.gaps > 0) || failed && *fault.Seq != c.first {
			t.Errorf("%s: %d gaps, %v", name, report.Gaps, err)
		}
	}
}

func TestQuotesAreCheckedAsFarBackAsMemoryAllows(t *testing.T) {
	log := newSigner(t, "log", 0)
	entries := []entry{said("turn", "t", "Well done")}
	filler := said("turn", "", "")
	filler.text = `{"output":"` + strings.Repeat("x", 1<<20) + `"}`
	for i := range 2*generationBytes>>20 + 2 {
		if i == generationBytes>>20-1 {
			entries = append(entries, credited("verified", "Well"))
		}
		filler.facts = said("turn", fmt.Sprint(i), "").facts
		entries = append(entries, filler)
	}
	file, _ := log.forge(append(entries, credited("verified", "Well"))...)
	if report, err := Verify(bytes.NewReader(file), Options{Key: log.key}); err != nil || report.Evidence.Found != 1 || report.Evidence.Unchecked != 1 {
		t.Errorf("%+v, %v", report, err)
	}
}

func TestLinesAreParsedStrictly(t *testing.T) {
	log := newSigner(t, "log", 0)
	forged, _ := log.forge(said("turn", "t", "secret words"), said("turn", "u", "secret words"))
	file := string(forged)
	change := func(old, with string) string { return strings.Replace(file, old, with, 1) }
	for _, c := range [][2]string{
		{strings.ReplaceAll(file, "\n", "\r\n\n"), ""},
		{strings.TrimSpace(change(`"seq":1,`, ` "seq" : 1 , `)), ""},
		{"", "cut short"},
		{change(`"format":2`, `"novel":0,"format":3`), "format 3"},
		{change(`"format":2,`, ``), "format belongs"},
		{change(`"seq":1,`, `"seq":1,"seq":1,`), "not one JSON object"},
		{change(`"seq":1,`, `"seq":1.0,`), "not a whole number"},
		{change(`"seq":1,`, `"seq":1,"note":"unsigned",`), "unknown"},
		{change(`"seq":1,`, `"seq":1,"erased_by":2,`), "neither a record"},
		{change(`"leaf":"`, `"leaf":"\n`), "not base64"},
		{change("secret", "\xff"), "not one JSON object"},
		{change("secret", "public"), "its text is not"},
		{change("}\n", "}{}\n"), "not one JSON object"},
		{change(`"facts":`, `"facts":`+strings.Repeat("[", 20_000)), "not one JSON object"},
		{strings.Repeat("x", maxLineBytes+1), "longer than"},
		{file + file, "follows the checkpoint"},
	} {
		_, err := Verify(strings.NewReader(c[0]), Options{Key: log.key})
		if got := fmt.Sprint(err); (err == nil) != (c[1] == "") || !strings.Contains(got, c[1]) || strings.Contains(got, "words") {
			t.Errorf("%.200q:\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func FuzzVerify(f *testing.F) {
	log := newSigner(f, "log", 0)
	file, checkpoint := log.forge(credited("unverified", "Well"), said("turn", "t", "Well done"), entry{kind: "check", facts: `{"verified":[0]}`},
		entry{kind: "turn", agent: 1, erasedBy: 4}, entry{kind: "erase", facts: "{}", agent: 1})
	signed, _ := OpenCheckpoint(checkpoint, log.key)
	f.Add(file)
	f.Fuzz(func(t *testing.T, file []byte) {
		report, err := Verify(bytes.NewReader(file), Options{Key: log.key, Since: checkpoint})
		if _, located := errors.AsType[*Error](err); err != nil && !located {
			t.Errorf("an error with no place: %v", err)
		}
		if err == nil && (report.Root != signed.Root.String() || report.Disclosed+report.TextWithheld+report.Expired+report.Withheld+report.Erased != signed.Size) {
			t.Errorf("accepted what was not signed: %+v", report)
		}
	})
}
