package camera

import "github.com/framepipe/framepipe/tests/fixtures"

// FreePort is fixtures.FreePort.
var FreePort = fixtures.FreePort
