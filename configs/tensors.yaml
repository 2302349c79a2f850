# Every frame, at full size, in a NumPy array for each input: (N, H, W, 3), RGB, uint8.
# A minute of 1080p at 30 frames a second is 11 GB, so you may want fewer or smaller frames:
#
#   pipeline run configs/tensors.yaml videos --set nvdecsrc.count=16 --set colorconv.short-side=224
version: 1
vars:
  output: out
pipelines:
  tensors:
    inputs: [../samples]
    stages:
      - nvdecsrc
      - colorconv: {format: RGB}
      - framesink: {location: "${output}/{name}.npy"}
