package inputs

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
)

// ShardOf returns which of count shards has a name: the first eight bytes of its SHA-256,
// big-endian, modulo count. Users rely on it, so it never changes.
func ShardOf(name string, count int) int { return int(hash64([]byte(name)) % uint64(count)) }

// HashLabels hashes a Row's LabelsJSON, or returns 0 if there are no labels. It first normalizes
// spaces and HTML escapes, so that labels read back from the records have the same hash.
func HashLabels(labels json.RawMessage) uint64 {
	if len(labels) == 0 {
		return 0
	}
	plain, _ := json.Marshal(labels)
	return hash64(plain)
}

func hash64(data []byte) uint64 {
	hash := sha256.Sum256(data)
	return binary.BigEndian.Uint64(hash[:])
}
