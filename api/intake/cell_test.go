package intake

import (
	"math"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestBool(t *testing.T) {
	for cell, want := range map[string]bool{"TRUE": true, "对": true, " Yes": true, "１": true, "False": false, "错": false, "0.0": false} {
		if got, ok := Bool(cell); !ok || got != want {
			t.Errorf("Bool(%q) = %v, %v", cell, got, ok)
		}
	}
	for _, cell := range []string{"", "2", "maybe", "x"} {
		if _, ok := Bool(cell); ok {
			t.Errorf("Bool(%q) was accepted", cell)
		}
	}
}

func TestNumberAndCount(t *testing.T) {
	refused := math.Inf(1)
	for cell, want := range map[string][2]float64{
		"12": {12, 12}, "12.0": {12, 12}, "0,6": {0.6, refused}, "0,125": {0.125, refused}, "−1": {-1, -1}, "57%": {0.57, refused},
		"1,234": {refused, 1234}, "1.234": {1.234, 1234}, "1,000": {refused, 1000}, "1.000": {1, refused}, "1\u00a0234": {1234, 1234},
		"1.234,5": {1234.5, refused}, "1,234.5": {1234.5, refused}, "1.234.567": {1234567, 1234567}, "1’234": {1234, 1234},
		"1,2,3": {refused, refused}, "NaN": {refused, refused}, "0x1p2": {refused, refused}, "": {refused, refused},
	} {
		for i, read := range []func(string) (float64, error){Number, Count} {
			got, err := read(cell)
			if err != nil {
				got = refused
			}
			if got != want[i] {
				t.Errorf("%s(%q) = %v, %v; want %v", []string{"Number", "Count"}[i], cell, got, err, want[i])
			}
		}
	}
}

func clockIn(t testing.TB, name string) *Clock {
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return &Clock{Zone: zone}
}

func TestWaysToWriteOneTime(t *testing.T) {
	want := time.Date(2026, 5, 13, 13, 30, 0, 0, time.UTC)
	for _, cell := range []string{
		"2026-05-13T13:30:00Z", "2026-05-13 21:30:00+08", "2026-05-13 08:30:00.000 -0500", "2026-05-13 13:30 UTC", "2026-05-13T21:30",
		"2026/5/13 21:30", "2026.05.13 21:30:00", "2026年5月13日 下午9:30", "2026/5/13 晚上9:30", "2026-05-13 9:30 p.m.", "2026年5月13日 星期三 21时30分", "２０２６/５/１３　２１：３０",
		"5/13/2026 9:30 PM", "13/05/2026, 21:30", "13.05.2026 21:30", "13-May-26 21:30", "May 13, 2026 at 9:30\u202fPM",
		"Wed, 13 May 2026 13:30:00 GMT", "Wed May 13 2026 21:30:00 GMT+0800 (China Standard Time)",
		"20260513T133000Z", "20260513213000", "202605132130", "1778679000", "1778679000.0", "1778679000000", "1778679000000000", "46155.8958333333",
	} {
		if got, err := clockIn(t, "Asia/Shanghai").Time(cell); err != nil || !got.Equal(want) {
			t.Errorf("%q: got %v, %v", cell, got, err)
		}
	}
}

func TestDoubtfulTimesAreRefused(t *testing.T) {
	for cell, want := range map[string]string{
		"01/02/2026": "ambiguous", "26/5/13": "ambiguous", "2026-02-30": "no such date", "2026-05-11 25:00": "no such date",
		"1.77868E+12": "rounded", "9:30": "not a time", "2026-05-11 09:30 CST": "not a time", "42": "not a time", "2026-05": "not a time",
		"2026-03-08 02:30": "skipped", "2026-11-01 01:30": "twice; add its offset, -04:00 or -05:00",
	} {
		if got, err := clockIn(t, "America/New_York").Time(cell); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v; want %q", cell, got, err, want)
		}
	}
}

func TestOneDateSettlesTheOrder(t *testing.T) {
	clock := clockIn(t, "UTC")
	if _, err := clock.Time("13/02/2026"); err != nil {
		t.Fatal(err)
	}
	if got, err := clock.Time("01/02/2026"); err != nil || got.Month() != time.February {
		t.Errorf("got %v, %v", got, err)
	}
	if got, err := clock.Time("02/13/2026"); err == nil {
		t.Errorf("a date in the other order was read as %v", got)
	}
}

func FuzzCells(f *testing.F) {
	for _, seed := range []string{"2026/5/11 9:30", "1778679000123", "1.234,5", "11 May 2026"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		if n, err := Number(cell); err == nil && (math.IsNaN(n) || math.IsInf(n, 0)) {
			t.Errorf("Number gave %v", n)
		}
		if n, err := Count(cell); err == nil && n != math.Trunc(n) {
			t.Errorf("Count gave %v", n)
		}
		clock := Clock{Zone: time.UTC}
		if got, err := clock.Time(cell); err == nil && got.Year() >= 0 && got.Year() <= 9999 {
			if again, err := clock.Time(got.Format(time.RFC3339Nano)); err != nil || !again.Equal(got) {
				t.Errorf("%v read back as %v, %v", got, again, err)
			}
		}
	})
}
