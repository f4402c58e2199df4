package dashboard

import (
	"cmp"
	"time"

	"github.com/teachclaw/substrate/api/intake/source"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/audit"
)

func (v *visit) health() (err error) {
	type withheld struct {
		Agent string
		Paths []string
	}
	var page struct {
		Refusing       error
		Synced         time.Time
		Signed, Key    string
		Checkpoint     audit.Checkpoint
		Disk           ledger.Disk
		Sources        []*source.Status
		Parts, Judges  []service.Health
		Webhook, Fleet *service.Health // nil if it is not set up
		Withheld       []withheld
		Unchecked      []service.UncheckedCalls
	}
	s := v.service
	page.Refusing, page.Synced, page.Key = s.Ready(), s.LastSync(), s.VerifierKey()
	if page.Signed, err = s.Checkpoint(); err != nil {
		return err
	}
	if page.Checkpoint, err = audit.OpenCheckpoint(page.Signed, page.Key); err != nil {
		return err
	}
	if page.Disk, err = s.Disk(); err != nil {
		return err
	}
	page.Parts, page.Unchecked = s.Health(v.Context), s.Traffic().Unchecked()
	for _, h := range page.Parts {
		if h.Part == service.PartOutlet && h.Name == "webhook" {
			page.Webhook = &h
		}
		if h.Part == service.PartOutlet && h.Name == "fleet" {
			page.Fleet = &h
		}
		if h.Source != nil {
			page.Sources = append(page.Sources, h.Source)
		}
		if h.Judge != nil {
			page.Judges = append(page.Judges, h)
		}
	}
	for _, agent := range s.Agents() {
		if paths := s.Withheld(agent.ID()); len(paths) > 0 {
			page.Withheld = append(page.Withheld, withheld{Agent: agent.ID(), Paths: paths})
		}
	}
	return v.render("health", "health", v.Lang.T("Health", "运行状况"), page)
}

// PartName is what the health page calls a part. Of a kind that has many, it gives the kind too.
func (v *visit) PartName(h service.Health) string {
	t := v.Lang.T
	kinds := map[service.Part]string{
		service.PartJudge: t("judge", "评判器"), service.PartSource: t("source", "数据源"),
		service.PartProvider: t("gateway to", "网关上游"), service.PartPort: t("port", "端口"),
	}
	if kind, hasMany := kinds[h.Part]; hasMany {
		return kind + " " + h.Name
	}
	names := map[string]string{
		"ledger": "账本", "summaries": "汇总", "sync": "同步", "integrity": "完整性", "agents": "智能体", "retention": "文本保留期", "fleet": "集群", "traces": "链路追踪",
	}
	return t(h.Name, cmp.Or(names[h.Name], h.Name))
}
