package timeline

import (
	"maps"
	"slices"
	"time"
)

// Points are filed by day, and a score reads only some days. But a label may
// come months after its turn, and a retraction after its target. So when two
// records about one key fall on different days, each day gets a link to the other.

// AppendLinks appends the links between p's day and another day that has points about its keys.
func AppendLinks(points []Point, p Point, other int32) []Point {
	link := func(key Key, flags Flags, from, to int32) Point {
		return Point{Kind: KindLink, Flags: flags, Seq: p.Seq, Time: StartOfDay(from), About: key, Value: int64(to)}
	}
	if p.Self != 0 {
		points = append(points, link(p.Self, 0, p.Day(), other), link(p.Self, 0, other, p.Day()))
	}
	if p.About != 0 {
		content := flag(p.Kind == KindContent, Reused)
		points = append(points, link(p.About, content, p.Day(), other), link(p.About, content, other, p.Day()))
	}
	return points
}

// StartOfDay returns the first instant of a UTC day.
func StartOfDay(day int32) int64 { return int64(day) * int64(24*time.Hour) }

// complete takes all the points of some days, and adds the others that bear on them.
// It reads only the days that links lead to, and holds one of those at a time.
func (past Past) complete(points []Point, days Days) (_ []Point, err error) {
	type place struct {
		key Key
		day int32
	}
	wanted, visited := map[int32][]Key{}, map[place]bool{}
	follow := func(key Key, day int32) {
		if at := (place{key: key, day: day}); key != 0 && !days.Has(day) && !visited[at] {
			visited[at] = true
			wanted[day] = append(wanted[day], key)
		}
	}

	// Old content is reused all the time, and matters only if it was created on these days.
	created := map[Key]bool{}
	for i := range points {
		if p := &points[i]; p.Kind == KindContent && !p.Is(Reused) {
			created[p.About] = true
		}
	}
	for i := range points {
		if p := &points[i]; p.Kind == KindLink && (!p.Is(Reused) || created[p.About]) {
			follow(p.About, int32(p.Value))
		}
	}

	type position struct {
		day   int32
		index int
	}
	taken := map[position]bool{}
	var filed []Point
	for len(wanted) > 0 {
		day := slices.Min(slices.Collect(maps.Keys(wanted)))
		if filed, err = past.Read(filed[:0], day); err != nil {
			return nil, err
		}
		index := byKey(filed)
		for n := 0; n < len(wanted[day]); n++ { // It grows as we go.
			key := wanted[day][n]
			for _, i := range index[key] {
				switch p, at := &filed[i], (position{day: day, index: i}); {
				case p.Kind == KindLink:
					follow(key, int32(p.Value))
				case !taken[at]:
					taken[at] = true
					points = append(points, *p)
					follow(p.Self, day) // for its own retraction
				}
			}
		}
		delete(wanted, day)
	}
	return points, nil
}

func byKey(points []Point) map[Key][]int {
	index := map[Key][]int{}
	for i := range points {
		for _, key := range [...]Key{points[i].Self, points[i].About} {
			if key != 0 {
				index[key] = append(index[key], i)
			}
		}
	}
	return index
}
