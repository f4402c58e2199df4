package intake

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// An Order says which of a date's three numbers is which.
type Order string

// The orders.
const (
	DayFirst   Order = "dmy"
	MonthFirst Order = "mdy"
	YearFirst  Order = "ymd"
)

// ErrAmbiguousDate is wrapped by the error for a date that needs an [Order].
var ErrAmbiguousDate = errors.New("the order of day, month and year is ambiguous")

// ErrNoZone is wrapped by the error for a time that needs a zone.
var ErrNoZone = errors.New("the time has no offset, and no time zone was ever set")

// A Clock reads the times of one file or source.
type Clock struct {
	// Zone is where a time with no offset was taken. Without one, such a time is [ErrNoZone].
	Zone *time.Location
	// Order settles dates such as 01/02/2026. If it is empty, the first date
	// that can be read only one way, such as 13/02/2026, sets it.
	Order Order
	// Guess takes a time that Zone's clocks skipped or showed twice, which is otherwise
	// refused. It is for rows that nobody can mend, and is wrong by an hour at most.
	Guess bool
	// Since1904 is the [Sheet]'s, for times that are day numbers.
	Since1904 bool
	// Zoneless counts the times that were read in Zone.
	Zoneless int
}

var (
	epochPattern   = lazyRegexp(`^(\d{5}|\d{9,19})(?:[.,](\d+))?$`)
	compactPattern = lazyRegexp(`^((?:19|20)\d\d)(\d\d)(\d\d)(?:[t ]?(\d\d)(\d\d)(\d\d)?((?:\.\d+)?(?:z|[+-].+)?))?$`)
	weekdayPattern = lazyRegexp(`^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? | ?(?:星期|周)[一二三四五六日天]| \(.*\)$`)
	timePattern    = lazyRegexp(`^(\d{1,4}|[a-z]{3,9})(\.? ?|[-/]|年 ?)(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?(?:[-/]|[.,月] ?| )(\d{1,4})[日号]?` +
		`(?:(?:t|,? |,? at )?(凌晨|早上|上午|下午|晚上)? ?(\d{1,2})[:时点](\d{1,2})(?:[:分](?:(\d{1,2})(?:[.,](\d+))?秒?)?)? ?([ap]\.?m\.?|上午|下午)?` +
		` ?(z|utc|gmt)?(?:([+-])(\d{1,2}):?(\d\d)?)?)?$`)
)

// Time reads a time in ISO 8601, as a spreadsheet shows it in English or
// Chinese, as a spreadsheet's day number, or as seconds, milliseconds,
// microseconds or nanoseconds since 1970. A date alone means its midnight.
func (c *Clock) Time(cell string) (time.Time, error) {
	if t, err := time.Parse(time.RFC3339, cell); err == nil {
		return t.UTC(), nil
	}
	t, err := c.read(Plain(cell))
	if err != nil {
		return time.Time{}, fmt.Errorf("%s: %w", Quote(cell), err)
	}
	return t.UTC(), nil
}

var (
	errNotATime   = errors.New("not a time; write it as 2026-05-11 09:30:00 or 2026-05-11T09:30:00+08:00")
	errNoSuchTime = errors.New("there is no such date or time")
)

func (c *Clock) read(s string) (time.Time, error) {
	if m := compactPattern().FindStringSubmatch(s); m != nil {
		s = fmt.Sprintf("%s-%s-%s %s:%s:%s%s", m[1], m[2], m[3], cmp.Or(m[4], "0"), cmp.Or(m[5], "0"), cmp.Or(m[6], "0"), m[7])
	}
	if m := epochPattern().FindStringSubmatch(s); m != nil {
		return c.number(m[1], m[2])
	}
	m := timePattern().FindStringSubmatch(weekdayPattern().ReplaceAllString(strings.Join(strings.Fields(s), " "), ""))
	if m == nil {
		if strings.Contains(s, "e+") {
			return time.Time{}, errors.New("the spreadsheet rounded this time; format the column as a whole number and save again")
		}
		return time.Time{}, errNotATime
	}
	year, month, day, err := c.date(m[1], m[2], m[3], m[4])
	if err != nil {
		return time.Time{}, err
	}
	hour, minute, second := atoi(m[6]), atoi(m[7]), atoi(m[8])
	switch half := cmp.Or(m[5], m[10]); {
	case half == "晚上" && hour%12 < 5: // It may be the night before the date, or the one after.
		return time.Time{}, errNotATime
	case strings.HasPrefix(half, "p") || half == "下午" || half == "晚上":
		if hour < 12 {
			hour += 12
		}
	case half != "" && hour == 12:
		hour = 0
	}
	wall := time.Date(year, time.Month(month), day, hour, minute, second, atoi((m[9] + "000000000")[:9]), time.UTC)
	if int(wall.Month()) != month || wall.Day() != day || hour > 23 || minute > 59 || second > 59 || atoi(m[13]) > 14 || atoi(m[14]) > 59 {
		return time.Time{}, errNoSuchTime
	}
	if m[11] == "" && m[12] == "" {
		return c.local(wall)
	}
	offset := time.Duration(atoi(m[13]))*time.Hour + time.Duration(atoi(m[14]))*time.Minute
	if m[12] == "-" {
		offset = -offset
	}
	return wall.Add(-offset), nil
}

// number reads a time that is a count. Its digits tell the unit, for any year from 1974 to 2173.
func (c *Clock) number(whole, fraction string) (time.Time, error) {
	if len(whole) == 5 {
		days, _ := strconv.ParseFloat(whole+"."+fraction, 64) // The pattern checked it.
		if c.Since1904 {
			days += 1462
		}
		seconds := int(math.Round(days * 24 * 60 * 60))
		return c.local(time.Date(1899, 12, 30, 0, 0, seconds, 0, time.UTC))
	}
	if _, err := time.Parse("060102150405", whole); err == nil {
		return time.Time{}, errors.New("this may be a date with a short year, or milliseconds since 1970; write the year in full")
	}
	digits := len(whole) - (len(whole)-8)/3*3 // of whole seconds
	if digits < 9 {
		return time.Time{}, errNotATime
	}
	return time.Unix(int64(atoi(whole[:digits])), int64(atoi((whole[digits:] + fraction + "000000000")[:9]))), nil
}

// date sorts out three parts, of which the first two may be a month's name.
func (c *Clock) date(a, separator, b, last string) (year, month, day int, err error) {
	x, y, z := atoi(a), atoi(b), atoi(last)
	order := c.Order
	switch {
	case separator == "":
		return 0, 0, 0, errNotATime
	case monthNamed(a) > 0:
		x, order = monthNamed(a), MonthFirst
	case len(a) == 4 || strings.HasPrefix(separator, "年"):
		y, order = cmp.Or(y, monthNamed(b)), YearFirst
	case monthNamed(b) > 0:
		y, order = monthNamed(b), DayFirst
	case x == 0 || y == 0:
		return 0, 0, 0, errNotATime
	case order != "":
	case len(last) != 4:
		return 0, 0, 0, ErrAmbiguousDate
	case x == y || separator[0] == '.' && y <= 12: // Nobody writes the month first with dots.
		order = DayFirst
	case x > 12:
		order, c.Order = DayFirst, DayFirst
	case y > 12:
		order, c.Order = MonthFirst, MonthFirst
	default:
		return 0, 0, 0, ErrAmbiguousDate
	}
	switch order {
	case DayFirst:
		day, month, year = x, y, z
	case MonthFirst:
		month, day, year = x, y, z
	default:
		year, month, day = x, y, z
	}
	if month > 12 && order == c.Order {
		return 0, 0, 0, fmt.Errorf("%w in the order %s, which this file's dates are read in", errNoSuchTime, order)
	}
	if year < 100 {
		year += 2000
	}
	return year, month, day, nil
}

// local finds the instant at which the zone's clocks showed wall.
func (c *Clock) local(wall time.Time) (time.Time, error) {
	if c.Zone == nil {
		return time.Time{}, ErrNoZone
	}
	c.Zoneless++
	if c.Guess {
		return time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), wall.Nanosecond(), c.Zone), nil
	}
	var found time.Time
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(near).In(c.Zone).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second)
		if _, actual := t.In(c.Zone).Zone(); actual != offset {
			continue
		}
		if !found.IsZero() && !found.Equal(t) {
			return time.Time{}, fmt.Errorf("clocks in %s showed this time twice; add its offset, %s or %s",
				c.Zone, found.In(c.Zone).Format("-07:00"), t.In(c.Zone).Format("-07:00"))
		}
		found = t
	}
	if found.IsZero() {
		return time.Time{}, fmt.Errorf("clocks in %s skipped this time; check the zone, or add an offset", c.Zone)
	}
	return found, nil
}

func monthNamed(name string) int {
	for month := time.January; month <= time.December && len(name) >= 3; month++ {
		if full := month.String(); len(name) <= len(full) && strings.EqualFold(full[:len(name)], name) {
			return int(month)
		}
	}
	return 0
}

// atoi returns 0 for what is not a number.
func atoi(s string) int {
	n, _ := strconv.Atoi(s)
	return n
}
