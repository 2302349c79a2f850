package libav

// #include "libav.h"
import "C"

// FileSize is the file's length in bytes, or negative if that is unknown.
func (d *Demuxer) FileSize() int64 { return int64(C.avio_size(d.format.pb)) }
