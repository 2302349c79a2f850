package index

// Limits bound what one index holds and reads, in bytes. WholeObject and RequestCost also decide whether
// a sample that holds no frame leaves a gap, which it does only in a file that can be listed from its sample table.
type Limits struct {
	// RecentPackets are kept from the scan. Most clips fit whole.
	RecentPackets int
	// RecentFrames are kept from decoding to count. A short clip at a low resolution fits.
	RecentFrames int
	// ReadOver is the longest way through a file that is quicker to read than to seek.
	ReadOver int64
	// A file of up to WholeObject is scanned, even if it has a sample table. So is one with so many key frames that
	// looking at each would cost half as much, given that a small request takes as long as RequestCost would.
	WholeObject, RequestCost int64
	// Cache is the most that the cache folder holds. A scan is kept there once it has passed CachedBytes or CachedPackets.
	Cache, CachedBytes int64
	CachedPackets      int
	// A closed index stays in memory if it has LeastShared packets, until later ones bring the total to SharedPackets.
	LeastShared, SharedPackets int
}

// Budget is changed only by tests, and by a dry run before it opens any input.
var Budget = Limits{
	RecentPackets: 32 << 20, RecentFrames: 32 << 20, ReadOver: 1 << 20, WholeObject: 4 << 20, RequestCost: 32 << 10,
	Cache: 512 << 20, CachedBytes: 32 << 20, CachedPackets: 10_000, LeastShared: 1000, SharedPackets: 500_000,
}

// MaxClipGap is how many needless packets are decoded to keep a clip on one decoder.
const MaxClipGap = 64
