# Frames end where a program that embeds the elements would take them.
version: 1
pipelines:
  rgb:
    stages:
      - nvdecsrc
      - colorconv: {format: RGB}
      - fakesink
