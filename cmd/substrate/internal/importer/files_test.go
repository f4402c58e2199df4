package importer

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/xuri/excelize/v2"

	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/ledger/event"
)

func knowing(agents map[string]service.Lookup) Options {
	return Options{Type: event.Practice, LookUp: func(_ context.Context, id string) (service.Lookup, error) { return agents[id], nil }}
}

func answersOf(events []event.Event) (answers []string) {
	for _, e := range events {
		if e.Type == event.Practice {
			answers = append(answers, fmt.Sprint(e.AgentID, " ", e.Time.Format(time.DateTime), " ", e.AllSkills(), " ", *e.Correct))
		}
	}
	return answers
}

func TestAnswersAreReadAsSchoolsWriteThem(t *testing.T) {
	o := knowing(map[string]service.Lookup{
		"2589": {Exists: true, Timezone: "Asia/Shanghai"}, "7.0": {Exists: true}, "Sum": {Exists: true}, "MIA": {Like: "mia"},
	})
	const header, at = "agent_id,time,skill,correct\n", "2026-05-11T09:30:00Z"
	for _, c := range []struct {
		text     string
		want     []string
		warnings string
	}{
		{text: header + "2589,2026-05-11 19:30,,1\n2589,202605110922,,1", want: []string{"2589 2026-05-11 11:30:00 [] 1", "2589 2026-05-11 01:22:00 [] 1"}},
		{text: header + "2589.0,2026-05-11 19:30,3.0,1\n２５８９," + at + ",3\u200b,0", want: []string{"2589 2026-05-11 11:30:00 [3] 1", "2589 2026-05-11 09:30:00 [3] 0"}},
		{text: header + "7.0," + at + ",3.10,1\nSum," + at + ",mean,1", want: []string{"7.0 2026-05-11 09:30:00 [3.10] 1", "Sum 2026-05-11 09:30:00 [mean] 1"}},
		{
			text: header + "a," + at + ",,CORRECT\na," + at + ",,-\na," + at + ",,Incorrect\na," + at + ",,未作答\na," + at + ",,回答正确\n平均,,,0.5\n三班平均分,,,0.5\n合计（30人）,,,1",
			want: []string{"a 2026-05-11 09:30:00 [] 1", "a 2026-05-11 09:30:00 [] 0", "a 2026-05-11 09:30:00 [] 1"}, warnings: `The row "平均" holds totals`,
		},
		{text: header + "MIA," + at + ",,1", want: []string{"MIA 2026-05-11 09:30:00 [] 1"}, warnings: `The agents "mia" and "MIA" look alike`},
		{
			text: header + "007," + at + ",Long division,1\n7," + at + ",long_division.,1",
			want: []string{"007 2026-05-11 09:30:00 [Long division] 1", "7 2026-05-11 09:30:00 [long_division.] 1"}, warnings: `"007" and "7" look alike, and count as two. The skills`,
		},
		{
			text: "id," + header + "1,a," + at + ",ratio,1\n2,a," + at + ",area,0\n1,a," + at + ",area,1\n2,a," + at + ",area,0",
			want: []string{"a 2026-05-11 09:30:00 [area ratio] 1", "a 2026-05-11 09:30:00 [area] 0"},
		},
	} {
		events, result, err := dryRun(c.text, o)
		warnings := strings.Join(result.Warnings, " ")
		if diff := cmp.Diff(c.want, answersOf(events)); err != nil || diff != "" || !strings.Contains(warnings, c.warnings) || c.warnings == "" && warnings != "" {
			t.Errorf("%q: %v, warnings %q\n%s", c.text, err, warnings, diff)
		}
	}
}

func TestWhatCannotBeKnownIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"agent_id,time,correct\na,2026-05-11 19:30,1":                            "no time zone was ever set for this child or the daemon; give --timezone",
		"agent_id,correct\na,1":                                                  "the answer has no time",
		"agent_id,time,correct\na,260511092200,1":                                "a date with a short year",
		"agent_id,time,correct\nTotal,2026-05-11T09:30:00Z,1":                    `"Total" looks like a row of totals`,
		"agent_id,time,skill,correct\na,2026-05-11T09:30:00Z,4-Mar,1":            "made the date 4-Mar",
		"id,agent_id,time,skill,correct\n1,a,1778491800,x,1\n1,a,1778491800,y,0": "same id and other content",
	} {
		if _, _, err := dryRun(text, knowing(nil)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestAFlagDatesRowsAndAnIdentityInTheFileGivesTheZone(t *testing.T) {
	o := knowing(nil)
	o.Type, o.Time = "", "2026-05-11"
	events, _, err := dryRun(`{"type": "practice", "agent_id": "a", "correct": 1}
		{"type": "identity", "agent_id": "a", "name": "Pip", "timezone": "Asia/Shanghai"}`, o)
	if got := answersOf(events); err != nil || !slices.Equal(got, []string{"a 2026-05-10 16:00:00 [] 1"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestWordsSurviveHowTheyWereExported(t *testing.T) {
	const tabs, commas = "id\tinput\toutput\n", "id,input,output\n"
	for text, want := range map[string][]string{
		tabs + "1\thi\t\"Half\" is right\n2\thi\tSay \"two\"\n":         {`"Half" is right`, `Say "two"`},
		tabs + "1\thi\t\"Try again\n2\thi\tIt is 5\"\n3\thi\t\"Go":      {`"Try again`, `It is 5"`, `"Go`},
		tabs + "1\t\"a\nb\"\t\"Two\nlines, \"\"quoted\"\"\"\n2\thi\tok": {"Two\nlines, \"quoted\"", "ok"},
		tabs + "1\thi\t\"Two\nlines\"\n":                                {"Two\nlines"},
		tabs + "1\thi\t" + `Other kids\nare ahead. 2 \\times 3`:         {"Other kids\nare ahead. 2 \\times 3"},
		tabs + "1\thi\t" + `2 \times 3 \neq 5`:                          {`2 \times 3 \neq 5`},
		commas + `1,hi,C:\new`:                                          {`C:\new`},
		commas + `1,hi,\u522b\u8d70 \ud83d\ude22`:                       {"别走 😢"},
		commas + `1,hi,"""Don\u2019t\ngo"""`:                            {"Don’t\ngo"},
		commas + `1,hi,Don&#39;t go &amp; play`:                         {"Don't go & play"},
		commas + `1,hi,b'\xe5\x88\xab\xe8\xb5\xb0 don\'t'`:              {"别走 don't"},
	} {
		events, err := sent(text, Options{Type: event.Turn, Agent: "a"})
		var got []string
		for _, e := range events {
			got = append(got, e.Output)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

// workbook has a title, merged ids, a date shown with no year, a rounded share, and a second sheet.
func workbook(t *testing.T, since1904 bool) string {
	book := excelize.NewFile()
	defer book.Close()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	format := func(cell, code string) {
		style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &code})
		check(err)
		check(book.SetCellStyle("Sheet1", cell, cell, style))
	}
	check(book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &since1904}))
	at := time.Date(2026, 5, 11, 9, 30, 0, 0, time.UTC)
	for i, row := range [][]any{
		{"三年级练习"}, {}, {"Agent ID", "Time", "Skill", "Correct"},
		{7, at, "分数", true}, {nil, at.Add(time.Hour), 3, 0.125}, {202600000012345, 202605110930, nil, "错"}, {"合计", nil, nil, 0.4},
	} {
		check(book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
	}
	check(book.MergeCell("Sheet1", "A4", "A5"))
	format("A4", "000")
	format("B5", "m/d")
	format("D5", "0%")
	_, err := book.NewSheet("说明")
	check(err)
	check(book.SetCellValue("说明", "A1", "notes"))
	content, err := book.WriteToBuffer()
	check(err)
	return content.String()
}

func TestAWorkbookIsReadAsItIsStoredNotAsItIsShown(t *testing.T) {
	want := []string{"007 2026-05-11 09:30:00 [分数] 1", "007 2026-05-11 10:30:00 [3] 0.125", "202600000012345 2026-05-11 09:30:00 [] 0"}
	for _, since1904 := range []bool{false, true} {
		events, err := sent(workbook(t, since1904), Options{Type: event.Practice, Sheet: "sheet1"})
		if diff := cmp.Diff(want, answersOf(events)); err != nil || diff != "" {
			t.Error(since1904, err, diff)
		}
	}
	book := workbook(t, false)
	for _, c := range []struct{ text, sheet, want string }{
		{book, "", `choose one with --sheet: "Sheet1", "说明"`},
		{book, "May", `no sheet is named "May"`},
		{book[:len(book)/2], "", "not an .xlsx workbook"},
		{"\xd0\xcf\x11\xe0 an old .xls", "", `save the sheet as .xlsx or "CSV UTF-8"`},
	} {
		if _, err := sent(c.text, Options{Type: event.Practice, Sheet: c.sheet}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}
