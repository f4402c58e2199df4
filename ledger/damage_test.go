package ledger

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
)

var (
	damageRounds = flag.Int("rounds", 24, "how many data directories to damage")
	damageSeed   = flag.Uint64("seed", 1, "the seed of the first of them")
)

// served returns, by seq, the records that the ledger gives undamaged.
func (s *site) served() map[uint64]string {
	s.t.Helper()
	all := map[uint64]string{}
	for r, err := range s.Records(s.t.Context(), 0, s.Size(), Filter{Text: true}) {
		s.check(err)
		if !r.Damaged {
			all[r.Seq] = fmt.Sprint(r.Agent, string(r.Facts), string(r.Text))
		}
	}
	return all
}

// lacks returns the records of want that the ledger does not serve. It must serve none changed.
func (s *site) lacks(want map[uint64]string) (lost []uint64) {
	s.t.Helper()
	got := s.served()
	for _, seq := range slices.Sorted(maps.Keys(want)) {
		r, err := s.Read(seq)
		content, scanned := got[seq]
		switch {
		case !scanned || r.Text == nil && content != want[seq] && strings.HasPrefix(want[seq], content):
			lost = append(lost, seq)
		case content != want[seq]:
			s.t.Fatalf("record %d was served changed", seq)
		case err != nil && !errors.Is(err, ErrDamaged):
			s.t.Fatalf("record %d: %v", seq, err)
		}
	}
	return lost
}

// filesIn returns each file's content without the zeros at its end, by its path under dir.
func (s *site) filesIn() map[string][]byte {
	files := map[string][]byte{}
	s.check(fs.WalkDir(os.DirFS(s.dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(filepath.Join(s.dir, path))
		if err != nil {
			return err
		}
		defer file.Close()
		content := make([]byte, 1<<20)
		n, _ := file.Read(content)
		files[path] = bytes.Clone(bytes.TrimRight(content[:n], "\x00"))
		return nil
	}))
	return files
}

// salvaged returns the site that a salvage and a restore give, and the losses that the salvage named.
func (s *site) salvaged() (*site, []string) {
	s.t.Helper()
	s.close()
	before := s.filesIn()
	var backup bytes.Buffer
	s.check(Salvage(s.t.Context(), s.dir, &backup))
	if !maps.EqualFunc(before, s.filesIn(), bytes.Equal) {
		s.t.Fatal("the salvage wrote to its source")
	}
	return s.restoredDespiteLoss(backup.Bytes())
}

func (s *site) restoredDespiteLoss(backup []byte) (*site, []string) {
	s.t.Helper()
	_, losses, err := CheckBackup(bytes.NewReader(backup))
	s.check(err)
	restored, _, err := s.restored(backup, RestoreOptions{AcceptLoss: true})
	s.check(err)
	return restored, losses
}

// verdict verifies an export, which may be damaged and have no other fault.
func (s *site) verdict() *audit.Report {
	s.t.Helper()
	var file bytes.Buffer
	s.check(s.Export(s.t.Context(), &file, ExportOptions{}))
	report, err := audit.Verify(&file, audit.Options{Key: s.VerifierKey()})
	if report == nil || report.Gaps > 0 || (err != nil) != (report.Unexplained > 0) {
		s.t.Fatalf("the export: %+v, %v", report, err)
	}
	return report
}

// flip changes a bit just behind the first place where the files of that pattern hold mark.
func (s *site) flip(pattern string, mark []byte, after int) (path string) {
	s.t.Helper()
	paths, _ := filepath.Glob(filepath.Join(s.dir, storeDir, pattern))
	for _, path := range paths {
		content, err := os.ReadFile(path)
		s.check(err)
		if at := bytes.Index(content, mark); at >= 0 {
			content[at+after] ^= 1
			s.check(os.WriteFile(path, content, 0o600))
			return path
		}
	}
	s.t.Fatalf("no %s holds that", pattern)
	return ""
}

func (s *site) leafOf(seq uint64) []byte {
	proof, err := s.ProveInclusion(seq)
	s.check(err)
	return proof.Leaf
}

func longTurns(agent string, n int) (events []event.Event) {
	for i := range n {
		events = append(events, turn(agent, fmt.Sprint("long", i), strings.Repeat("好", 240)+fmt.Sprint(i)))
	}
	return events
}

func TestAFlippedBitInTheNewestValueLogCostsOneRecord(t *testing.T) {
	t.Parallel()
	base := newSite(t)
	base.send(longTurns("mia", 100)...)
	want, leaf := base.served(), base.leafOf(1)
	killed := base.copyOf()
	base.close()
	for name, after := range map[string]int{"its length": -22, "its leaf": 40, "its words": 900} {
		for _, from := range []*site{base, killed} {
			s := from.copyOf()
			path := s.flip("*.vlog", leaf, after)
			before := sha256.Sum256(s.filesIn()[strings.TrimPrefix(path, s.dir+"/")])
			lost, expected := s.open().open().lacks(want), []uint64{1}
			if after < 0 { // Badger's header is not needed.
				expected = nil
			}
			if !slices.Equal(lost, expected) || before != sha256.Sum256(s.filesIn()[strings.TrimPrefix(path, s.dir+"/")]) {
				t.Fatalf("%s: lost %v, or the file changed", name, lost)
			}
			if d := s.open().Damage(); d.Records != len(lost) || s.LostSince("mia", time.Time{}) != (lost != nil) {
				t.Errorf("%s: after a restart it knows of %+v", name, d)
			}
			if r := s.verdict(); r.Unexplained != uint64(len(lost)) || strings.HasSuffix(r.Origin, audit.DamagedOrigin) {
				t.Errorf("%s: %+v", name, r)
			}
			s.send(longTurns("mia", 101)...)
			s.close()
		}
	}
}

func TestALostLeafIsAHoleInExportsAndRestores(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.send(longTurns("mia", 100)...)
	want, leaf := s.served(), s.leafOf(7)
	s.close()
	s.flip("*.vlog", leaf, 100)
	s.flip("*.vlog", leaf[:90], 80)
	if r := s.open().verdict(); r.Unexplained != 1 || !strings.HasSuffix(r.Origin, audit.DamagedOrigin) {
		t.Errorf("%+v", r)
	}
	restored, losses := s.restoredDespiteLoss(s.backup())
	again, _ := restored.restoredDespiteLoss(restored.backup())
	for _, s := range []*site{restored, again} {
		if r := s.verdict(); r.Damaged != 1 || r.Unexplained != 0 || !slices.Equal(s.lacks(want), []uint64{7}) || s.Damage().Err() != nil {
			t.Errorf("after %q: %+v, %+v", losses, r, s.Damage())
		}
	}
}

func TestABrokenJournalIsLeftAloneAndATornOneStarts(t *testing.T) {
	t.Parallel()
	base := newSite(t)
	for i := range 9 {
		base.send(turn("mia", fmt.Sprint(i), "words"))
	}
	anchor := base.filesIn()[anchorFile]
	base.send(turn("mia", "last", "words"))
	want := base.served()
	for _, seq := range []uint64{1, 9} {
		s := base.copyOf()
		path := s.flip("*.mem", base.leafOf(seq), 200)
		before := s.filesIn()
		if wantWords(t, s.tryOpen(), path); !maps.EqualFunc(before, s.filesIn(), bytes.Equal) {
			t.Error("the start changed a file")
		}
		restored, _ := s.salvaged()
		if lost := restored.lacks(want); !slices.Equal(lost, []uint64{seq}) {
			t.Errorf("the salvage lost %v", lost)
		}
	}

	// The same bytes are a torn tail if the commit was never acknowledged.
	s := base.copyOf()
	s.flip("*.mem", base.leafOf(9), 200)
	s.check(os.WriteFile(filepath.Join(s.dir, anchorFile), anchor, 0o600))
	if s.open().Size() != 9 || s.Damage().Err() != nil {
		t.Errorf("%d records, %v", s.Size(), s.Damage().Err())
	}
}

func TestALostKeyCostsWhatItSeals(t *testing.T) {
	t.Parallel()
	base := newSite(t).live()
	_, err := base.Append(t.Context(), Batch{Notes: []Note{{Kind: "public", Facts: struct{}{}, Text: struct{}{}}}})
	base.check(err)
	public, _ := filepath.Glob(filepath.Join(base.ringsDir(), event.Pseudonym{}.String(), "text*"))
	want := base.served()
	for key, expected := range map[string][]uint64{
		base.keyFile("ada-other", "facts"): {7, 8, 9},
		base.keyFile("ada-other", "text"):  {7, 8},
		public[0]:                          {12},
	} {
		s := base.copyOf()
		path := strings.Replace(key, base.dir, s.dir, 1)
		s.check(os.Rename(path, path+"-away"))
		s.check(s.open().ScrubSlowly(t.Context(), 0))
		if wantWords(t, s.Damage().Err(), path); !slices.Equal(s.lacks(want), expected) || s.verdict().Unexplained != uint64(len(expected)) {
			t.Errorf("without %s it lacks %v", key, s.lacks(want))
		}
		s.send(turn("ada-other", "new", "words"), turn("mia-kept", "new", "words"))
		s.check(os.Rename(path+"-away", path))
		if lost := s.open().lacks(want); lost != nil {
			t.Errorf("with %s back it lacks %v", key, lost)
		}
		if s.erase("ada-other"); strings.Contains(s.agentsOnDisk(), "ada") {
			t.Errorf("with %s back, an erasure leaves keys", key)
		}
	}
}

func TestTheWordsOfAnAgentThatIsSetAsideExpire(t *testing.T) {
	t.Parallel()
	s := newSite(t).live()
	facts, words := s.keyFile("ada-other", "facts"), s.keyFile("ada-other", "text")
	s.check(os.Rename(facts, facts+"-away"))
	s.wait(60 * 24 * time.Hour)
	_, err := s.open().Expire(t.Context(), s.now())
	s.check(err)
	if _, err := os.Stat(words); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the key to its words remains: %v", err)
	}
	s.check(os.Rename(facts+"-away", facts))
	s.check(s.open().ScrubSlowly(t.Context(), 0))
	if r, err := s.Turn("ada-other", "t"); err != nil || !r.TextExpired || s.Damage().Err() != nil {
		t.Errorf("with its key back, expired is %t: %v, %v", r.TextExpired, err, s.Damage().Err())
	}
}

// TestAnyDamageIsSurvivedOrNamed damages a byte, cuts a tail or removes a file, anywhere in a data directory.
func TestAnyDamageIsSurvivedOrNamed(t *testing.T) {
	t.Parallel()
	base := newSite(t).live()
	for _, agent := range []string{"cy", "di"} { // Each start makes a table and a value log.
		base.send(turns(agent, 60)...)
		base.open()
	}
	for _, e := range turns("ed", 30) {
		base.send(e)
	}
	want, traces, killed := base.served(), base.traces(), base.copyOf()
	base.close()

	outcomes := map[string]int{}
	for round := range uint64(*damageRounds) {
		seed := *damageSeed + round
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			from := siteAt(t, []*site{base, killed}[random.IntN(2)].dir)
			from.wall.Store(base.wall.Load())
			outcomes[from.copyOf().survives(random, want, traces)]++
		})
	}
	for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
		t.Logf("%4d  %s", outcomes[outcome], outcome)
	}
}

// spoil damages one file. It returns the file's path under the directory, and what it did.
func (s *site) spoil(random *rand.Rand) (name, how string) {
	files := s.filesIn()
	var names []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		names = append(names, name)
		if len(files[name]) > 2000 { // Those that hold records are chosen more often.
			names = append(names, slices.Repeat([]string{name}, 7)...)
		}
	}
	name = names[random.IntN(len(names))]
	path, content := filepath.Join(s.dir, name), files[name]
	at := random.IntN(max(len(content), 1))
	switch kind := random.IntN(4); {
	case kind == 0 || len(content) == 0:
		s.check(os.Remove(path))
		return name, "file removed"
	case kind == 1:
		s.check(os.Truncate(path, int64(at)))
		return name, "tail cut"
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	s.check(err)
	_, err = file.WriteAt([]byte{content[at] ^ byte(1+random.IntN(255))}, int64(at))
	s.check(errors.Join(err, file.Close()))
	return name, "byte changed"
}

// A trace is what a record needs of the files: its stored bytes, and its keys.
type trace struct {
	stored []byte
	keys   []string
}

func (s *site) traces() map[uint64]trace {
	all := map[uint64]trace{}
	s.check(s.read(func(v *view) error {
		for seq := range s.Size() {
			r := v.stored(seq)
			ring := filepath.Join(ringsDir, r.public.Pseudonym.String())
			if string(r.factsKey) == systemKey {
				ring = filepath.Join(ringsDir, event.Pseudonym{}.String())
			}
			all[seq] = trace{stored: r.encode(), keys: []string{filepath.Join(ring, "facts"), filepath.Join(ring, string(r.textKey))}}
		}
		return nil
	}))
	return all
}

// survives requires that a start serves every record or names a loss, that it destroys
// nothing, and that a salvage then gives back every record that the damage did not touch.
func (s *site) survives(random *rand.Rand, want map[uint64]string, traces map[uint64]trace) (outcome string) {
	name, how := s.spoil(random)
	s.t.Logf("%s: %s", name, how)
	left := bytes.Join(slices.Collect(maps.Values(s.filesIn())), make([]byte, 8))
	touched := func(seq uint64) bool {
		return !bytes.Contains(left, traces[seq].stored) || slices.Contains(traces[seq].keys, name)
	}

	outcome = "no start, cause named"
	if err := s.tryOpen(); err == nil {
		s.check(s.ScrubSlowly(s.t.Context(), 0))
		named := s.Damage().Err() != nil
		lost := s.lacks(want)
		if lost != nil && (!named || s.verdict().Unexplained == 0) {
			s.t.Fatalf("records %v are lost in silence", lost)
		}
		restored, _ := s.restoredDespiteLoss(s.backup())
		if lacking := restored.lacks(want); len(lacking) > len(lost) {
			s.t.Fatalf("it serves all but %v, and its backup lacks %v", lost, lacking)
		}
		s.send(turn("newcomer", "t", "words"))
		if outcome = "started, loss named"; lost == nil {
			outcome = "started, all served"
		}
	} else if !errors.Is(err, ErrDamaged) && !strings.Contains(err.Error(), formatFile) {
		s.t.Fatalf("the start names no damage: %v", err)
	}

	restored, losses := s.salvaged()
	lost := restored.lacks(want)
	// The entry's key and checksum are not in its trace, so one more record may have been touched.
	untouched := slices.DeleteFunc(slices.Clone(lost), touched)
	if len(untouched) > 1 || len(untouched) == 1 && how == "file removed" || lost != nil && losses == nil {
		s.t.Fatalf("the salvage lost the intact records %v, and named %q", untouched, losses)
	}
	if restored.verdict().Unexplained > 0 || restored.Damage().Err() != nil || strings.Contains(restored.agentsOnDisk(), "bo-erased") {
		s.t.Fatalf("the restored ledger is not sound: %v", restored.Damage().Err())
	}
	for r, err := range restored.Records(s.t.Context(), 0, restored.Size(), Filter{Kinds: []string{string(event.Turn)}}) {
		s.check(err)
		_, err = restored.Find(r.Agent, event.Turn, r.Event.ID)
		s.check(err)
	}
	return fmt.Sprintf("%s: %s; the salvage lost %s", how, outcome, []string{"none", "one", "several"}[min(len(lost), 2)])
}
