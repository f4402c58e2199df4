package service

import (
	"context"
	"errors"
	"iter"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// Chats yields the chat turns of every agent, or of those named: agent by agent, oldest first. Their
// reading is recorded a page at a time, before any of the page is yielded. An error ends it.
func (s *Service) Chats(ctx context.Context, f score.ChatFilter, reader event.Writer, agents ...string) iter.Seq2[score.Chat, error] {
	return func(yield func(score.Chat, error) bool) {
		ids := agents
		if len(ids) == 0 {
			ids = s.ledger.Agents()
		}
		for _, agent := range ids {
			for chat, err := range s.chatsOf(ctx, agent, f, reader) {
				if len(agents) == 0 && errors.Is(err, ledger.ErrErased) { // a moment ago
					break
				}
				if !yield(chat, err) || err != nil {
					return
				}
			}
		}
	}
}

func (s *Service) chatsOf(ctx context.Context, agent string, f score.ChatFilter, reader event.Writer) iter.Seq2[score.Chat, error] {
	return func(yield func(score.Chat, error) bool) {
		next, stop := iter.Pull2(s.scores.Chats(ctx, agent, f))
		defer stop()
		for {
			page, err := disclose(ctx, s, reader, func(words shown) ([]score.Chat, error) { return nextPage(next, agent, words) })
			if err != nil {
				yield(score.Chat{}, err)
			}
			if len(page) == 0 {
				return
			}
			for _, chat := range page {
				if !yield(chat, nil) {
					return
				}
			}
		}
	}
}

func nextPage(next func() (score.Chat, error, bool), agent string, words shown) (page []score.Chat, _ error) {
	held := map[uint64]bool{}
	for text := 0; !(score.Query{Limit: score.MaxPageSize}).Full(len(page), text); {
		chat, err, more := next()
		if !more || err != nil {
			return page, err
		}
		page = append(page, chat)
		for _, e := range append([]*score.Entry{&chat.Entry, chat.Mistake}, chat.Earlier...) {
			if e != nil && !held[e.Seq] {
				held[e.Seq] = true
				words.add(agent, e.Seq)
				text += len(e.Input) + len(e.Output) + len(e.Answer)
			}
		}
	}
	return page, nil
}
