version: 1
vars: {output: out}
pipelines:
  files:
    inputs: [videos]
    stages:
      - nvdecsrc: {every: 2}
      - colorconv: {width: 32}
      - nvjpegenc: {quality: 50}
      - framesink: {location: "${output}/{name}/{frame:06}.jpg"}
