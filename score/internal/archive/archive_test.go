package archive

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/teachclaw/substrate/score/internal/timeline"
)

func TestALongPastIsNotHeldAndStillCounts(t *testing.T) {
	const answers, perDay = 100_000, 200
	var a Archive
	var agent Agent
	var seq uint64
	add := func(p timeline.Point, day int32) {
		seq++
		p.Seq, p.Time = seq, timeline.StartOfDay(day)
		if err := a.Add(&agent, &p); err != nil {
			t.Fatal(err)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	keys := make([]timeline.Key, answers)
	for i := range keys {
		keys[i] = timeline.Key(random.Uint64() | 1)
		add(timeline.Point{Kind: timeline.KindPractice, Self: keys[i], Value: timeline.Unit}, int32(i/perDay))
	}
	const today, retracted = answers / perDay, 50
	for i := range retracted { // half of them before the days that are loaded
		add(timeline.Point{Kind: timeline.KindRetract, Flags: timeline.OfAnswer, About: keys[i*997]}, today-int32(i%2)*100)
	}
	seen := seq
	add(timeline.Point{Kind: timeline.KindPractice, Value: timeline.Unit}, 3)

	past, err := a.Past(&agent, seen)
	if err != nil {
		t.Fatal(err)
	}
	days := timeline.Since(timeline.StartOfDay(today - 5))
	loaded, loadErr := past.Load(days, nil)
	points, pointsErr := past.Points(days, nil)
	if err := errors.Join(loadErr, pointsErr); err != nil {
		t.Fatal(err)
	}
	if got := loaded.Credit(timeline.StartOfDay(today)); got.N != answers-retracted || len(points) > 6*perDay {
		t.Errorf("%d answers count, from %d points", got.N, len(points))
	}
	if held := a.waiting + len(a.log.tail) + len(a.index.entries.tail); held > 3*inMemory {
		t.Errorf("%d bytes are in memory", held)
	}
}
