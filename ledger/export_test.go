package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
)

func TestAnExportDisclosesWhatItIsAskedTo(t *testing.T) {
	t.Parallel()
	base := newSite(t).live()
	base.close()
	for _, c := range []struct {
		options      ExportOptions
		counts       string // disclosed, text withheld, expired, withheld, erased
		evidence     audit.Evidence
		shows, hides string
	}{
		{ExportOptions{}, "10 0 2 0 1", audit.Evidence{Credit: 2, Unverified: 1, Found: 2}, "Standing|想得|Ada's|0.5|mia-kept", ""},
		{ExportOptions{NoText: true}, "5 5 2 0 1", audit.Evidence{Credit: 2, Unverified: 1, Unchecked: 2}, "0.5|mia-kept", `Standing|好|Ada's|Pip|"text":{`},
		{ExportOptions{Agent: "mia-kept"}, "6 0 2 4 1", audit.Evidence{Credit: 1, Unverified: 1, Found: 1}, "Standing|想得", "ada-other|Ada's|0.5|tombstone"},
	} {
		s := base.copyOf().open()
		c.options.By = event.Writer{Role: "auditor", Name: "inspector"}
		file, r := s.export(c.options)
		if got := fmt.Sprint(r.Disclosed, r.TextWithheld, r.Expired, r.Withheld, r.Erased); got != c.counts || r.Evidence != c.evidence || r.Gaps != 0 {
			t.Errorf("%+v: counts %s, want %s; evidence %+v", c.options, got, c.counts, r.Evidence)
		}
		for word := range strings.SplitSeq(c.shows+"|inspector", "|") {
			if !bytes.Contains(file, []byte(word)) {
				t.Errorf("%+v lacks %q", c.options, word)
			}
		}
		for word := range strings.SplitSeq(c.hides+"|bo-erased|Bo's|January|Old Name", "|") {
			if word != "" && bytes.Contains(file, []byte(word)) {
				t.Errorf("%+v discloses %q", c.options, word)
			}
		}
		s.close()
	}
}

func TestEveryChangedByteOfAnExportIsCaught(t *testing.T) {
	t.Parallel()
	s := newSite(t).live()
	file, _ := s.export(ExportOptions{Agent: "mia-kept"})
	// seen returns all that a reader is told.
	seen := func(file []byte) (string, error) {
		var told strings.Builder
		report, err := audit.Verify(bytes.NewReader(file), audit.Options{Key: s.VerifierKey(), Visit: func(r event.Record) error {
			fmt.Fprintln(&told, r.Seq, r.Recorded.UnixNano(), r.Kind, r.Pseudonym, string(r.Facts), string(r.Text), r.TextExpired)
			return nil
		}})
		return fmt.Sprint(told.String(), report), err
	}
	want, _ := seen(file)
	for i := range file {
		mask := []byte{1, 2, 0x20, 0x80}[i%4]
		file[i] ^= mask
		if got, err := seen(file); err == nil && got != want {
			t.Fatalf("byte %d was changed, and the export verifies with other content", i)
		}
		file[i] ^= mask
	}
}

func TestAFailureNamesTheFirstBadRecord(t *testing.T) {
	t.Parallel()
	s := newSite(t).live()
	file, report := s.export(ExportOptions{Agent: "mia-kept"})
	lines := strings.SplitAfter(string(file), "\n")
	blames := func(what string, seq int, lines []string) {
		t.Helper()
		_, err := audit.Verify(strings.NewReader(strings.Join(lines, "")), audit.Options{Key: s.VerifierKey()})
		if fault, ok := errors.AsType[*audit.Error](err); !ok || fault.Seq == nil || *fault.Seq != uint64(seq) {
			t.Errorf("%s record %d: %v", what, seq, err)
		}
	}
	for seq := range int(report.Records) {
		blames("dropped", seq, slices.Delete(slices.Clone(lines), seq, seq+1))
		blames("cut at", seq, lines[:seq])
		blames("repeated before", seq+1, slices.Insert(slices.Clone(lines), seq, lines[seq]))
		if swapped := slices.Clone(lines); seq+1 < int(report.Records) {
			swapped[seq], swapped[seq+1] = swapped[seq+1], swapped[seq]
			blames("swapped", seq, swapped)
		}
		// In base64, these lie in the link to the leaf before and in the commitment to the facts.
		for _, at := range []int{50, 100} {
			changed := slices.Clone(lines)
			at += strings.Index(lines[seq], `"leaf":"`) + len(`"leaf":"`)
			other := map[bool]string{true: "B", false: "A"}[lines[seq][at] == 'A']
			changed[seq] = lines[seq][:at] + other + lines[seq][at+1:]
			blames("changed the leaf of", seq, changed)
		}
	}
}

// A writerFunc calls a function before the first write.
type writerFunc struct {
	io.Writer
	first func()
}

func (w *writerFunc) Write(p []byte) (int, error) {
	if first := w.first; first != nil {
		w.first = nil
		first()
	}
	return w.Writer.Write(p)
}

func TestWritesErasureAndExpiryGoOnDuringAnExport(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.send(turns("filler", 900)...)
	s.send(identity("mia", "Old Name"), turn("mia", "t", "Mia's words"), turn("bo", "t", "Bo's words"))
	s.wait(january.AddDate(0, 2, 0).Sub(january))
	s.send(identity("mia", "New Name"))

	var file bytes.Buffer
	s.check(s.Export(t.Context(), &writerFunc{&file, func() {
		s.send(turn("mia", "later", "later words"))
		s.erase("bo")
		_, err := s.Expire(t.Context(), january.AddDate(0, 1, 0))
		s.check(err)
	}}, ExportOptions{}))
	report, err := audit.Verify(bytes.NewReader(file.Bytes()), audit.Options{Key: s.VerifierKey()})
	s.check(err)
	if report.Records != 908 || report.Withheld+report.TextWithheld != 0 || report.Erased != 1 || report.Expired == 0 {
		t.Errorf("the export must reach the records that say what was destroyed meanwhile: %+v", report)
	}
	for _, word := range []string{"Bo's", "Mia's", "Old Name"} {
		if bytes.Contains(file.Bytes(), []byte(word)) {
			t.Errorf("the export has %q", word)
		}
	}
}

func TestProofsHoldAtEverySize(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var heads []audit.Checkpoint
	all := turns("a", 140)
	for len(all) > 0 {
		head, err := audit.OpenCheckpoint(s.checkpoint(), s.VerifierKey())
		s.check(err)
		heads = append(heads, head)
		n := min(len(all), 1+len(heads)%8)
		s.send(all[:n]...)
		all = all[n:]
	}
	s.open()
	for _, old := range heads {
		p, err := s.ProveConsistency(old.Size)
		s.check(err)
		now, err := audit.OpenCheckpoint(p.Checkpoint, s.VerifierKey())
		s.check(errors.Join(err, audit.CheckConsistency(old, now, p.Proof)))
	}
	for seq := range s.Size() {
		p, err := s.ProveInclusion(seq)
		s.check(err)
		_, err = p.Check(s.VerifierKey())
		s.check(err)
	}
	if _, err := s.ProveInclusion(s.Size()); !errors.Is(err, ErrNotFound) {
		t.Errorf("past the end: %v", err)
	}
}

// BenchmarkAudit measures a ledger of lessons: for each turn with about 400 bytes
// of Chinese, one answer and one verdict, of which every tenth is credit with a quote.
func BenchmarkAudit(b *testing.B) {
	s := newSite(b)
	for batch := range 100 {
		var events []event.Event
		for i := range 333 {
			agent, id := fmt.Sprint("child-", i%30), fmt.Sprint(batch, "-", i)
			said := turn(agent, id, strings.Repeat("先找到公分母，再把分子相加。", 8)+id)
			said.Input = "二分之一加三分之一等于多少？我算出来是五分之二。"
			verdict := credit(agent, id, "先找到公分母")
			if i%10 != 0 {
				verdict.ScoreDelta, verdict.Snippet = new(0.0), ""
			}
			events = append(events, said, verdict, event.Event{Type: event.Practice, AgentID: agent, Correct: new(1.0), Skill: "fractions"})
		}
		s.send(events...)
	}
	file, report := s.export(ExportOptions{})
	measure := func(name string, do func() error) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(file)))
			for b.Loop() {
				if err := do(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(report.Records)*float64(b.N)/b.Elapsed().Seconds(), "records/s")
		})
	}
	measure("verify", func() error {
		_, err := audit.Verify(bytes.NewReader(file), audit.Options{Key: s.VerifierKey()})
		return err
	})
	measure("export", func() error { return s.Export(b.Context(), io.Discard, ExportOptions{}) })
}
