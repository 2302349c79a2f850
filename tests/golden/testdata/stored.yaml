vars: {output: out}
pipelines:
  stored:
    stages:
      - nvdecsrc: {count: 2}
      - colorconv: {width: 16}
      - tee:
          - [nvjpegenc, framesink: {location: "${output}/{name}/{frame:06}.jpg"}]
          - [colorconv, framesink: {location: "${output}/{name}.npy"}]
          - [nvjpegenc, framesink: {location: "${output}/shard-{shard:03}.tar", shard-size: 10kB}]
