package memory

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

var roomy = Budget{File: 20_000, Total: 60_000}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, dir, name, text string) {
	t.Helper()
	name = filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(t, os.WriteFile(name, []byte(text), 0o644))
}

// open returns a store, and the folder of its agent "a", which does not exist yet.
func open(t testing.TB, budget Budget) (*Store, string) {
	base := t.TempDir()
	s, err := Open(filepath.Join(base, "{agent}", ".learner"), budget, revealsNothing, slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s, filepath.Join(base, "a", ".learner")
}

func describe(s *Snapshot) string {
	var parts []string
	for _, f := range s.Files {
		parts = append(parts, f.Path+"="+f.Text)
	}
	return strings.Join(parts, " ")
}

func paths(s *Snapshot) (names []string) {
	for _, f := range s.Files {
		names = append(names, f.Path)
	}
	return names
}

// awaitHeld waits for the held copy to change by itself: it never asks the store, which might then read.
func awaitHeld(t *testing.T, s *Store, agent, want string) {
	t.Helper()
	f, _ := s.folders.Load(agent)
	for deadline := time.Now().Add(20 * time.Second); describe(f.current.Load()) != want; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("held %q, want %q", describe(f.current.Load()), want)
		}
	}
}

func TestOrder(t *testing.T) {
	s, dir := open(t, roomy)
	want := []string{"Profile.md", "atlas.md", "atlas/maths.md", "journal/01.md", "journal/02.md", "aaa.md", "plans/may.markdown"}
	for _, name := range append([]string{"data.json", ".draft.md", ".git/x.md"}, want...) {
		write(t, dir, name, "text")
	}
	write(t, dir, "blank.md", "---\nscope: parent\n---\n \n")
	got := s.Snapshot("a", false)
	if !slices.Equal(paths(got), want) || len(got.Skipped) > 0 {
		t.Errorf("got %v, skipped %v", paths(got), got.Skipped)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	s, dir := open(t, roomy)
	const note = "---\nscope: parent\n---\n喜欢恐龙\nline two\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(note)
	must(t, err)
	for _, saved := range []string{note, "\ufeff" + note, strings.ReplaceAll(note, "\n", "\r\n"), strings.ReplaceAll(note, "\n", "\r"), utf16} {
		write(t, dir, "profile.md", saved)
		if got := describe(s.Snapshot("a", true)); got != "profile.md=喜欢恐龙\nline two" || len(s.Notes("a", []string{Parent})) != 1 {
			t.Errorf("%q gave %q", saved, got)
		}
	}
	write(t, dir, "profile.md", "GBK \xcf\xb2\xbb\xb6")
	if !s.Snapshot("a", true).Files[0].Garbled {
		t.Error("a file that is not UTF-8 was not noticed")
	}
}

func TestOnlyRegularFilesInsideAreRead(t *testing.T) {
	s, dir := open(t, roomy)
	outside := t.TempDir()
	write(t, outside, "secret.md", "secret")
	write(t, dir, "profile.md", "own")
	write(t, dir, "sparse.md", "")
	must(t, os.Truncate(filepath.Join(dir, "sparse.md"), 1<<36))
	must(t, os.Symlink(filepath.Join(outside, "secret.md"), filepath.Join(dir, "soft.md")))
	must(t, os.Link(filepath.Join(outside, "secret.md"), filepath.Join(dir, "hard.md")))
	must(t, os.Symlink(outside, filepath.Join(dir, "elsewhere")))
	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe.md"), 0o644))

	got := s.Snapshot("a", false)
	want := []Skip{{"elsewhere", IsLink}, {"hard.md", IsLink}, {"pipe.md", NotRegular}, {"soft.md", IsLink}, {"sparse.md", NotText}}
	if diff := cmp.Diff(want, got.Skipped); diff != "" || describe(got) != "profile.md=own" {
		t.Errorf("read %q; skipped: %s", describe(got), diff)
	}

	// A file can be swapped between the listing and the open.
	tree := openTree(s.locate("a"), func(string) {})
	defer tree.close()
	for _, name := range []string{"soft.md", "pipe.md", "elsewhere/secret.md"} {
		if text, _, _, err := tree.read(name, 100); err == nil {
			t.Errorf("%s was read as %q", name, text)
		}
	}
}

func TestFolderThatIsNotADirectory(t *testing.T) {
	s, dir := open(t, roomy)
	write(t, dir, "profile.md", "a's own")
	base := filepath.Dir(filepath.Dir(dir))
	must(t, os.Symlink("a", filepath.Join(base, "linked-above")))
	for _, agent := range []string{"linked", "piped"} {
		must(t, os.Mkdir(filepath.Join(base, agent), 0o755))
	}
	must(t, os.Symlink("../a/.learner", filepath.Join(base, "linked", ".learner")))
	must(t, syscall.Mkfifo(filepath.Join(base, "piped", ".learner"), 0o644))

	for agent, want := range map[string][]Skip{
		"linked-above": {{".", IsLink}}, "linked": {{".", IsLink}}, "piped": {{".", Unreadable}}, "absent": nil, "linked/../a": nil,
	} {
		if got := s.Snapshot(agent, false); len(got.Files) > 0 || !slices.Equal(got.Skipped, want) || s.Notes(agent, []string{Child}) != nil {
			t.Errorf("%s: read %q, skipped %v", agent, describe(got), got.Skipped)
		}
	}
}

func TestCutKeepsBothEnds(t *testing.T) {
	s, dir := open(t, Budget{File: 10, Total: 1000})
	write(t, dir, "exact.md", "一二三四五六七八九十")
	write(t, dir, "long.md", "一二三四五六七八九十末")
	write(t, dir, "vast.md", "---\nscope: child\n---\nfirst"+strings.Repeat("中", 1<<20)+"last!\n")
	want := []File{
		{Path: "exact.md", Text: "一二三四五六七八九十"},
		{Path: "long.md", Text: "一二三四五", End: "七八九十末", Cut: true},
		{Path: "vast.md", Text: "first", End: "last!", Cut: true},
	}
	if diff := cmp.Diff(want, s.Snapshot("a", false).Files); diff != "" {
		t.Error(diff)
	}
}

func TestOldJournalEntriesGiveWayFirst(t *testing.T) {
	s, dir := open(t, Budget{File: 1000, Total: 4500})
	for _, name := range []string{"profile.md", "journal/01.md", "journal/02.md", "journal/03.md", "journal/04.md", "plan.md"} {
		write(t, dir, name, strings.Repeat("x", 1000))
	}
	got := s.Snapshot("a", false)
	if want := []string{"profile.md", "journal/02.md", "journal/03.md", "journal/04.md", "plan.md"}; !slices.Equal(paths(got), want) {
		t.Fatalf("got %v", paths(got))
	}
	if f := got.Files[1]; !f.Cut || len(f.Text)+len(f.End) != 500 || !slices.Equal(got.Skipped, []Skip{{"journal/01.md", OverBudget}}) {
		t.Errorf("kept %d of the last entry that fits, skipped %v", len(f.Text)+len(f.End), got.Skipped)
	}
	write(t, dir, "zz.md", "---\nscope: parent\n---\nfor home")
	if notes := s.Notes("a", []string{Parent}); len(notes) != 1 || notes[0].Text != "for home" {
		t.Errorf("notes for parents: %v", notes)
	}
}

func TestCrowdedFolders(t *testing.T) {
	s, dir := open(t, roomy)
	write(t, dir, "profile.md", "kept")
	write(t, dir, strings.Repeat("d/", maxDepth+1)+"deep.md", "lost")
	for i := range maxFiles + 50 {
		write(t, dir, fmt.Sprintf("n%04d.md", i), "x")
	}
	if got := s.Snapshot("a", false); len(got.Files) != maxFiles || len(got.Skipped) != maxSkips || got.MoreSkipped != 52-maxSkips {
		t.Errorf("%d files, %d skips named, %d more", len(got.Files), len(got.Skipped), got.MoreSkipped)
	}
	s.Forget("a")
	for i := range maxEntries {
		write(t, dir, fmt.Sprint("junk", i), "")
	}
	if got := s.Snapshot("a", false); describe(got) != "profile.md=kept" || !slices.Equal(got.Skipped, []Skip{{".", TooMany}}) {
		t.Errorf("read %q, skipped %v", describe(got), got.Skipped)
	}
}

func TestWatchFollowsTheFolder(t *testing.T) {
	t.Parallel()
	s, dir := open(t, roomy)
	s.Snapshot("a", false)
	step := func(want string, change func()) {
		t.Helper()
		change()
		awaitHeld(t, s, "a", want)
	}
	step("profile.md=1", func() { write(t, dir, "profile.md", "1") })
	step("profile.md=2", func() { write(t, dir, "profile.md", "2") })
	step("profile.md=2 x/n.md=3", func() { write(t, dir, "x/n.md", "3") })
	step("profile.md=2 y/n.md=3", func() { must(t, os.Rename(dir+"/x", dir+"/y")) })
	step("profile.md=2 y/n.md=4", func() { write(t, dir, "y/n.md", "4") })
	step("atlas.md=5", func() {
		write(t, dir+".new", "atlas.md", "5")
		must(t, os.Rename(dir, dir+".old"))
		must(t, os.Rename(dir+".new", dir))
	})
	step("atlas.md=6", func() { write(t, dir, "atlas.md", "6") })
	step("atlas.md=7", func() {
		must(t, os.RemoveAll(filepath.Dir(dir)))
		write(t, dir, "atlas.md", "7")
	})
	step("atlas.md=8", func() { write(t, dir, "atlas.md", "8") })
	step("", func() { must(t, os.Remove(dir+"/atlas.md")) })
}

func TestUnwatchedFolderIsCheckedWhenRead(t *testing.T) {
	t.Parallel()
	var logged bytes.Buffer
	dir := filepath.Join(t.TempDir(), "child-7")
	s, err := Open(dir, roomy, revealsNothing, slog.New(slog.NewTextHandler(&logged, nil)))
	must(t, err)
	defer s.Close()
	// As when the system has no inotify instance left to give.
	must(t, s.watcher.system.Close())
	s.watcher.warn(&os.PathError{Op: "add", Path: dir, Err: syscall.ENOSPC})

	s.Snapshot("a", false)
	write(t, dir, "profile.md", "new")
	time.Sleep(time.Second)
	if got := describe(s.Snapshot("a", false)); got != "profile.md=new" {
		t.Errorf("a second later: %q", got)
	}
	if log := logged.String(); !strings.Contains(log, "inotify") || strings.Contains(log, "child-7") {
		t.Errorf("logged %q", log)
	}
}

func TestThousandAgents(t *testing.T) {
	t.Parallel()
	s, dir := open(t, roomy)
	folderOf := func(agent string) string { return filepath.Join(dir, "..", "..", agent, ".learner") }
	for i := range 1000 {
		agent := fmt.Sprint("c", i)
		write(t, folderOf(agent), "profile.md", agent)
		if got := describe(s.Snapshot(agent, false)); got != "profile.md="+agent {
			t.Fatalf("%s has %q", agent, got)
		}
	}
	write(t, folderOf("c99"), "profile.md", "changed")
	awaitHeld(t, s, "c99", "profile.md=changed")
	for i := range 1000 {
		s.Forget(fmt.Sprint("c", i))
	}
	if watches := s.watcher.system.WatchList(); len(watches) > 1 || s.held.Load() != 0 || s.folders.Size() != 0 {
		t.Errorf("left %d watches, %d bytes, %d folders", len(watches), s.held.Load(), s.folders.Size())
	}
}

func TestHeldBytesAreBounded(t *testing.T) {
	s, dir := open(t, roomy)
	s.maxHeld = 5000
	var readers sync.WaitGroup
	for i := range 20 {
		agent := fmt.Sprint("c", i)
		text := agent + strings.Repeat("x", 1000)
		write(t, filepath.Join(dir, "..", "..", agent, ".learner"), "profile.md", text)
		readers.Go(func() {
			for range 20 {
				if describe(s.Snapshot(agent, false)) != "profile.md="+text {
					t.Errorf("%s lost its notes", agent)
				}
			}
		})
	}
	readers.Wait()
	must(t, s.Close())
	if s.held.Load() > s.maxHeld {
		t.Errorf("%d bytes are held", s.held.Load())
	}
}

func revealsNothing(_, _ string) bool { return false }

func TestAFreshReadSeesEveryChangeAndRereadsForNoOther(t *testing.T) {
	s, dir := open(t, roomy)
	write(t, dir, "a.md", "one")
	write(t, dir, "deep/b.md", "two")
	must(t, s.Close()) // Only the stamps can tell.
	name := filepath.Join(dir, "a.md")
	for _, step := range []struct {
		change func()
		want   string
	}{
		{change: func() { write(t, dir, "a.md", "One") }, want: "a.md=One deep/b.md=two"},
		{change: func() {
			before, _ := os.Stat(name)
			write(t, dir, "a.md", "ONE")
			must(t, os.Chtimes(name, before.ModTime(), before.ModTime()))
		}, want: "a.md=ONE deep/b.md=two"},
		{change: func() { write(t, dir, "deep/c.md", "new") }, want: "a.md=ONE deep/b.md=two deep/c.md=new"},
		{change: func() { must(t, os.Link(name, filepath.Join(t.TempDir(), "other"))) }, want: "deep/b.md=two deep/c.md=new"},
		{change: func() { must(t, os.Rename(filepath.Dir(dir), filepath.Dir(dir)+"2")) }, want: ""},
		{change: func() { write(t, dir, "a.md", "back") }, want: "a.md=back"},
	} {
		s.Snapshot("a", true)
		f, _ := s.folders.Load("a")
		for f.stamps.Load().unsure {
			time.Sleep(settle / 2)
			s.Snapshot("a", true)
		}
		if !f.stamps.Load().hold() {
			t.Error("an unchanged folder would be read again")
		}
		step.change()
		if got := describe(s.Snapshot("a", true)); got != step.want {
			t.Errorf("got %q, want %q", got, step.want)
		}
	}
}
