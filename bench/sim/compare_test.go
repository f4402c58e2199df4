package main

import (
	"slices"
	"testing"
)

func TestAttributionMeetsItsTargets(t *testing.T) {
	const seed, runs = 7, 200
	honest := func(coverage float64) bool { return coverage >= 0.9 && coverage <= 0.98 }
	if o := fleetDrop.run(seed, runs); o.moved < 0.95 || o.blamed > 0.05 || !honest(o.covered) {
		t.Errorf("%s: %+v", fleetDrop.name, o)
	}
	if o := loneDrop.run(seed, runs); o.loneFound < 0.85 || o.blamed > 0.05 {
		t.Errorf("%s: %+v", loneDrop.name, o)
	}
	staged, atOnce := rollouts[:len(rollouts)-1], rollouts[len(rollouts)-1]
	for _, s := range slices.Concat(staged, variantRollouts[:2]) {
		if o := s.run(seed, runs); !honest(o.effectCovered) || o.warned > 0.05 {
			t.Errorf("%s: %+v", s.name, o)
		}
	}
	if o := variantRollouts[0].run(seed, runs); o.effectFound < 0.95 || o.blamed > 0.01 {
		t.Errorf("%s: %+v", variantRollouts[0].name, o)
	}
	if o := atOnce.run(seed, runs); o.warned < 0.999 {
		t.Errorf("%s: %+v", atOnce.name, o)
	}
}

func TestAttributionAllowsForTheMaterial(t *testing.T) {
	for _, c := range classes {
		moved, newMaterial, found, blamed, credited := c.run(7, 60)
		wantMoved := c.fall > 0 || c.unseen && c.harder > 0
		if wantMoved && moved < 0.95 || !wantMoved && moved > 0.15 || (newMaterial == 1) != c.unseen ||
			c.falling > 0 && found < 0.95 || blamed > 0.02 || credited > 0.15 {
			t.Errorf("%s: moved %v, new material %v, found %v, blamed %v, credited %v", c.name, moved, newMaterial, found, blamed, credited)
		}
	}
}
