package dashboard

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/ledger/event"
)

func TestAVariantIsNamedAndMarked(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var events []event.Event
	for i := range 12 {
		agent, right := fmt.Sprintf("a%02d", i), 8
		events = append(events, event.Event{Type: event.Identity, AgentID: agent, Time: noon.Add(-60 * day), Name: "Pip", Timezone: "UTC"})
		if i < 6 {
			right = 5
			events = append(events, event.Event{Type: event.Identity, AgentID: agent, Time: noon.Add(-6*day - 2*time.Hour), Name: "Pip", Variant: "<i>\u202eterse"})
		}
		events = slices.Concat(events, answers(agent, 27, 7, 8), answers(agent, 6, 0, right))
	}
	for ago := range 50 { // One change of model is older than the verdict's weeks.
		model := []string{"medium", "large", "old"}[min(1, ago/3)+min(1, ago/40)]
		events = append(events, event.Event{Type: event.Turn, AgentID: "a00", ID: fmt.Sprint(ago), Time: noon.Add(-time.Duration(ago)*day - time.Hour), Model: model})
	}
	s.store(events...)
	p := s.signedIn(auth.Auditor)
	for _, query := range []string{"", "?by=variant"} {
		p.get("/ui/attribution"+query).is(200, "&lt;i&gt;terse", "worse.", "−30.0 points on its 6 agents", "Agents that got it", "Variant &lt;i&gt;terse began", "no variant").lacks("<i>", "moved apart")
	}
	p.get("/ui/attribution?by=model&dim=teaching").is(200, "What each model did").lacks("What each variant did")
	p.get("/ui/attribution?by=mood").is(400)
	page := p.get("/ui/agents/a00?days=91").is(200, "2 Apr: Model large began", "5 May: Variant &lt;i&gt;terse began", "9 May: Model medium began").lacks("identity changed")
	if n := strings.Count(page.body, " began</span>"); n != 3 {
		t.Errorf("%d marks, want 3", n)
	}
	p.get("/ui/attribution?by=variant&lang=zh").is(200, "变差。", "6 个智能体", "开始使用变体", "各变体的影响", "无变体")
}
