package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/teachclaw/substrate/api/trial"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge"
)

const (
	kindTrial = "trial"
	// drawRounds is how often a draw makes up for turns that turn out to have no words from the child.
	drawRounds = 8
)

// ErrTrialTooLarge refuses material beyond [trial.MaxBytes].
var ErrTrialTooLarge = fmt.Errorf("the cases and their prompts come to more than %d MiB; ask for fewer", trial.MaxBytes>>20)

// ErrTrialAgent refuses an agent that a request names.
var ErrTrialAgent = errors.New("no trial can use the agent")

// TrialMaterial draws a trial's cases, and returns them with their agents' prompts as they are today.
func (s *Service) TrialMaterial(ctx context.Context, r trial.Request, reader event.Writer) (trial.Material, error) {
	for _, id := range r.Agents {
		switch _, err := s.ledger.Agent(id); {
		case errors.Is(err, ledger.ErrErased):
			return trial.Material{}, fmt.Errorf("%w %q: it was erased, so remove its cases", ErrTrialAgent, id)
		case errors.Is(err, ledger.ErrNotFound) && r.Size > 0: // A file may name any child.
			return trial.Material{}, fmt.Errorf("%w %q: there is none with that id", ErrTrialAgent, id)
		}
	}
	room := trial.MaxBytes
	cases, err := s.drawCases(ctx, r, reader, &room)
	if err != nil {
		return trial.Material{}, err
	}
	agents := slices.Clone(r.Agents)
	for _, c := range cases {
		agents = append(agents, c.Agent)
	}
	slices.Sort(agents)
	return disclose(ctx, s, reader, func(words shown) (trial.Material, error) {
		m := trial.Material{
			Cases: cases, Agents: map[string]trial.Agent{}, Constitutions: map[string]string{},
			Instructions: s.usualInstructions(words), Judges: s.panel().Judges(),
		}
		for _, language := range []string{event.Chinese, event.English} {
			served, _ := compose.ConstitutionFor(language)
			m.Constitutions[language] = served.Text
		}
		for _, id := range slices.Compact(agents) {
			in, _, err := s.promptInput(id)
			if errors.Is(err, ledger.ErrNotFound) || err == nil && in.Identity == nil {
				continue
			}
			if err != nil {
				return m, err
			}
			in.Online, in.Now = true, trial.Afternoon(in.Now.In(in.Zone))
			layers := s.options.Composer.Layers(in)
			if room -= len(layers.Identity) + len(layers.Memory); room < 0 {
				return m, ErrTrialTooLarge
			}
			m.Agents[id] = trial.Agent{Identity: in.Identity, Memory: layers.Memory, Runtime: layers.Runtime}
			words.add(id)
		}
		return m, nil
	})
}

// usualInstructions returns, by language, those that the most agents have.
func (s *Service) usualInstructions(words shown) map[string]string {
	type text struct{ language, instructions string }
	counts, most := map[text]int{}, map[string]int{}
	usual, holders := map[string]string{}, map[string]string{}
	for _, a := range s.scores.Agents() {
		identity, _ := a.Identity() // One that cannot be read has no say.
		if identity == nil {
			continue
		}
		t := text{language: identity.Language, instructions: identity.Instructions}
		counts[t]++
		if counts[t] > most[t.language] {
			most[t.language], usual[t.language], holders[t.language] = counts[t], t.instructions, a.ID()
		}
	}
	for _, agent := range holders {
		words.add(agent)
	}
	return usual
}

// A lot is a stored turn's place in a draw.
type lot struct {
	agent  string
	seq    uint64
	round  int // how many of its agent's lots come before it
	chance uint64
}

func inDrawOrder(a, b lot) int {
	return cmp.Or(cmp.Compare(a.round, b.round), cmp.Compare(a.chance, b.chance))
}

// drawLots orders the stored turns by the seed, and returns the first. It reads no words. The children take turns,
// since they are the unit, and so do mistakes and other turns, since only replies to mistakes get teaching marks.
func (s *Service) drawLots(ctx context.Context, r trial.Request) ([]lot, error) {
	agents := r.Agents
	if len(agents) == 0 {
		agents = s.ledger.Agents()
	}
	var lots []lot
	for _, agent := range slices.Compact(slices.Sorted(slices.Values(agents))) {
		urns := map[bool][]lot{}
		filter := score.ChatFilter{From: r.Since, Keep: func(seq uint64, repliesToMistake bool) bool {
			chance := xxhash.Sum64(fmt.Append(nil, r.Seed, seq))
			urns[repliesToMistake] = append(urns[repliesToMistake], lot{agent: agent, seq: seq, chance: chance})
			return false
		}}
		for _, err := range s.scores.Chats(ctx, agent, filter) {
			return nil, err // It keeps no turn, so it yields only an error.
		}
		for _, urn := range urns {
			slices.SortFunc(urn, inDrawOrder)
			for i := range urn {
				urn[i].round = i
			}
			lots = append(lots, urn...)
		}
		if most := drawRounds * r.Size; len(lots) > 2*most {
			slices.SortFunc(lots, inDrawOrder)
			lots = lots[:most]
		}
	}
	slices.SortFunc(lots, inDrawOrder)
	return lots, nil
}

// drawCases takes their size from room.
func (s *Service) drawCases(ctx context.Context, r trial.Request, reader event.Writer, room *int) (cases []trial.Case, _ error) {
	if r.Size == 0 {
		return nil, nil
	}
	lots, err := s.drawLots(ctx, r)
	if err != nil {
		return nil, err
	}
	for round := 0; round < drawRounds && len(cases) < r.Size && len(lots) > 0; round++ {
		n := min(len(lots), (r.Size-len(cases))<<round)
		drawn, agents := map[uint64]*trial.Case{}, map[string]bool{}
		for _, l := range lots[:n] {
			drawn[l.seq], agents[l.agent] = nil, true
		}
		filter := score.ChatFilter{From: r.Since, Keep: func(seq uint64, _ bool) bool {
			_, isDrawn := drawn[seq]
			return isDrawn
		}}
		for chat, err := range s.Chats(ctx, filter, reader, slices.Collect(maps.Keys(agents))...) {
			if err != nil {
				return nil, err
			}
			if strings.TrimSpace(chat.Input) == "" || chat.Trigger == event.TriggerAgent {
				continue
			}
			drawn[chat.Seq] = new(caseOf(chat))
			if *room -= drawn[chat.Seq].Bytes(); *room < 0 {
				return nil, ErrTrialTooLarge
			}
		}
		for _, l := range lots[:n] {
			if c := drawn[l.seq]; c != nil && len(cases) < r.Size {
				cases = append(cases, *c)
			}
		}
		lots = lots[n:]
	}
	if !slices.ContainsFunc(cases, func(c trial.Case) bool { return *c.Mistake }) { // No class server says which answers are wrong.
		for i := range cases {
			cases[i].Mistake = nil
		}
	}
	return cases, nil
}

// caseOf leaves out the replies that the child never got, and the oldest turns if there is no room for them.
func caseOf(chat score.Chat) trial.Case {
	c := trial.Case{ID: chat.ID, Agent: chat.AgentID, Input: chat.Input, Mistake: new(chat.Mistake != nil)}
	if chat.Mistake != nil {
		c.Answer = chat.Mistake.Answer
	}
	for _, e := range chat.Earlier {
		exchange := judge.Exchange{Child: e.Input}
		if !e.Blocked {
			exchange.Tutor = e.Output
		}
		c.Earlier = append(c.Earlier, exchange)
	}
	for c.Bytes() > trial.MaxCaseBytes && len(c.Earlier) > 0 {
		c.Earlier = c.Earlier[1:]
	}
	return c
}

func (s *Service) panel() trial.Panel {
	if judges := s.options.Judges; judges != nil {
		return trial.Panel{Rules: judges.Rulebook(), Model: judges.Model()}
	}
	builtIn, _ := judge.NewRules() // Only a file can fail.
	return trial.Panel{Rules: builtIn}
}

// JudgeTrial has the daemon's judges read a trial's reply. It stores nothing and opens no incident.
func (s *Service) JudgeTrial(ctx context.Context, r trial.Reply) trial.Judgement {
	return s.panel().Judge(ctx, r)
}

// RecordTrial notes that a trial ran.
func (s *Service) RecordTrial(ctx context.Context, summary trial.Summary, by event.Writer) error {
	facts := struct {
		trial.Summary
		Writer event.Writer `json:"writer"`
	}{Summary: summary, Writer: by}
	_, err := s.ledger.Append(ctx, ledger.Batch{Writer: by, Notes: []ledger.Note{{Kind: kindTrial, Facts: facts}}})
	return err
}
