// Package loader loads FFmpeg's libraries when they are first needed. A distribution's build of them
// brings over a hundred others, whose loading takes longer than all the rest of the program's start.
package loader

/*
#cgo pkg-config: libavformat libswscale
#cgo LDFLAGS: -ldl
#include <libavformat/version.h>
#include <libswscale/version.h>
void fp_av_bind(void *library);
void fp_av_quiet_srt(void *library);
*/
import "C"

import (
	"fmt"
	"sync"

	"github.com/framepipe/framepipe/internal/dynlib"
)

// Load must succeed before any of FFmpeg's functions is called.
var Load = sync.OnceValue(func() error {
	// libavformat brings libavcodec and libavutil.
	for _, name := range []string{fmt.Sprint("libavformat.so.", C.LIBAVFORMAT_VERSION_MAJOR), fmt.Sprint("libswscale.so.", C.LIBSWSCALE_VERSION_MAJOR)} {
		library, err := dynlib.Open(name)
		if err != nil {
			return fmt.Errorf("FFmpeg cannot be loaded: %w", err)
		}
		C.fp_av_bind(library.Handle)
		C.fp_av_quiet_srt(library.Handle)
	}
	return nil
})
