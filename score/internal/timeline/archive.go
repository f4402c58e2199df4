package timeline

import "time"

// An Archive holds all of one agent's points in memory, and builds the timeline
// of a recent stretch without reading the rest. It is for auditors, so it
// finds what bears on what by itself and takes no links. The zero Archive is empty.
type Archive struct {
	days   map[int32][]*Point
	byKey  map[Key][]*Point
	credit map[int32]Sum // by how much all-time credit changed on each day
}

// Add files a point.
func (a *Archive) Add(point Point) {
	if a.days == nil {
		*a = Archive{map[int32][]*Point{}, map[Key][]*Point{}, map[int32]Sum{}}
	}
	p := &point
	answer := p
	if p.Kind == KindRetract {
		if answer = a.answer(p.About); answer != nil {
			a.count(answer, -1)
		}
	}
	a.days[p.Day()] = append(a.days[p.Day()], p)
	for _, key := range [...]Key{p.Self, p.About} {
		if key != 0 {
			a.byKey[key] = append(a.byKey[key], p)
		}
	}
	if answer != nil && answer.Kind == KindPractice {
		a.count(answer, 1)
	}
}

func (a *Archive) answer(key Key) *Point {
	for _, p := range a.byKey[key] {
		if p.Kind == KindPractice {
			return p
		}
	}
	return nil
}

// count enters an answer's credit for as long as it counts, or with sign -1 takes that entry back.
func (a *Archive) count(answer *Point, sign int) {
	change := func(at int64, sign int) {
		day := int32(at / int64(24*time.Hour))
		sum := a.credit[day]
		a.credit[day] = Sum{sum.Units + int64(sign)*answer.Value, sum.N + sign}
	}
	var retractions []*Point
	for _, p := range a.byKey[answer.Self] {
		if p.Kind == KindRetract {
			retractions = append(retractions, p)
		}
	}
	change(answer.Time, sign)
	if until := retractedAt(answer, map[Key][]*Point{answer.Self: retractions}); until != Never {
		change(max(until, answer.Time), -sign)
	}
}

// From builds a timeline that is good from the start of day first on. It reuses buffer, and returns it.
func (a *Archive) From(first int32, buffer []Point) (*Timeline, []Point) {
	points, carry := buffer[:0], Carry{Day: first}
	for day, filed := range a.days {
		if day >= first {
			for _, p := range filed {
				points = append(points, *p)
			}
		}
	}
	for day, change := range a.credit {
		if day < first {
			carry.Credit = Sum{carry.Credit.Units + change.Units, carry.Credit.N + change.N}
		}
	}

	taken, followed := map[*Point]bool{}, map[Key]bool{}
	follow := func(key Key) {
		if related := a.byKey[key]; len(related) > 1 && !followed[key] {
			followed[key] = true
			for _, p := range related {
				if p.Day() < first && !taken[p] {
					taken[p], points = true, append(points, *p)
				}
			}
		}
	}
	for i := 0; i < len(points); i++ { // It grows as we go.
		p := points[i]
		// Old content is reused all the time, and matters only if it was created lately.
		if follow(p.Self); p.Kind != KindContent || !p.Is(Reused) && p.Time >= StartOfDay(first) {
			follow(p.About)
		}
	}
	return Build(points, carry), points
}
