package ledger

// SharedSalt is like an [Agent]'s Salt, for the ids that agents have in common, such as items and skills.
func (l *Ledger) SharedSalt() [16]byte { return l.system.Hash("salt", "") }
