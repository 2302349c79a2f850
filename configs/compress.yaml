# A JPEG file for each PNG, BMP or JPEG still, also for scans that are too large for FFmpeg.
version: 1
vars:
  output: out
pipelines:
  compress:
    stages:
      - nvdecsrc
      - colorconv
      - nvjpegenc: {quality: 90}
      - framesink: {location: "${output}/{name}.jpg"}
