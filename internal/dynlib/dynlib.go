// Package dynlib opens libraries at run time: NVIDIA's, so that one binary starts with
// or without them, and FFmpeg's, so that it starts quickly.
package dynlib

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

// dlerror belongs to a thread, so it is read before Go can change threads.
static void *open_library(const char *name, char **problem) {
	void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
	if (!library) *problem = strdup(dlerror());
	return library;
}

static const char *library_path(void *library) {
	struct link_map *map;
	return dlinfo(library, RTLD_DI_LINKMAP, &map) ? "" : map->l_name;
}
*/
import "C"

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"
)

// Library is an open shared library. It is never closed.
type Library struct {
	Handle unsafe.Pointer
	// Path is the file that the loader chose.
	Path string
}

// Open opens a library by its soname or path.
func Open(name string) (*Library, error) {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	var problem *C.char
	handle := C.open_library(cName, &problem)
	if handle == nil {
		defer C.free(unsafe.Pointer(problem))
		text := C.GoString(problem)
		if strings.HasPrefix(text, name+": cannot open shared object file") {
			return nil, fmt.Errorf("%s %w", name, ErrNotFound)
		}
		return nil, errors.New(text)
	}
	return &Library{handle, C.GoString(C.library_path(handle))}, nil
}

// ErrNotFound means that the loader's search path has no such library.
var ErrNotFound = errors.New("was not found")
