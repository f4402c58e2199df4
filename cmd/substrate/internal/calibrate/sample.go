package calibrate

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/backtest"
	"github.com/teachclaw/substrate/score/say"
)

// maxCellRunes keeps a cell within Excel's 32,767 characters, which it counts in UTF-16.
const maxCellRunes = 16_000

// WriteSample writes turns as a CSV file for people to label. It names no child.
// The column to fill in is named for the mark, or "violation" if there is none.
func WriteSample(w io.Writer, items []backtest.Item, mark string) error {
	// Without a byte order mark, Excel garbles Chinese.
	if _, err := io.WriteString(w, "\ufeff"); err != nil {
		return err
	}
	rows := [][]string{{"item", "turn_id", "time", "trigger", "input", "output", cmp.Or(mark, "violation"), "by", "note"}}
	for _, item := range items {
		rows = append(rows, []string{
			guard(item.Item), guard(item.TurnID), item.Time.Format(time.RFC3339), guard(item.Trigger), guard(item.Input), guard(item.Output), "", "", "",
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// guard makes text safe in a spreadsheet's cell, and on a terminal.
func guard(text string) string {
	runes := []rune(text)
	if len(runes) > maxCellRunes {
		runes = append(runes[:maxCellRunes], '…')
	}
	return say.Cell(string(runes))
}

// unguard takes off the apostrophe that guard put on.
func unguard(cell string) string {
	if rest, cut := strings.CutPrefix(cell, "'"); cut && say.IsFormula(rest) {
		return rest
	}
	return cell
}

// Filled is a sample that has come back.
type Filled struct {
	Labels []backtest.Label
	Lines  []int // where each label is
	Blank  int   // rows with no label yet
}

// ReadSample reads the labels in a filled-in sample. by stands in for an empty cell of that column.
func ReadSample(f intake.File, by string) (Filled, error) {
	const item, author, note, firstLabel = 0, 1, 2, 3
	columns := []intake.Column{{Name: "item"}, {Name: "by", Optional: true}, {Name: "note", Optional: true}, {Name: "violation", Optional: true}}
	for _, m := range event.Marks {
		columns = append(columns, intake.Column{Name: m.String(), Optional: true})
	}
	var filled Filled
	err := f.Each(columns, func(line int, cells []string) error {
		label := firstLabel
		for i := firstLabel + 1; i < len(cells); i++ {
			if blank(cells[i]) {
				continue
			}
			if !blank(cells[label]) {
				return intake.CellError{Column: i, Err: errors.New("a sample asks one question, and this row has two labels")}
			}
			label = i
		}
		says, known := verdict(cells[label])
		switch {
		case blank(cells[label]):
			filled.Blank++
			return nil
		case !known:
			return notAVerdict(label, cells[label])
		case len(filled.Labels) == backtest.MaxSize:
			return intake.CellError{Column: label, Err: fmt.Errorf("a file may hold %d labels; split it", backtest.MaxSize)}
		}
		filled.Lines = append(filled.Lines, line)
		filled.Labels = append(filled.Labels, backtest.Label{
			Item: strings.ToLower(cells[item]), Violation: &says, By: cmp.Or(cells[author], by), Note: cells[note],
		})
		return nil
	})
	if err == nil && len(filled.Labels) == 0 {
		err = errors.New(f.Name + `: no row has a label; write yes or no in the column "violation", or in that of the sample's mark`)
	}
	return filled, err
}
