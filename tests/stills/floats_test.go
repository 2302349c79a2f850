package stills

import (
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestAGiantBecomesFloats(t *testing.T) {
	cpuOnly(t)
	folder := t.TempDir()
	const noise = "import numpy as np\npixels = np.random.default_rng(1).integers(0, 256, (29, 17001, 3), np.uint8)\n"
	pillow(t, folder, noise+`Image.fromarray(pixels).save("a.png")`)
	config := fixtures.Config(t, `nvdecsrc, colorconv: {format: RGB, dtype: float32}, framesink: {location: "${output}/{name}.npy"}`)
	output := t.TempDir()
	fixtures.Pipeline(t, nil, "run", config, folder+"/a.png", "-o", output).Expect(t, 0)
	pillow(t, output, noise+`
got = np.load("a.npy")
assert got.shape == (1, 29, 17001, 3) and got.dtype == np.float32, got.shape
np.testing.assert_allclose(got[0], pixels / 255, atol=1e-6)`)
}
