package index

// Limits bound what one index holds and reads, in bytes. Its frames do not depend on them.
type Limits struct {
	// RecentPackets are kept from the scan. Most clips fit whole.
	RecentPackets int
	// RecentFrames are kept from decoding to count. A short clip at a low resolution fits.
	RecentFrames int
	// ReadOver is the longest way through a file that is quicker to read than to seek.
	ReadOver int64
	// A remote file of up to WholeObject is not read sparsely, nor is one of which that would cost more
	// than SparseShare. A small request takes as long as RequestCost would.
	WholeObject, RequestCost int64
	SparseShare              float64
}

// Budget is changed only by tests.
var Budget = Limits{RecentPackets: 32 << 20, RecentFrames: 32 << 20, ReadOver: 1 << 20, WholeObject: 4 << 20, RequestCost: 32 << 10, SparseShare: 0.75}

// MaxClipGap is how many needless packets are decoded to keep a clip on one decoder.
const MaxClipGap = 64
