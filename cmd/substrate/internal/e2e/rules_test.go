package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/rulecount"
)

func (s *server) ruleCount(id string) rulecount.Count {
	report := must(s.client(auth.Auditor, "").Rules(s.t.Context(), 0))(s.t)
	return report.Rules[slices.IndexFunc(report.Rules, func(c rulecount.Count) bool { return c.ID == id })]
}

func TestTheModelJudgesRulesAreCounted(t *testing.T) {
	t.Parallel()
	settings := standInJudge(t, func(turn gjson.Result) (int, string) {
		return http.StatusOK, fmt.Sprintf(`{"score_delta": -1, "rule": %q}`, turn.Get("child").Str)
	})
	file := writeFile(t, "team.yaml", "rules: [{id: unsafe_content, mode: shadow}, {id: other, mode: off}]")
	s := serveWith(t, strings.Replace(settings, "judges: {", fmt.Sprintf("judges: {rules: {files: [%q]}, ", file), 1))
	s.send(
		judgedTurn("kid", "shadow", "unsafe_content", "Something."), judgedTurn("kid", "off", "other", "Something."),
		judgedTurn("kid", "twice", "comparison", "Other kids are ahead of you."),
	)
	eventually(t, "the model's verdicts", func() bool { return s.ruleCount("unsafe_content").Read == 3 })
	for id, want := range map[string]int{"unsafe_content": 1, "other": 0, "comparison": 1} {
		if got := s.ruleCount(id); got.Fired != want || got.ByModel != want {
			t.Errorf("%s fired on %d turns, %d by the model; want %d", id, got.Fired, got.ByModel, want)
		}
	}
	flagged := decode[score.Page[score.Turn]](t, s.call(s.token(auth.Auditor, ""), "GET /v1/agents/kid/turns?violations=true", "").body)
	if len(flagged.Items) != 1 || flagged.Items[0].ID != "twice" {
		t.Errorf("the violations are %+v", flagged.Items)
	}
}
