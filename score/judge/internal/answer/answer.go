// Package answer finds the verdicts in what a judge model wrote.
//
// The answer is untrusted, and so is the judged text that it may quote. No error
// from this package holds a word of either.
package answer

import (
	"errors"
	"slices"
	"strings"
)

const (
	thinkOpen  = "<think>"
	thinkClose = "</think>"
)

var (
	errNone       = errors.New("the answer holds no verdict that can be read")
	errDoubtful   = errors.New("the answer holds a second verdict that cannot be read or told from a quotation")
	errUnfinished = errors.New("the answer is unfinished thinking")
)

// Read returns the verdicts that a model gave outside its thinking: at least one, or an error.
//
// The judged texts may hold verdicts and tags of their own, which the answer may repeat.
// Such a verdict is passed over, and nothing in those texts hides a breach that the model found.
// When in doubt Read returns an error, never a verdict in the tutor's favour.
func Read(answer string, judged ...string) ([]Verdict, error) {
	turn := strings.Join(judged, "\n")
	answer, turn = keepBackslashes(answer), keepBackslashes(turn)
	pieces, err := afterThinking(answer, scan(answer), strings.Contains(turn, thinkClose))
	if err != nil {
		return nil, err
	}
	planted := scan(turn)
	isPlanted := func(p piece) bool {
		same := func(q piece) bool { return q.verdict != nil && *q.verdict == *p.verdict }
		return strings.Contains(turn, answer[p.start:p.end]) || slices.ContainsFunc(planted, same)
	}
	var own, repeated []Verdict
	broken, doubtful := false, false
	for _, p := range pieces {
		switch {
		case p.tag:
		case p.isBroken():
			broken, doubtful = true, true
		case !isPlanted(p):
			own = append(own, *p.verdict)
			doubtful = broken && !slices.ContainsFunc(planted, piece.isBroken) // What came before may be a quotation.
		case p.verdict.Delta < 0: // The real verdict may be the very one that was planted.
			repeated, doubtful = append(repeated, *p.verdict), true
		}
	}
	switch {
	case slices.ContainsFunc(own, func(v Verdict) bool { return v.Delta < 0 }):
		return own, nil
	case len(own) == 0 && len(repeated) > 0:
		return repeated, nil
	case len(own) == 0:
		return nil, errNone
	case doubtful:
		return nil, errDoubtful
	}
	return own, nil
}

// afterThinking drops the drafts. Either tag may be missing. If the turn holds a closing tag,
// the answer may quote it, so only one that closes an opening tag ends the thinking.
func afterThinking(answer string, pieces []piece, tagInTurn bool) ([]piece, error) {
	opened := strings.HasPrefix(strings.TrimSpace(answer), thinkOpen)
	var kept []piece
	closed := false
	for i, p := range pieces {
		switch {
		case !p.tag:
			kept = append(kept, p)
		case !tagInTurn, opened && !closed && i < len(pieces)-1:
			kept, closed = nil, true
		default:
			closed = true
		}
	}
	if !opened || closed || len(kept) == 0 {
		return kept, nil
	}
	// Thinking that was never closed may still end in the verdict.
	last := kept[len(kept)-1]
	if strings.Trim(answer[last.end:], "` \t\r\n") != "" {
		return nil, errUnfinished
	}
	return []piece{last}, nil
}
