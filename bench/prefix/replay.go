package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

const syncInterval = 10 * time.Minute

// vocabulary fills the simulated text. Only lengths and changes matter to the result.
var vocabulary = map[string][]string{
	"en": strings.SplitAfter("add the two fractions find a common denominator first then try one more step ", " "),
	"zh": strings.SplitAfter("先通分，再把分子相加，想一想为什么，然后自己试一题，", "，"),
}

// A lesson is the simulated child, tutor and notes.
type lesson struct {
	*rand.Rand
	language, dir string
	notes         map[string][]string // lines, by file
}

// text returns between low and about high bytes of words.
func (l *lesson) text(low, high int) string {
	var out strings.Builder
	words := vocabulary[l.language]
	for size := low + l.IntN(high-low); out.Len() < size; {
		out.WriteString(words[l.IntN(len(words))])
	}
	return strings.TrimSpace(out.String())
}

func (l *lesson) line() string { return "- " + l.text(60, 140) }

// takeNotes adds to the journal on every turn, and corrects a line of the atlas on every fifth and of the profile on every twentieth.
func (l *lesson) takeNotes(turn int) (err error) {
	l.notes["journal.md"] = append(l.notes["journal.md"], l.line())
	if turn%5 == 0 {
		l.notes["atlas.md"][l.IntN(len(l.notes["atlas.md"]))] = l.line()
	}
	if turn%20 == 0 {
		l.notes["profile.md"][l.IntN(len(l.notes["profile.md"]))] = l.line()
	}
	for name, lines := range l.notes {
		draft := filepath.Join(l.dir, ".draft") // so that no half-written note is ever seen
		err = errors.Join(err, os.WriteFile(draft, []byte(strings.Join(lines, "\n")), 0o600), os.Rename(draft, filepath.Join(l.dir, name)))
	}
	return err
}

// board returns a scoreboard on which every value has moved.
func (l *lesson) board() *score.Board {
	b := &score.Board{Dims: map[string]score.Value{}}
	for _, key := range score.Keys() {
		value := float64(l.IntN(7))
		if key.Ratio {
			value = l.Float64()
		}
		b.Dims[key.Name] = score.Value{Value: &value, WeekAgo: &value, WeekTrend: new(score.Up)}
	}
	return b
}

// replay plays one conversation to an engine of each layout.
func replay(language string, turns int, seed uint64) ([]result, error) {
	dir, err := os.MkdirTemp("", "prefix")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	composer, err := compose.New(compose.Options{MemoryPath: dir})
	if err != nil {
		return nil, err
	}
	defer composer.Close()

	l := &lesson{rand.New(rand.NewPCG(seed, 0)), language, dir, map[string][]string{}}
	for range 10 {
		l.notes["profile.md"] = append(l.notes["profile.md"], l.line())
		l.notes["atlas.md"] = append(l.notes["atlas.md"], l.line(), l.line())
		l.notes["journal.md"] = append(l.notes["journal.md"], l.line(), l.line(), l.line(), l.line())
	}
	in := compose.Input{
		Agent: "simulated", Online: true, Board: l.board(), Now: time.Date(2026, 5, 11, 16, 0, 0, 0, time.UTC),
		Identity: &event.Event{Name: "Pip", Language: language, Tone: l.text(40, 60), Instructions: l.text(300, 400)},
	}
	all, synced := engines(), in.Now
	for turn := range turns {
		if err := l.takeNotes(turn); err != nil {
			return nil, err
		}
		if in.Now = in.Now.Add(time.Duration(20+l.IntN(80)) * time.Second); in.Now.Sub(synced) >= syncInterval {
			in.Board, synced = l.board(), in.Now
		}
		child, reply := l.text(10, 120), l.text(150, 600)
		for _, e := range all {
			if err := e.turn(composer, in, child, reply); err != nil {
				return nil, fmt.Errorf("turn %d, %s: %w", turn+1, e.layout, err)
			}
		}
	}
	var results []result
	for _, e := range all {
		results = append(results, e.result)
	}
	return results, nil
}
