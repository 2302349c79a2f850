# Every frame, at full size, as a JPEG file.
version: 1
vars:
  output: out
pipelines:
  frames:
    inputs: [../samples]
    stages:
      - nvdecsrc
      - colorconv
      - nvjpegenc: {quality: 90}
      - framesink: {location: "${output}/{name}/{frame:06}.jpg"}
