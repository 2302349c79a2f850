package pipeline

// PassOver forwards to Skip.
func (r *Relay) PassOver() { r.Skip() }
