package storage

// MayPass is IsTransient.
func MayPass(err error) bool { return IsTransient(err) }
