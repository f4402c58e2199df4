package incident

import (
	"context"
	"errors"
	"slices"

	"github.com/teachclaw/substrate/ledger"
)

// maxWaiting bounds the hits that are held while the ledger cannot write. A hit that opens an incident is always held.
const maxWaiting = 1000

// OnUnstored has tell called with each opening and reminder that the ledger could not store.
// It must be quick. An opening is stored once the ledger can write again, under the same id.
func (b *Book) OnUnstored(tell func(Change)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.listeners = append(b.listeners, tell)
}

func (b *Book) tell(c Change) {
	b.mu.Lock()
	listeners := b.listeners
	b.mu.Unlock()
	for _, tell := range listeners {
		tell(c)
	}
}

// Rescue stores hits by themselves, from the disk's reserve if need be. If even that
// fails, their incidents are open in memory, and told through [Book.OnUnstored].
func (b *Book) Rescue(hits []Hit) {
	if err := b.store(context.Background(), hits); err != nil {
		b.log.Error("an incident could not be stored; it is told all the same", "error", err)
		for _, hit := range hits {
			b.hold(hit)
		}
	}
}

// store takes as many commits as the hits need.
func (b *Book) store(ctx context.Context, hits []Hit) (err error) {
	for len(hits) > 0 && err == nil {
		err = b.commit(ctx, b.step(hits, &hits))
	}
	return err
}

func (b *Book) commit(ctx context.Context, step ledger.Step) error {
	_, err := b.ledger.Append(ctx, ledger.Batch{Step: step, Vital: true})
	return err
}

func (b *Book) hold(hit Hit) {
	now := b.ledger.Now()
	hit.normalize(now)
	_, err := b.ledger.Latest(hit.AgentID, kindHit, hit.name(""))
	if err == nil || errors.Is(err, ledger.ErrErased) {
		return
	}
	var opened *Incident
	b.change(hit.AgentID, func(f *file) {
		joins := false
		for i := range f.all {
			joins = joins || i.takes(&hit, now)
		}
		if !joins {
			opened = new(newIncident(&hit, now))
			opened.Hits, opened.Unstored = 1, true
			f.unstored = append(f.unstored, *opened)
		}
		if !joins || len(b.waiting) < maxWaiting {
			b.waiting = append(b.waiting, hit)
		}
	})
	if opened != nil {
		b.tell(Change{Type: Opened, At: now, Incident: *opened})
	}
}

// storeWaiting stores the hits that are held, if the ledger takes them now.
func (b *Book) storeWaiting(ctx context.Context) error {
	b.mu.Lock()
	hits := slices.Clone(b.waiting)
	b.mu.Unlock()
	if err := b.store(ctx, hits); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting = slices.DeleteFunc(b.waiting, func(held Hit) bool { return slices.Contains(hits, held) })
	return nil
}

func (b *Book) waitingFor(i *Incident) []Hit {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.waiting), func(h Hit) bool { return h.AgentID != i.AgentID || !i.isAbout(&h) })
}
