version: 1
vars: {output: out}
pipelines:
  shards:
    inputs: ["@labels.csv"]
    stages:
      - nvdecsrc: {every: 2}
      - colorconv: {width: 32}
      - nvjpegenc: {quality: 50}
      - framesink: {location: "${output}/shard-{shard:06}.tar", shard-size: 11kB}
