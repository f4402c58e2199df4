package dashboard

import (
	"cmp"
	"errors"
	"net/url"
	"strconv"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

type proofPage struct {
	audit.Inclusion
	LeafHash tlog.Hash
	Head     audit.Checkpoint
	Key      string
	Fault    error

	Record       *event.Record // without its words; nil if it was erased or is damaged
	Kind, TurnID string
	Zone         *time.Location
	Back         string
}

// proof shows what a record is, and that it is in the ledger, having checked that as an outsider would.
func (v *visit) proof() error {
	page := proofPage{Zone: v.Zone()}
	seq, err := strconv.ParseUint(v.subject, 10, 63)
	if err != nil {
		return web.NotFound("there is no such record")
	}
	if page.Inclusion, err = v.service.ProveInclusion(seq); errors.Is(err, ledger.ErrNotFound) {
		return web.NotFound("there is no such record")
	} else if err != nil {
		return err
	}
	page.LeafHash, page.Key = tlog.RecordHash(page.Leaf), v.service.VerifierKey()
	page.Head, page.Fault = page.Check(page.Key)

	switch r, err := v.service.Facts(seq); {
	case err == nil:
		v.describe(&page, &r)
	case !errors.Is(err, ledger.ErrErased) && !errors.Is(err, ledger.ErrDamaged):
		return err
	}
	return v.render("proof", "", v.Lang.T("Record %d", "记录 %d", seq), page)
}

// describe says what a record is, and leads back to the list that linked here or else to its turn or its agent.
func (v *visit) describe(page *proofPage, r *event.Record) {
	page.Record, page.Kind = r, v.Lang.recordKind(r.Kind)
	if r.Event != nil {
		page.TurnID = score.TurnIDOf(r.Event)
	}
	a, err := v.service.Agent(r.Agent)
	if err != nil { // The record is about no agent.
		return
	}
	if _, zone, err := a.Locale(); err == nil {
		page.Zone = zone
	}
	back, _ := url.ParseQuery(v.Query("back")) // What cannot be read is left out.
	switch {
	case len(back) > 0:
		page.Back = v.address("agents/"+r.Agent+"/evidence", back, nil) + "#" + anchorOf(page.TurnID)
	case page.TurnID != "":
		page.Back = v.ToAgent(r.Agent, "evidence", "show", showTurns, "around", page.TurnID) + "#" + anchorOf(page.TurnID)
	default:
		page.Back = v.ToAgent(r.Agent, "")
	}
}

// recordKind words a kind of record. The daemon's own kinds keep their names.
func (l language) recordKind(kind string) string {
	t := l.T
	return cmp.Or(map[event.Type]string{
		"":               t("A damaged record", "已损坏的记录"),
		event.Turn:       t("A turn", "一轮对话"),
		event.TurnPart:   t("Part of a turn", "一轮对话的一部分"),
		event.Practice:   t("An answer", "一次答题"),
		event.Activity:   t("Activity", "一次活动"),
		event.Content:    t("Content", "内容"),
		event.PlanUpdate: t("A plan update", "一次计划更新"),
		event.Evidence:   t("A judge's verdict", "评判器的判定"),
		event.Label:      t("A reviewer's label", "审核人的标注"),
		event.Identity:   t("An identity", "身份设定"),
		event.Retract:    t("A retraction", "一次撤回"),
	}[event.Type(kind)], kind)
}
