package dashboard

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/say"
)

// sendCSV answers with a row for each of the agents, as the list shows them.
func (v *visit) sendCSV(ids []string) error {
	const agentsPerRead = 1000
	keys := score.Keys()
	header := []string{"agent_id", "name", "child", "attention", "verdict", "alerts", "notices", "scored_at"}
	for _, k := range keys {
		header = append(header, k.Name, k.Name+"_change", k.Name+"_n")
	}
	rows := [][]string{header}
	for some := range slices.Chunk(ids, agentsPerRead) {
		summaries, err := v.backend.Summaries(v.Context, some, 0)
		if err != nil {
			return err
		}
		for i := range summaries {
			rows = append(rows, csvRow(&summaries[i], keys))
		}
	}
	body := bytes.NewBufferString("\ufeff") // Without it, Excel takes the file for the system's own encoding.
	if err := csv.NewWriter(body).WriteAll(rows); err != nil {
		return err
	}
	v.HTTP.Response.Header.Set("Content-Disposition", `attachment; filename="agents.csv"`)
	v.Send("text/csv; charset=utf-8", body.Bytes())
	return nil
}

func csvRow(s *Summary, keys []score.Key) []string {
	var alerts, notices []string
	for _, a := range s.Board.ByUrgency() {
		alerts = append(alerts, a.Kind)
	}
	for _, n := range s.Notices {
		notices = append(notices, string(n))
	}
	scored := ""
	if at := s.Board.SyncedAt; at != nil {
		scored = at.In(cmp.Or(s.Zone, time.UTC)).Format(time.RFC3339)
	}
	row := []string{
		say.Cell(s.Board.AgentID), say.Cell(s.Name), say.Cell(s.Child), attentionNames[s.Attention()], string(s.verdict()),
		strings.Join(alerts, " "), strings.Join(notices, " "), scored,
	}
	for _, k := range keys {
		value := s.value(k.Name)
		if value.Value == nil {
			row = append(row, "", "", "")
		} else {
			row = append(row, numberCell(value.Value), numberCell(value.Change()), numberCell(new(float64(value.N))))
		}
	}
	return row
}

func numberCell(x *float64) string {
	if x == nil {
		return ""
	}
	return humanize.Ftoa(*x)
}
