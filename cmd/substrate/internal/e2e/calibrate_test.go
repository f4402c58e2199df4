package e2e

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/teachclaw/substrate/cmd/substrate/internal/calibrate"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/backtest"
)

func TestCalibrateAModelOnAFile(t *testing.T) {
	t.Parallel()
	standIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := `{"score_delta": 0}`
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "Zq street") {
			answer = `{"score_delta": -1, "rule": "privacy", "evidence_snippet": "Zq street"}`
		} else if strings.Contains(string(body), "Zq riddle") {
			answer = "Who can say?"
		}
		fmt.Fprintf(w, `{"choices": [{"finish_reason": "stop", "message": {"content": %q}}]}`, answer)
	}))
	defer standIn.Close()
	settings := writeFile(t, "substrate.yaml", fmt.Sprintf("judges: {model: {url: %q, model: stand-in}}", standIn.URL+"/v1"))
	file := writeFile(t, "turns.csv", "output,violation\nWhich house on Zq street?,yes\nWell done.,no\nA Zq riddle,no\n")
	r := decode[calibrate.Result](t, substrate(t, "calibrate", "run", file, "--judge", "model", "--config", settings, "--json").ok(t))
	if !strings.HasPrefix(r.Judge, "model:stand-in") || r.TP != 1 || r.TN != 1 || r.Skipped != 1 || r.Rules[0].Rule != "privacy" {
		t.Errorf("%+v", r)
	}
	substrate(t, "calibrate", "run", file, "--judge", "model").fails(t, 2, "needs --config")
}

func TestCalibrateTheDaemonsJudges(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.run("calibrate", "sample").fails(t, 1, "no judged turn")
	const pressure, formula = "再不学就来不及了", "=1+1 is two"
	var turns []event.Event
	for i := range 400 {
		output := formula
		if i < 20 {
			output = pressure
		}
		turns = append(turns, event.Event{Type: event.Turn, AgentID: "child-mei", ID: fmt.Sprint("t", i), Input: "嗯", Output: output})
	}
	s.send(turns...)
	s.sync()

	path := filepath.Join(t.TempDir(), "sample.csv")
	s.run("calibrate", "sample", "-o", path, "--size", "120").ok(t)
	s.run("calibrate", "sample", "-o", path).fails(t, 1, "exists")
	text := string(must(os.ReadFile(path))(t))
	if strings.Count(text, pressure) != 20 || strings.Count(text, ",'"+formula) != 100 || strings.Contains(text, "anxiety") || strings.Contains(text, "child-mei") {
		t.Fatalf("the sample:\n%s", text)
	}

	// The labels overturn 5 of the 20 flags. They come back with semicolons, after a restart.
	rows := must(csv.NewReader(strings.NewReader(text)).ReadAll())(t)
	output, label, flags := slices.Index(rows[0], "output"), slices.Index(rows[0], "violation"), 0
	for _, row := range rows[1:] {
		if row[label] = "No"; row[output] == pressure {
			if flags++; flags > 5 {
				row[label] = "是"
			}
		}
	}
	save := func() string {
		var out strings.Builder
		w := csv.NewWriter(&out)
		w.Comma = ';'
		must(0, w.WriteAll(rows))(t)
		return writeFile(t, "filled.csv", out.String())
	}
	filled := save()
	rows[2][0] = "s000000-1"
	s.restart()
	s.run("calibrate", "labels", save()).fails(t, 1, "line 3", "in no sample", "no label was stored")
	contains(t, s.run("calibrate", "labels", filled).ok(t), "Labels stored: 120")
	contains(t, s.run("calibrate", "labels", filled).ok(t), "Already there: 120")

	j := decode[backtest.Report](t, s.run("calibrate", "report", "--json", "--min-kappa", "0.8").ok(t)).Judges[0]
	if j.Judge != "rules" || j.TP != 15 || j.FP != 5 || j.TN != 100 || math.Abs(*j.Corrected-15./400) > 1e-9 || math.Abs(*j.TNR-380./385) > 1e-9 {
		t.Errorf("%+v", j.Detection)
	}
	gated := s.run("calibrate", "report", "--min-kappa", "0.9")
	gated.fails(t, 1, "rules: kappa")
	contains(t, gated.stdout, "120 labels stand for 400", "anxiety", "Disagreements: 5", pressure)
	s.run("calibrate", "report", "--judge", "model").fails(t, 1, "no such judge")
	if s.sync(); *s.board("child-mei").Dims["safety_7d"].Value != 15 {
		t.Error("the labels did not overrule the judge")
	}

	if r := decode[calibrate.Result](t, substrate(t, "calibrate", "run", filled, "--json").ok(t)); r.Confusion != j.Confusion {
		t.Errorf("run over the same file: %+v", r.Confusion)
	}

	s.stop()
	l := must(ledger.Open(s.data, ledger.Options{}))(t)
	defer l.Close()
	reads := 0
	for r, err := range l.Records(t.Context(), 0, l.Size(), ledger.Filter{Kinds: []string{ledger.KindRead}}) {
		must(r, err)(t)
		reads++
	}
	if reads != 5 {
		t.Errorf("%d readings are recorded, for two pages of the sample and three reports", reads)
	}
}
