package demux

import (
	"errors"
	"hash/crc32"
	"io"
	"sync"
)

// repeatBlock is how many bytes of a response are compared at a time.
const repeatBlock = 32 << 10

// repeats checks that each response for a file of unknown length has the bytes of those before it.
type repeats struct {
	mu sync.Mutex
	// sums has a checksum for each block. The last block of a file is short, or empty.
	sums []uint32
}

func (r *repeats) agree(block int, sum uint32) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if block == len(r.sums) {
		r.sums = append(r.sums, sum)
	}
	return r.sums[block] == sum
}

// repeatReader is one of those responses.
type repeatReader struct {
	*repeats
	body   io.Reader
	offset int64
	sum    uint32
}

func (r *repeatReader) Read(to []byte) (int, error) {
	block, left := r.offset/repeatBlock, repeatBlock-r.offset%repeatBlock
	n, err := r.body.Read(to[:min(int64(len(to)), left)])
	r.offset, r.sum = r.offset+int64(n), crc32.Update(r.sum, Checksums, to[:n])
	if (int64(n) == left || errors.Is(err, io.EOF)) && !r.agree(int(block), r.sum) {
		return 0, ErrChanged
	}
	return n, err
}
