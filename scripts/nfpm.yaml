# scripts/package fills in the variables and the tree.
name: framepipe
arch: ${ARCHITECTURE}
version: ${VERSION}
section: video
priority: optional
maintainer: The framepipe authors
homepage: https://github.com/framepipe/framepipe
license: MIT
description: |
  video to frames, on NVIDIA GPUs or the CPU
  GStreamer elements, and a runner that builds them from YAML. They turn
  files and cameras into JPEG files, WebDataset shards and NumPy arrays.
depends: ["${DEPENDS}"]
recommends: [ca-certificates, gstreamer1.0-tools, gstreamer1.0-plugins-base, gstreamer1.0-plugins-good]
suggests: [gstreamer1.0-plugins-bad]
deb:
  compression: xz
contents:
  - {src: build/package/deb/usr, dst: /usr, type: tree}
