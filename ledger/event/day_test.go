package event

import (
	"testing"
	"time"
)

// Santiago, Havana, São Paulo, Beirut and Cairo skip midnights, Havana and Amman have had them twice, and Apia skipped a day.
func TestStartOfDayIsTheFirstInstantWithItsDate(t *testing.T) {
	for _, name := range []string{"America/Santiago", "America/Havana", "America/Sao_Paulo", "Asia/Beirut", "Africa/Cairo", "Asia/Amman", "Pacific/Apia", "Asia/Shanghai"} {
		zone, err := Zone(name)
		if err != nil {
			t.Fatal(err)
		}
		for date := time.Date(2010, 1, 1, 0, 0, 0, 0, time.UTC); date.Year() < 2028; date = date.AddDate(0, 0, 1) {
			start, want := StartOfDay(date.AddDate(0, 0, 40), -40, zone), date.Format(time.DateOnly)
			if start.Format(time.DateOnly) < want || start.Add(-1).Format(time.DateOnly) >= want || start.Add(-time.Hour).Format(time.DateOnly) >= want {
				t.Fatalf("%s does not begin at %v in %s", want, start, name)
			}
		}
	}
}
