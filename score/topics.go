package score

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/renameio/v2"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/score/internal/timeline"
	"github.com/teachclaw/substrate/score/stat"
)

// pooledFile keeps what [Keeper.SetPooled] was last given, with keyed hashes for names.
const pooledFile = "pooled.json"

// A Topic is an item or, if that is empty, a set of skills.
type Topic struct {
	Item   string
	Skills []string
}

// Pooled is how some children did on a topic.
type Pooled struct {
	Topic
	stat.Record
	// New says that the record counts the last week's answers, since too few children had met the topic before.
	New bool
}

type pooledRecord struct {
	stat.Record
	New bool `json:",omitzero"`
}

// SetPooled replaces the records that rate the answers which this daemon's own children cannot, and keeps them for the next start.
// They should leave out the child whom they rate. One that rests on fewer than [stat.MinChildren] is dropped.
func (k *Keeper) SetPooled(all []Pooled) error {
	pooled := make(map[uint64]pooledRecord, len(all))
	for _, p := range all {
		key := k.shared.Key("item", p.Item)
		if key == 0 {
			key = timeline.SkillKey(k.shared, p.Skills...)
		}
		if key != 0 && p.Children >= stat.MinChildren && p.N >= p.Children && p.Points >= 0 && int64(p.Points) <= 100*int64(p.N) {
			pooled[uint64(key)] = pooledRecord{Record: p.Record, New: p.New}
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if maps.Equal(pooled, k.pooled) {
		return nil
	}
	encoded, err := json.Marshal(pooled)
	if err == nil {
		err = renameio.WriteFile(filepath.Join(k.options.Dir, pooledFile), encoded, 0o600, renameio.WithTempDir(k.options.Dir))
	}
	if err == nil {
		k.pooled = pooled
	}
	return err
}

func (k *Keeper) readPooled() {
	encoded, err := os.ReadFile(filepath.Join(k.options.Dir, pooledFile))
	if err == nil {
		err = json.Unmarshal(encoded, &k.pooled)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		k.pooled = nil
		k.options.Log.Warn("the fleet's difficulties are unknown until it answers again", "error", err)
	}
}

// RecentTopics returns up to so many topics of the answers that a verdict at a moment needs a difficulty for.
// Skills come before items, and within each the most recently answered.
func (k *Keeper) RecentTopics(ctx context.Context, at time.Time, most int) ([]Topic, error) {
	type use struct {
		time int64
		seq  uint64
	}
	items, skills := map[timeline.Key]use{}, map[timeline.Key]use{}
	note := func(uses map[timeline.Key]use, key timeline.Key, p *timeline.Point) {
		if key != 0 && p.Time > uses[key].time {
			uses[key] = use{time: p.Time, seq: p.Seq}
		}
	}
	for _, a := range k.Agents() {
		l, err := k.look(ctx, a.ID(), at.Add(-lookback), at)
		if err != nil {
			continue // The sync and the shipment report an agent that cannot be read.
		}
		for _, p := range timeline.Within(l.Answers, comparedSpan(l.Moment)) {
			if !p.Is(timeline.HasDifficulty) {
				note(items, p.Item, p)
				note(skills, p.Tag, p)
			}
		}
	}
	var topics []Topic
	add := func(uses map[timeline.Key]use, item bool) {
		latest := slices.SortedFunc(maps.Values(uses), func(a, b use) int { return cmp.Or(cmp.Compare(b.time, a.time), cmp.Compare(b.seq, a.seq)) })
		for _, u := range latest[:min(len(latest), most-len(topics))] {
			if topic, err := k.topicOf(u.seq, item); err == nil {
				topics = append(topics, topic)
			}
		}
	}
	add(skills, false)
	add(items, true)
	return topics, ctx.Err()
}

// topicOf reads an answer's item or skills from the ledger, since the summaries hold no names.
func (k *Keeper) topicOf(seq uint64, item bool) (Topic, error) {
	switch r, err := k.ledger.ReadFacts(seq); {
	case err != nil:
		return Topic{}, err
	case r.Event == nil:
		return Topic{}, ledger.ErrNotFound
	case item:
		return Topic{Item: r.Event.Item}, nil
	default:
		return Topic{Skills: r.Event.AllSkills()}, nil
	}
}

// CalendarTopics returns how an agent's child did on each topic, by date, on the n calendar days that end with a moment's.
// It leaves out the answers that are no evidence of learning, and stops at the oldest day that keeps it within so many records.
func (k *Keeper) CalendarTopics(ctx context.Context, agent string, at time.Time, n, most int) (map[string][]Pooled, error) {
	l, err := k.lookBack(ctx, agent, timeline.Span{}, 0, at) // for its zone
	if err != nil {
		return nil, err
	}
	byDate, names := map[string][]Pooled{}, map[timeline.Key]Topic{}
	for ago := range n {
		day := l.Day(-ago)
		if ago%daysAtOnce == 0 {
			first := l.Day(1 - min(ago+daysAtOnce, n))
			if l, err = k.lookBack(ctx, agent, timeline.Span{From: first.From, To: day.To}, 3, at); err != nil {
				return nil, err
			}
		}
		records := k.tallyTopics(timeline.Within(l.Answers, day), l.At, names)
		if most -= len(records); most < 0 {
			break
		}
		byDate[time.Unix(0, day.To).In(l.Zone).Format(time.DateOnly)] = records
	}
	return byDate, nil
}

// tallyTopics adds up one child's answers as they stand at a moment. It keeps the names that it reads.
func (k *Keeper) tallyTopics(answers []*timeline.Point, at int64, names map[timeline.Key]Topic) (records []Pooled) {
	places := map[timeline.Key]int{}
	count := func(p *timeline.Point, key timeline.Key) {
		if _, named := names[key]; !named {
			topic, err := k.topicOf(p.Seq, key == p.Item)
			if err != nil {
				return // A damaged record costs only itself.
			}
			names[key] = topic
		}
		if _, placed := places[key]; !placed {
			places[key] = len(records)
			records = append(records, Pooled{Topic: names[key], Record: stat.Record{Children: 1}})
		}
		r := &records[places[key]]
		r.Points += int32(100*p.Answer().Credit + 0.5)
		r.N++
	}
	for _, p := range answers {
		for _, key := range []timeline.Key{p.Item, p.Tag} {
			if key != 0 && p.Counts(at) && !p.Is(timeline.GivenAway|timeline.Repeat) {
				count(p, key)
			}
		}
	}
	return records
}
