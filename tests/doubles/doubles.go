// Package doubles reaches the counters of the test doubles in c/, and holds the
// tests that only they make possible: leaks, structure and injected failures.
package doubles

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>

static void *find(const char *name) {
	void *library = dlopen("libcuda.so.1", RTLD_NOW);
	return library ? dlsym(library, name) : NULL;
}
static int loaded(void) { return find("double_count") != NULL; }
static long count(const char *name) { return ((long (*)(const char *))find("double_count"))(name); }
static void add(const char *name, long n) { ((void (*)(const char *, long))find("double_add"))(name, n); }
static void poison(void) { ((void (*)(void))find("double_poison"))(); }
static void fail(const char *name, long n) { ((void (*)(const char *, long))find("double_fail"))(name, n); }
*/
import "C"

import "unsafe"

// Loaded reports whether libcuda.so.1 is the double.
func Loaded() bool { return C.loaded() != 0 }

// Count reads a counter: a function's calls, or one such as "live memory".
func Count(name string) int {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	return int(C.count(cName))
}

// Fail makes the n-th call of a function from now fail.
func Fail(function string, n int) {
	cName := C.CString(function)
	defer C.free(unsafe.Pointer(cName))
	C.fail(cName, C.long(n))
}

// HoldEngines makes every decode wait until release is called.
func HoldEngines() (release func()) {
	name := C.CString("engines held")
	C.add(name, 1)
	return func() {
		C.add(name, -1)
		C.free(unsafe.Pointer(name))
	}
}

// Poison makes every later call of the process fail, as after a kernel's fault.
func Poison() { C.poison() }
