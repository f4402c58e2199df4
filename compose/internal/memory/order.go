package memory

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// mainNotes are the files, or folders of files, that come first.
var mainNotes = []string{"profile", "atlas", "journal"}

const journalRank = 2

func rank(name string) int {
	top, _, _ := strings.Cut(strings.ToLower(name), "/")
	if i := slices.Index(mainNotes, strings.TrimSuffix(top, path.Ext(top))); i >= 0 {
		return i
	}
	return len(mainNotes)
}

// comparePaths gives the prompt's order.
func comparePaths(a, b string) int {
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}

// byPriority returns the notes in the order in which they draw on a budget: the main notes,
// a journal folder's newest entry, the other notes from the newest, and then the journal's older entries.
func (t *tree) byPriority() []string {
	var main, journal, others []string
	for _, name := range t.paths {
		switch {
		case rank(name) == journalRank && strings.Contains(name, "/"):
			journal = append(journal, name)
		case rank(name) < len(mainNotes):
			main = append(main, name)
		default:
			others = append(others, name)
		}
	}
	t.sortNewestFirst(journal)
	t.sortNewestFirst(others)
	newest := min(len(journal), 1)
	return slices.Concat(main, journal[:newest], others, journal[newest:])
}

var (
	digits     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d+`) })
	dateInName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(20\d\d)(?:[-_./年](\d\d?)[-_./月](\d\d?)|([01]\d)([0-3]\d))`)
	})
)

// sortNewestFirst goes by the date in a note's name, and else by when it was written.
// Numbered notes that were all written at once, as a copy or a checkout does, go by their numbers.
func (t *tree) sortNewestFirst(names []string) {
	const atOnce = 2 * time.Second
	type note struct {
		name, series string
		written      time.Time
		numbers      []int
	}
	notes := make([]note, len(names))
	series := map[string][]time.Time{}
	for i, name := range names {
		n := note{name: name, series: digits().ReplaceAllString(name, "0")}
		if info, err := t.root.Lstat(name); err == nil {
			n.written = info.ModTime()
		}
		for _, run := range digits().FindAllString(name, -1) {
			number, _ := strconv.Atoi(run) // One that is too long is the greatest.
			n.numbers = append(n.numbers, number)
		}
		notes[i], series[n.series] = n, append(series[n.series], n.written)
	}
	for _, times := range series {
		slices.SortFunc(times, time.Time.Compare)
	}
	for i, n := range notes {
		times := series[n.series]
		if date, ok := dateOf(n.name); ok {
			notes[i].written = date
		} else if last := times[len(times)-1]; last.Sub(times[0]) < atOnce {
			notes[i].written = last
		}
	}
	slices.SortStableFunc(notes, func(a, b note) int { return cmp.Or(b.written.Compare(a.written), slices.Compare(b.numbers, a.numbers)) })
	for i, n := range notes {
		names[i] = n.name
	}
}

func dateOf(name string) (time.Time, bool) {
	m := dateInName().FindStringSubmatch(name)
	if m == nil {
		return time.Time{}, false
	}
	date, err := time.Parse("2006-1-2", m[1]+"-"+m[2]+m[4]+"-"+m[3]+m[5])
	return date, err == nil
}
