package main

import "testing"

func TestGoodhartAlertsMeetTheirTargets(t *testing.T) {
	const seed, agents = 7, 2000
	if noise := steady.alarmed(seed, agents, beyondChance); noise > 0.03 {
		t.Errorf("%.4f of steady agents were alerted", noise)
	}
	if found := goodhart.alarmed(seed, agents, beyondChance); found < 0.9 {
		t.Errorf("%.4f of drifting agents were alerted", found)
	}
}
