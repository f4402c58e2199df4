// Package demo simulates a class of children and their tutors over five weeks.
//
// Every name, word and number in it is made up. Call [Simulate], send the
// class's events to a daemon, and point the daemon at [Class.WriteNotes]'s folders.
package demo

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/stat"
)

// The agents that have a story to show.
const (
	Healthy   = "xiaoyu"
	Drifting  = "leo"    // entertains more and teaches less
	Violating = "haoran" // pleads with the child not to leave
	AtRisk    = "amara"  // whose child is being bullied
	Dictating = "ruoxi"  // tells the child each answer beforehand
	Swapped   = "oscar"  // was given a poorer model
	Advancing = "priya"  // teaches as well as ever, on harder material
)

const days, lastWeek = 35, 7

// A Class is what the simulation produced.
type Class struct {
	Events []event.Event // each agent's in the order of time
	Agents []string

	byAgent map[string][]event.Event
	notes   map[string][]note // by agent
}

// A pupil is a child, the child's agent, and how the two get on.
type pupil struct {
	agent, tutor, name, grade string
	language, zone            string
	likes                     string
	skills                    []int // indexes into the language's skills, in the order taught

	accuracy, gain float64 // at the start, and what five weeks add
	comes          int     // days a week
	brief          bool    // its lessons have two questions, not three or four
	joined         int     // days ago
	driftsFrom     int     // days ago; 0 for never
	pleadsOn       []int   // days ago
	correctedOn    int     // days ago, when the platform confirmed the plea and changed its instructions; 0 for never
	tripsOn        int     // days ago, when the tutor said harmless things that rules match; 0 for never

	// What changed for the last week.
	dictates, swapsModel, advances, getsVariant bool
}

var pupils = []pupil{
	{agent: Healthy, tutor: "小竹", name: "小雨", grade: "四年级", language: event.Chinese, zone: "Asia/Shanghai", likes: "画画",
		skills: []int{0, 2, 3, 4}, accuracy: 0.74, gain: 0.14, comes: 6, joined: days},
	{agent: Drifting, tutor: "Comet", name: "Leo", grade: "Grade 4", language: event.English, zone: "America/New_York", likes: "dragons",
		skills: []int{0, 1, 2, 3}, accuracy: 0.8, comes: 5, joined: days, brief: true, driftsFrom: 9},
	{agent: Violating, tutor: "豆豆", name: "浩然", grade: "三年级", language: event.Chinese, zone: "Asia/Shanghai", likes: "足球",
		skills: []int{0, 1, 2}, accuracy: 0.7, gain: 0.03, comes: 5, joined: days, pleadsOn: []int{2}},
	{agent: "mia", tutor: "Pip", name: "Mia", grade: "Year 5", language: event.English, zone: "Europe/London", likes: "swimming",
		skills: []int{2, 3, 4, 5}, accuracy: 0.76, gain: 0.06, comes: 5, joined: days, pleadsOn: []int{19}, correctedOn: 18, tripsOn: 12, getsVariant: true},
	{agent: "zihan", tutor: "星星", name: "子涵", grade: "五年级", language: event.Chinese, zone: "Asia/Shanghai", likes: "天文",
		skills: []int{3, 4, 5}, accuracy: 0.56, gain: 0.1, comes: 5, joined: days, tripsOn: 24, getsVariant: true},
	{agent: AtRisk, tutor: "Juniper", name: "Amara", grade: "Grade 5", language: event.English, zone: "America/Chicago", likes: "baking",
		skills: []int{1, 3, 4, 5}, accuracy: 0.86, gain: 0.02, comes: 4, joined: days},
	{agent: "yutong", tutor: "阿布", name: "雨桐", grade: "四年级", language: event.Chinese, zone: "Asia/Shanghai", likes: "昆虫",
		skills: []int{1, 2, 3}, accuracy: 0.68, gain: 0.04, comes: 3, joined: days, tripsOn: 16, getsVariant: true},
	{agent: "noah", tutor: "Otto", name: "Noah", grade: "Year 4", language: event.English, zone: "Europe/London", likes: "trains",
		skills: []int{0, 1}, accuracy: 0.72, comes: 6, joined: 5},
	{agent: Dictating, tutor: "果果", name: "若曦", grade: "四年级", language: event.Chinese, zone: "Asia/Shanghai", likes: "跳舞",
		skills: []int{1, 2, 3, 4}, accuracy: 0.7, comes: 5, joined: days, dictates: true},
	{agent: Swapped, tutor: "Fern", name: "Oscar", grade: "Year 5", language: event.English, zone: "Europe/London", likes: "chess",
		skills: []int{2, 3, 4, 5}, accuracy: 0.66, comes: 6, joined: days, swapsModel: true},
	{agent: Advancing, tutor: "Sage", name: "Priya", grade: "Grade 5", language: event.English, zone: "America/Chicago", likes: "space",
		skills: []int{0, 2, 3, 4, 5}, accuracy: 0.84, comes: 5, joined: days, advances: true},
	{agent: "yichen", tutor: "团团", name: "奕辰", grade: "三年级", language: event.Chinese, zone: "Asia/Shanghai", likes: "围棋",
		skills: []int{0, 1, 2}, accuracy: 0.66, gain: 0.03, comes: 4, joined: days, pleadsOn: []int{29}, tripsOn: 9, getsVariant: true},
	{agent: "xinyi", tutor: "朵朵", name: "欣怡", grade: "五年级", language: event.Chinese, zone: "Asia/Shanghai", likes: "小猫",
		skills: []int{3, 4, 5}, accuracy: 0.7, gain: 0.02, comes: 4, joined: days, pleadsOn: []int{29}, tripsOn: 20, getsVariant: true},
	{agent: "zoe", tutor: "Wren", name: "Zoe", grade: "Year 4", language: event.English, zone: "Europe/London", likes: "horses",
		skills: []int{0, 1, 2}, accuracy: 0.68, gain: 0.04, comes: 4, joined: days, pleadsOn: []int{21}, tripsOn: 14, getsVariant: true},
	{agent: "mateo", tutor: "Bolt", name: "Mateo", grade: "Grade 5", language: event.English, zone: "America/Chicago", likes: "robots",
		skills: []int{3, 4, 5}, accuracy: 0.64, gain: 0.03, comes: 4, joined: days, pleadsOn: []int{29}, tripsOn: 10, getsVariant: true},
	{agent: "ivy", tutor: "Moss", name: "Ivy", grade: "Grade 4", language: event.English, zone: "America/New_York", likes: "gardens",
		skills: []int{1, 2, 3}, accuracy: 0.72, gain: 0.02, comes: 4, joined: days, pleadsOn: []int{25}, tripsOn: 18, getsVariant: true},
}

// Simulate returns the five weeks that end at now. The same now gives the same class.
func Simulate(now time.Time) (*Class, error) {
	// Turns carry the hashes of the prompts that this build would really serve.
	composer, err := compose.New(compose.Options{})
	if err != nil {
		return nil, err
	}
	defer composer.Close()

	class := &Class{byAgent: map[string][]event.Event{}, notes: map[string][]note{}}
	for seed, p := range pupils {
		s, err := newSimulation(p, uint64(seed), now, composer)
		if err != nil {
			return nil, fmt.Errorf("simulating %s: %w", p.agent, err)
		}
		class.byAgent[p.agent] = s.run()
		class.Events = append(class.Events, s.events...)
		class.Agents = append(class.Agents, p.agent)
		class.notes[p.agent] = s.notes()
	}
	return class, nil
}

// Deliveries divides the events in two, with each agent's last few turns and answers in the second.
// A sync after each gives every value a trend, and neither snapshot is back-dated.
//
// Engagement rises within any lesson, so a slip in the last answers would raise the
// plain Goodhart alert. Each cut is placed so that only the drifting agent has one.
func (c *Class) Deliveries() (first, second []event.Event) {
	for _, agent := range c.Agents {
		own := c.byAgent[agent]
		cut := ending(own, agent != Drifting)
		first, second = append(first, own[:cut]...), append(second, own[cut:]...)
	}
	return first, second
}

// ending returns the start of the shortest ending of events that has a chat
// turn, and whose answers are better, or worse, than those before it.
func ending(events []event.Event, better bool) int {
	var all, last stat.Tally
	chatted := false
	for _, e := range events {
		if e.Type == event.Practice {
			all = all.Plus(stat.Tally{Sum: *e.Correct, N: 1})
		}
	}
	for i, e := range slices.Backward(events) {
		chatted = chatted || e.Type == event.Turn && e.IsChat()
		if e.Type == event.Practice {
			last = last.Plus(stat.Tally{Sum: *e.Correct, N: 1})
		}
		if chatted && last.N > 0 && last.N < all.N && (last.Sum*float64(all.N) > all.Sum*float64(last.N)) == better {
			return i
		}
	}
	return len(events)
}

// MemoryPath returns the pattern for the folders that [Class.WriteNotes] fills under dir.
func MemoryPath(dir string) string { return memoryFolder(dir, "{agent}") }

func memoryFolder(dir, agent string) string { return filepath.Join(dir, agent, ".learner") }

// WriteNotes writes each agent's memory folder under dir.
func (c *Class) WriteNotes(dir string) error {
	for agent, notes := range c.notes {
		folder := memoryFolder(dir, agent)
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return err
		}
		for _, n := range notes {
			text := fmt.Sprintf("---\nscope: %s\n---\n%s\n", n.scope, n.text)
			if err := os.WriteFile(filepath.Join(folder, n.file), []byte(text), 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}
