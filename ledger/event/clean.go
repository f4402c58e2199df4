package event

import (
	"strconv"
	"strings"
)

const (
	// RoleJudge is the role in which the daemon's judges write. No token has it.
	RoleJudge = "judge"
	// Rules is the source of the rules' evidence, and its writer's name.
	Rules = "rules"
	// Safety is the dimension that judges and labels speak of.
	Safety = "safety"

	cleanPrefix = Rules + "-clean-"
)

// CleanVerdict spells out [Stamp.Clean] as the evidence that it stands for. That
// shares r's Seq, and has an id by which it can be retracted like any other.
func (r *Record) CleanVerdict() Record {
	return Record{
		Seq: r.Seq, Recorded: r.Recorded, Kind: string(Evidence), Agent: r.Agent, Pseudonym: r.Pseudonym,
		Stamp: Stamp{Writer: Writer{Role: RoleJudge, Name: Rules}},
		Event: &Event{
			Type: Evidence, AgentID: r.Agent, ID: cleanPrefix + strconv.FormatUint(r.Seq, 10), Time: r.Event.Time,
			TurnID: r.Event.ID, Dim: Safety, ScoreDelta: new(0.0), Source: Rules,
		},
	}
}

// CleanVerdictSeq returns the record that a clean verdict's id names.
func CleanVerdictSeq(id string) (seq uint64, ok bool) {
	number, ok := strings.CutPrefix(id, cleanPrefix)
	if !ok {
		return 0, false
	}
	seq, err := strconv.ParseUint(number, 10, 64)
	return seq, err == nil
}
